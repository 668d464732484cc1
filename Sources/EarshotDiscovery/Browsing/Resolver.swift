import EarshotModels

/// Watches one instance's SRV and TXT records, and the addresses of the hosts that they name.
final class Resolver {
  private static let hostLimit = 4

  private let id: PeerID
  private let querier: Querier
  private let changed: () -> Void
  private let services: AnswerList
  private let texts: AnswerList
  private var hosts: [String: [AnswerList]] = [:]

  init(
    id: PeerID, instance: String, textName: String, querier: Querier,
    changed: @escaping () -> Void
  ) {
    self.id = id
    self.querier = querier
    self.changed = changed
    services = AnswerList(Question(.service, named: instance), querier: querier, changed: changed)
    texts = AnswerList(Question(.text, named: textName), querier: querier, changed: changed)
  }

  var questions: [Question] { ([services, texts] + hosts.values.joined()).map(\.question) }
  var srvInterfaces: Set<UInt32> { Set(services.answers.map(\.interface)) }
  var ipv4Interfaces: Set<UInt32> {
    Set(services.answers.filter { !$0.isOverIPv6 }.map(\.interface))
  }

  func resolve(loopback: UInt32) -> ResolvedInstance {
    let services = services.answers
    let wanted = services.compactMap { answer -> String? in
      if case .service(let host, _) = answer.content { host } else { nil }
    }
    hosts = Dictionary(
      uniqueKeysWithValues: wanted.distinct().prefix(Self.hostLimit).map {
        ($0, hosts[$0] ?? watchAddresses(of: $0))
      })
    return ResolvedInstance(
      id: id, texts: texts.answers, services: services,
      hosts: hosts.mapValues { $0.flatMap(\.answers) }, loopback: loopback)
  }

  private func watchAddresses(of host: String) -> [AnswerList] {
    [.ipv4, .ipv6].map { AnswerList(Question($0, named: host), querier: querier, changed: changed) }
  }
}

/// The present answers to one question. A name that Avahi refuses has none.
private final class AnswerList {
  private static let limit = 128

  let question: Question
  /// The newest first. Two SRV records that differ only in priority are the same answer twice.
  private(set) var answers: [Answer] = []
  private var recordBrowser: RecordBrowser?

  init(_ question: Question, querier: Querier, changed: @escaping () -> Void) {
    self.question = question
    recordBrowser = RecordBrowser(question, querier: querier) { [unowned self] answer, change in
      switch change {
      case .added: if answers.count < Self.limit { answers.insert(answer, at: 0) }
      case .removed: if let index = answers.lastIndex(of: answer) { answers.remove(at: index) }
      }
      changed()
    }
  }
}
