internal import CAvahi

/// Keeps questions open. Avahi repeats each at growing intervals, and before an answer expires.
///
/// Avahi counts the users of each question, and every browser is one. `Watch` gives its share back,
/// so that what is asked is decided here alone. An interface that comes up later is the exception:
/// Avahi asks there for all that is watched, until it is withdrawn.
final class Asker {
  let server: AvahiServer
  private var open: Set<Topic> = []

  init(server: AvahiServer) { self.server = server }

  /// Replaces what is asked.
  func ask(_ topics: Set<Topic>) {
    for topic in open.subtracting(topics) { withdraw(topic) }
    for topic in topics.subtracting(open) { pose(topic) }
    open = topics
  }

  func withdraw(_ topic: Topic) {
    topic.withAvahiKey { earshot_release_question(server.pointer, $1, $0) }
  }

  /// A browser that ends takes a share with it, and two peers may have one host.
  func restore(_ topic: Topic) {
    if open.contains(topic) { pose(topic) }
  }

  /// Withdrawing first keeps the count at one. Avahi lets none fall below zero.
  private func pose(_ topic: Topic) {
    withdraw(topic)
    topic.withAvahiKey { earshot_retain_question(server.pointer, $1, $0) }
  }
}
