import EarshotModels

/// Watches one instance's SRV and TXT records, and the addresses of the hosts that they name.
final class Resolver {
  private static let hostLimit = 4

  private let id: PeerID
  private let server: AvahiServer
  private let changed: () -> Void
  private let services: RecordWatch
  private let texts: RecordWatch
  private var hosts: [String: [RecordWatch]] = [:]

  init(
    id: PeerID, instance: String, textName: String, on server: AvahiServer,
    changed: @escaping () -> Void
  ) {
    self.id = id
    self.server = server
    self.changed = changed
    services = RecordWatch(.service, named: instance, on: server, changed: changed)
    texts = RecordWatch(.text, named: textName, on: server, changed: changed)
  }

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

  private func watchAddresses(of host: String) -> [RecordWatch] {
    [.ipv4, .ipv6].map { RecordWatch($0, named: host, on: server, changed: changed) }
  }
}

/// The present answers to one question. A name that cannot be asked for has none.
private final class RecordWatch {
  private static let limit = 128

  private var question: Question?
  private var arrivals: [Answer: Int] = [:]
  private var lastArrival = 0

  init(
    _ kind: RecordKind, named name: String, on server: AvahiServer, changed: @escaping () -> Void
  ) {
    question = Question(kind, named: name, on: server) { [unowned self] answer, isPresent in
      lastArrival += 1
      arrivals[answer] = isPresent && arrivals.count < Self.limit ? lastArrival : nil
      changed()
    }
  }

  /// The newest first.
  var answers: [Answer] { arrivals.sorted { $0.value > $1.value }.map(\.key) }
}
