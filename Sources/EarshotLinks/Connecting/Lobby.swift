import EarshotIO

/// Incoming connections that have not yet proved who they are.
///
/// When it is full the one that has waited longest is dropped. An honest peer is through in
/// milliseconds, so connections that only idle cannot keep it out.
@Network
final class Lobby {
  private static let capacity = 128

  private var waiting: [AsyncDescriptor] = []

  /// Runs `welcome`, and closes `pipe` if that fails, takes too long or is crowded out.
  func admit(_ pipe: AsyncDescriptor, _ welcome: @escaping @Network () async throws -> Void) {
    if waiting.count >= Self.capacity { waiting.removeFirst().close() }
    waiting.append(pipe)
    Task {
      let limit = Alarm()
      limit.set(after: Greeter.timeLimit) { pipe.close() }
      do {
        try await welcome()
      } catch {
        Log.debug("An incoming connection came to nothing: \(error)")
        pipe.close()
      }
      limit.cancel()
      waiting.removeAll { $0 === pipe }
    }
  }
}
