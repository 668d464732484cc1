import EarshotClient

/// Shows what happens in one session: its messages, who comes and goes, and its files.
@MainActor
final class Transcript {
  private static let backlog = 20

  private(set) var session: Session
  private let call: Invocation
  private let view: any ChatView
  private var names: Names
  private var lastStored: MessageID?
  /// What the latest catching up has shown, which the feed may bring again.
  private var caughtUp: Set<MessageID> = []

  init(of session: Session, for call: Invocation, on view: any ChatView) async throws {
    self.session = session
    self.call = call
    self.view = view
    names = try await Names(call.gateway, of: session.members.map(\.id))
  }

  var members: [Line] {
    session.members.map { member in
      let state = member.route.map { "connected (\($0.rawValue))" } ?? "away"
      return "\("  \(member.name) (\(member.id.short)) is \(state)", .dim)"
    }
  }

  /// Shows the latest messages, or after a gap all that came in it.
  func catchUp() async throws {
    caughtUp = []
    var hasMore = true
    while hasMore {
      let wanted =
        lastStored.map { PageRequest(.after($0.rawValue)) }
        ?? PageRequest(.end, limit: Self.backlog)
      let page = try await call.gateway.messages.list(in: session.id, page: wanted)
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
      case .interrupted: try note(GatewayNews.away)
      case .resumed: try note(GatewayNews.back)
      case .reset:
        try await catchUp()
        try show(await call.gateway.sessions.get(session.id))
      }
      guard session.state == .open else { return }
    }
  }

  func note(_ text: String) throws {
    guard !call.wantsJSON else { return Console.errors.remark("\(text)") }
    try view.show(["\("* \(text)", .dim)"])
  }

  private func show(_ event: Event) async throws {
    switch event {
    case .messageReceived(let message), .messageSent(let message):
      if !caughtUp.contains(message.id) { try await show(message) }
    case .messageUpdated(let message):
      if let failures = message.failures(naming: names) { try note(failures) }
    case .sessionUpdated(let changed), .sessionEnded(let changed), .sessionDeleted(let changed):
      try show(changed)
    case .transferStarted(let transfer):
      try note("\(transfer.displayName) is on its way \(way(of: transfer)).")
    case .transferUpdated(let transfer) where transfer.state.isSettled:
      try note("\(transfer.displayName) \(way(of: transfer)): \(transfer.state). \(transfer.note)")
    default:
      break
    }
  }

  private func way(of transfer: Transfer) -> String {
    "\(transfer.direction.preposition) \(names[transfer.peer])"
  }

  private func show(_ message: Message) async throws {
    if message.mode == .reliable { lastStored = message.id }
    guard !call.wantsJSON else { return try Console.output.write(json: message) }
    var learning = names
    // If the gateway has just gone, the start of the ID will do.
    try? await learning.learn([message.from])
    names = learning
    try view.show(message.lines(naming: names))
  }

  private func show(_ changed: Session) throws {
    let former = session.members
    session = changed
    for member in changed.members { names.note(member.name, of: member.id) }
    guard changed.state == .open else {
      return try note("\(changed.endedBy.map { names[$0] } ?? "Someone") has ended the chat.")
    }
    for member in changed.members {
      let isHere = member.state == .connected
      guard let before = former.first(where: { $0.id == member.id }) else {
        try note("\(names[member.id]) has joined.")
        continue
      }
      if isHere != (before.state == .connected) {
        try note("\(names[member.id]) is \(isHere ? "connected" : "away. Messages wait for it").")
      }
    }
    for member in former where !changed.members.contains(where: { $0.id == member.id }) {
      try note("\(names[member.id]) has left.")
    }
  }
}
