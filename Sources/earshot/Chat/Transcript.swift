import EarshotClient
import EarshotModels

/// Shows what happens in one session: its messages, who comes and goes, and its files.
@MainActor
final class Transcript {
  private static let backlog = 20

  private(set) var session: Session
  private(set) var hasSeenWrongPIN = false
  private let cli: Invocation
  private let view: any ChatView
  private var names: NameCache
  private var lastStored: MessageID?
  /// The messages that `catchUp` has shown, and that the feed may yet repeat.
  private var caughtUp: Set<MessageID> = []

  init(of session: Session, for cli: Invocation, on view: any ChatView) async throws {
    self.session = session
    self.cli = cli
    self.view = view
    names = try await NameCache(cli.gateway, of: session.members.map(\.id))
  }

  var members: [Line] {
    session.audience.map { member in
      let route = routeName(member.route, via: member.via, naming: names)
      let state = route.map { "connected (\($0))" } ?? "away"
      return "\("  \(member.name) (\(member.id.short)) is \(state)", .dim)"
    }
  }

  /// Shows the latest messages. After a gap in the feed, shows all that were missed.
  func catchUp() async throws {
    var hasMore = true
    while hasMore {
      let wanted =
        lastStored.map { PageRequest(.after($0.rawValue)) }
        ?? PageRequest(.end, limit: Self.backlog)
      let page = try await cli.gateway.messages.list(in: session.id, page: wanted)
      hasMore = page.more && lastStored != nil
      for message in page.items { try await show(message) }
      caughtUp.formUnion(page.items.map(\.id))
    }
  }

  /// Returns when the session has ended.
  func follow(_ feed: GatewayClient.Events) async throws {
    for try await update in feed {
      switch update {
      case .event(let event): try await show(event)
      case .interrupted: try note(GatewayNotice.away)
      case .resumed:
        try note(GatewayNotice.back)
        // The feed replays only what was received, and history has what was sent in between too.
        try await catchUp()
      case .reset:
        try await catchUp()
        try show(await cli.gateway.sessions.get(session.id))
      }
      guard session.state == .open else { return }
    }
  }

  func note(_ text: String) throws {
    guard !cli.wantsJSON else { return Console.errors.remark("\(text)") }
    try view.show(["\("* \(text)", .dim)"])
  }

  private func show(_ event: Event) async throws {
    switch event {
    case .messageReceived(let message), .messageSent(let message):
      if caughtUp.remove(message.id) == nil { try await show(message) }
    case .messageUpdated(let message):
      if let failures = message.failures(naming: names) { try note(failures) }
      try adviseOnPIN(after: message.errors?.values.first)
    case .sessionUpdated(let changed), .sessionEnded(let changed), .sessionDeleted(let changed):
      try show(changed)
    case .transferStarted(let transfer):
      try note("\(transfer.displayName) is on its way \(way(of: transfer)).")
    case .transferUpdated(let transfer) where transfer.state.isSettled:
      try note("\(transfer.displayName) \(way(of: transfer)): \(transfer.state). \(transfer.note)")
      try adviseOnPIN(after: transfer.error)
    case .transferUpdated(let transfer) where transfer.state == .queued:
      if let stall = transfer.stall { try note("\(transfer.displayName): \(stall.detail)") }
    default:
      break
    }
  }

  private func adviseOnPIN(after failure: Failure?) throws {
    if failure?.code == "pin_wrong" { hasSeenWrongPIN = true }
    if let advice = PINOption.advice(for: failure, command: "earshot chat PEER --pin PIN") {
      try note(advice)
    }
  }

  private func way(of transfer: Transfer) -> String {
    "\(transfer.direction.preposition) \(names[transfer.peer])"
  }

  private func show(_ message: Message) async throws {
    if message.mode == .reliable, message.store != false { lastStored = message.id }
    guard !cli.wantsJSON else { return try Console.output.write(json: message) }
    names = await names.including(message.parties)
    try view.show(message.lines(naming: names))
  }

  private func show(_ changed: Session) throws {
    let (former, skipped) = (session.members, session.skippedMembers.map(\.id))
    let formerTalk = session.talk
    session = changed
    for member in changed.members { names.note(member.name, of: member.id) }
    guard changed.state == .open else {
      let author = changed.endedBy.map { names[$0] } ?? "Someone"
      return try note(changed.ending(naming: names) ?? "\(author) has ended the chat.")
    }
    if changed.talk != formerTalk {
      try note("Members can now address \(changed.talk == .host ? "only the host" : "each other").")
    }
    let audience = Set(changed.audience.map(\.id))
    for member in changed.members {
      let isHere = member.state == .connected
      guard let before = former.first(where: { $0.id == member.id }) else {
        try note("\(names[member.id]) has joined.")
        continue
      }
      if isHere != (before.state == .connected), audience.contains(member.id) {
        try note("\(names[member.id]) is \(isHere ? "connected" : "away. Messages wait for it").")
      }
    }
    for member in changed.skippedMembers where !skipped.contains(member.id) {
      try note(member.skipNotice)
    }
    for member in former where !changed.members.contains(where: { $0.id == member.id }) {
      try note("\(names[member.id]) has left.")
    }
  }
}
