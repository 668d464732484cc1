/// Carries events from parts to their owner, which cannot give them a callback to itself while its
/// `init` is still building them.
///
/// `send` calls the handler at once. Events sent before there is one wait for it, in order.
@Network
package final class EventChannel<Event> {
  private var handler: ((Event) -> Void)?
  private var waiting: [Event] = []

  package init() {}

  package func send(_ event: Event) {
    if let handler { handler(event) } else { waiting.append(event) }
  }

  package func connect(to handler: @escaping (Event) -> Void) {
    self.handler = handler
    while !waiting.isEmpty { handler(waiting.removeFirst()) }
  }

  /// Drops all later events, and lets go of what the handler holds.
  package func close() { handler = { _ in } }
}
