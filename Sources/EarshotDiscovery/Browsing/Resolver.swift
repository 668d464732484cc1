import EarshotModels

/// Watches one instance's SRV and TXT records, and the addresses of the hosts that they name.
final class Resolver {
  private static let hostLimit = 4

  private let id: PeerID
  private let asker: Asker
  private let changed: () -> Void
  private let services: AnswerList
  private let texts: AnswerList
  private var hosts: [String: [AnswerList]] = [:]

  init(
    id: PeerID, instance: String, textName: String, beside asker: Asker,
    changed: @escaping () -> Void
  ) {
    self.id = id
    self.asker = asker
    self.changed = changed
    services = AnswerList(Topic(.service, named: instance), beside: asker, changed: changed)
    texts = AnswerList(Topic(.text, named: textName), beside: asker, changed: changed)
  }

  var topics: [Topic] { ([services, texts] + hosts.values.joined()).map(\.topic) }
  var servedOn: Set<UInt32> { Set(services.answers.map(\.interface)) }

  func resolve(loopback: UInt32) -> Finding {
    let services = services.answers
    let wanted = services.compactMap { answer -> String? in
      if case .service(let host, _) = answer.content { host } else { nil }
    }
    hosts = Dictionary(
      uniqueKeysWithValues: wanted.distinct().prefix(Self.hostLimit).map {
        ($0, hosts[$0] ?? watchAddresses(of: $0))
      })
    return Finding(
      id: id, texts: texts.answers, services: services,
      hosts: hosts.mapValues { $0.flatMap(\.answers) }, loopback: loopback)
  }

  private func watchAddresses(of host: String) -> [AnswerList] {
    [.ipv4, .ipv6].map { AnswerList(Topic($0, named: host), beside: asker, changed: changed) }
  }
}

/// The present answers on one topic. A name that Avahi refuses has none.
private final class AnswerList {
  private static let limit = 128

  let topic: Topic
  /// The newest first. Two SRV records that differ only in priority are the same answer twice.
  private(set) var answers: [Answer] = []
  private var watch: Watch?

  init(_ topic: Topic, beside asker: Asker, changed: @escaping () -> Void) {
    self.topic = topic
    watch = Watch(topic, beside: asker) { [unowned self] answer, change in
      switch change {
      case .came: if answers.count < Self.limit { answers.insert(answer, at: 0) }
      case .went: if let index = answers.lastIndex(of: answer) { answers.remove(at: index) }
      }
      changed()
    }
  }
}
