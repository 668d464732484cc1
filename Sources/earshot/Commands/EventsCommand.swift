import EarshotClient
import EarshotModels
import FoundationEssentials

enum EventsCommand {
  private static let types = Operand(
    name: "TYPE", value: .choice(Event.Name.allCases.map(\.rawValue)),
    summary: "An event's name, or its start, such as message or peer.lost", isRequired: false,
    isRepeatable: true)
  private static let count = Option.taking(
    "count", .text(placeholder: "N"), "End after so many events")
  private static let since = Option.taking(
    "since", .text(placeholder: "ID"), "Begin after the event that --json showed with this id")
  private static let wait = Option.taking(
    "wait", .text(placeholder: "SECONDS"), "How long to wait for the gateway to start",
    byDefault: "60")

  static let command = Command.client(
    "events", "Print what happens, as it happens",
    details: [
      "It outlasts restarts of the gateway, and misses no received message or settled transfer. "
        + "Started before the gateway, or within 10 s after it, it begins at the gateway's start.",
      "With --json each line is {\"event\": NAME, \"data\": OBJECT, \"id\": ID}. The event ready "
        + "comes first, and reset says that other events were missed.",
    ], examples: ["earshot events message.received --json | jq -r '.data.text // empty'"],
    operands: [types], options: [count, since, wait]
  ) { cli in
    var left = try cli.arguments.number(of: count, in: 1...1_000_000_000) ?? .max
    let patience =
      try cli.arguments.number(of: wait, in: 0...86_400) ?? (cli.gateway.hasNeverRun ? 0 : 60)
    var feed = try await cli.gateway.events(
      names(startingWith: cli.arguments[types]), in: nil,
      since: cli.arguments.value(of: since) { $0.split(whereSeparator: \.isWhitespace).joined() },
      waitingUpTo: .seconds(patience)
    ) { Console.errors.remark("\(GatewayNotice.away)") }.makeAsyncIterator()
    // If the gateway has gone again already, short IDs are shown instead of names.
    var names = (try? await NameCache(cli.gateway)) ?? NameCache(empty: cli.gateway)
    try cli.show(EventLine(name: "ready"), as: [])
    while let update = try await feed.next(isolation: #isolation) {
      switch update {
      case .event(let event):
        let summary = cli.wantsJSON ? "" : await summary(of: event, names: &names, at: cli.gateway)
        try cli.show(
          EventLine(name: event.name.rawValue, subject: event.subject, id: feed.lastEventID),
          as: [line(event.name.rawValue, summary)])
        left -= 1
        if left == 0 { return }
      case .reset:
        try cli.show(EventLine(name: "reset"), as: [line("reset", "Some events were missed.")])
      case .interrupted: Console.errors.remark("\(GatewayNotice.away)")
      case .resumed: Console.errors.remark("\(GatewayNotice.back)")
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

  private static func summary(of event: Event, names: inout NameCache, at gateway: GatewayClient)
    async -> Line
  {
    func name(of id: PeerID) async -> String {
      names = await names.including([id])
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
      let sender = invitation.code == nil ? try? await gateway.peers.get(invitation.peer) : nil
      let detail =
        sender?.protocol == .localSend
        ? invitation.subject(from: sender) : "code \(invitation.spacedCode ?? "to come")"
      let reason = invitation.reason.map { ", reason: \($0)" } ?? ""
      let wish = invitation.request == true ? ", a request to join \(invitation.groupTitle)" : ""
      return "\(peer) \(Line(state: invitation.state)), \(detail)\(wish)\(reason)"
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
