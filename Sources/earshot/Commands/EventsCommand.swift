import EarshotClient
import FoundationEssentials

enum EventsCommand {
  /// One line of `--json`.
  private struct Entry: Encodable {
    private enum Key: CodingKey { case event, data }

    let name: String
    var subject: (any Encodable)?

    func encode(to encoder: any Encoder) throws {
      var fields = encoder.container(keyedBy: Key.self)
      try fields.encode(name, forKey: .event)
      if let subject { try fields.encode(subject, forKey: .data) }
    }
  }

  private static let types = Operand(
    name: "TYPE", value: .choice(Event.Name.allCases.map(\.rawValue)),
    summary: "An event's name, or its start, such as message or peer.lost", isRequired: false,
    isRepeatable: true)
  private static let count = Option.taking(
    "count", .text(placeholder: "N"), "End after so many events")

  static let command = Command.driving(
    "events", "Print what happens, as it happens",
    details: [
      "It outlasts restarts of the gateway. With --json each line is {\"event\": NAME, \"data\": "
        + "OBJECT}. The event ready comes first, and reset says that some were missed."
    ], examples: ["earshot events message.received --json | jq -r '.data.text // empty'"],
    operands: [types], options: [count]
  ) { call in
    var left = try call.arguments.number(of: count, in: 1...1_000_000_000) ?? .max
    let feed = try await call.gateway.events(names(startingWith: call.arguments[types]))
    var names = try await Names(call.gateway)
    try call.show(Entry(name: "ready"), as: [])
    for try await update in feed {
      switch update {
      case .event(let event):
        let summary = call.wantsJSON ? "" : await summary(of: event, names: &names)
        try call.show(
          Entry(name: event.name.rawValue, subject: event.subject),
          as: [line(event.name.rawValue, summary)])
        left -= 1
        if left == 0 { return }
      case .reset:
        try call.show(Entry(name: "reset"), as: [line("reset", "Some events were missed.")])
      case .interrupted: Console.errors.remark("\(GatewayNews.away)")
      case .resumed: Console.errors.remark("\(GatewayNews.back)")
      }
    }
  }

  private static func names(startingWith terms: [String]) throws -> Set<Event.Name> {
    let all = Event.Name.allCases
    let named = try terms.flatMap { $0.split(separator: ",") }.map(String.init).flatMap { term in
      let names = all.filter { $0.rawValue.hasPrefix(term) }
      guard names.isEmpty else { return names }
      let known = all.map(\.rawValue).flatMap { [String($0.prefix { $0 != "." }), $0] }
      throw UsageError(
        "No event's name starts with \(term.quoted).\(suggestion(for: term, in: known))")
    }
    return Set(named)
  }

  private static func line(_ name: String, _ summary: Line) -> Line {
    "\(Date.now.asClockTime, .dim) \(Line("\(name, .cyan)").padded(to: 19)) \(summary)"
  }

  private static func summary(of event: Event, names: inout Names) async -> Line {
    func name(of id: PeerID) async -> String {
      // If the gateway has just gone, the start of the ID will do.
      try? await names.learn([id])
      return names[id]
    }
    switch event.subject {
    case let own as SelfInfo:
      names.note(own.name, of: own.id)
      return "\(own.name)"
    case let peer as Peer:
      names.note(peer.name, of: peer.id)
      return "\(peer.label) \(Line(state: peer.state))"
    case let invitation as Invitation:
      let peer = "\(invitation.direction.preposition) \(await name(of: invitation.peer))"
      return "\(peer) \(Line(state: invitation.state)), code \(invitation.spacedCode ?? "to come")"
    case let session as Session:
      return "\(session.title) (\(session.id.abbreviated)) \(Line(state: session.state))"
    case let message as Message:
      return "\(await name(of: message.from)): \(message.text ?? "[data]")"
    case let transfer as Transfer:
      let peer = "\(transfer.direction.preposition) \(await name(of: transfer.peer))"
      return "\(transfer.displayName) \(peer) \(Line(state: transfer.state)) \(transfer.note)"
    case let stream as ByteStream:
      let peer = "\(stream.direction.preposition) \(await name(of: stream.peer))"
      return "\(stream.name) \(peer) \(Line(state: stream.state)) \(stream.transferred.asSize)"
    default:
      return ""
    }
  }
}
