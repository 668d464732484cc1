import EarshotClient
import EarshotModels

/// Follows the requests to join some hosted groups, and has the user asked about each.
actor RequestWatcher {
  private let cli: Invocation
  private let screen = FooterScreen()
  private let approval: ApprovalQueue
  private var groups: [Session]
  private var names: NameCache
  /// The latest state of each request that has been shown.
  private var states: [InvitationID: Invitation.State] = [:]

  /// Returns when all the groups have ended.
  static func run(_ groups: [Session], for cli: Invocation) async throws {
    let feed = try await cli.gateway.events([
      .invitationReceived, .invitationUpdated, .sessionEnded, .sessionDeleted,
    ])
    for group in groups { Console.errors.remark(introduction(of: group)) }
    Console.errors.remark("\("Ctrl-C stops this command, and the group goes on.", .dim)")
    let watcher = RequestWatcher(groups, naming: try await NameCache(cli.gateway), for: cli)
    try await watcher.follow(feed)
  }

  private static func introduction(of group: Session) -> Line {
    guard group.joining == .invited else {
      return
        "Waiting for requests. To join \(group.title, .bold), type: earshot join \(group.shellArgument)"
    }
    return """
      Nobody can ask to join \(group.title, .bold). To allow it: earshot rules \(group.shellArgument) \
      --joining ask
      """
  }

  private init(_ groups: [Session], naming names: NameCache, for cli: Invocation) {
    self.cli = cli
    self.groups = groups
    self.names = names
    approval = ApprovalQueue(at: cli.gateway, on: screen, for: .members)
  }

  private func follow(_ feed: GatewayClient.Events) async throws {
    defer { cli.suggest(groups.first?.hostSteps ?? []) }
    try await catchUp()
    try await withThrowingTaskGroup { tasks in
      tasks.addTask { try await self.approval.run() }
      tasks.addTask { for try await update in feed where try await !self.handle(update) { return } }
      defer { tasks.cancelAll() }
      try await tasks.next()
    }
  }

  /// Returns whether any group is still open.
  private func handle(_ update: GatewayClient.Update) async throws -> Bool {
    switch update {
    case .event(.sessionEnded(let session)), .event(.sessionDeleted(let session)):
      drop { $0.id == session.id }
    case .event(let event):
      if let request = event.invitation { try await note(request) }
    case .reset: try await catchUp()
    case .interrupted: screen.remark("\(GatewayNotice.away)")
    case .resumed: screen.remark("\(GatewayNotice.back)")
    }
    return !groups.isEmpty
  }

  private func drop(where hasEnded: (Session) -> Bool) {
    for group in groups where hasEnded(group) { screen.remark("\(group.title, .bold) has ended.") }
    groups.removeAll(where: hasEnded)
  }

  /// Reads what the feed has not told: at the start, and after a gap.
  private func catchUp() async throws {
    let open = Set(try await cli.gateway.openGroups().map(\.id))
    drop { !open.contains($0.id) }
    let all = try await cli.gateway.invitations.list()
    for request in all where request.state == .pending || states[request.id] != nil {
      try await note(request)
    }
    // A gateway forgets its invitations when it restarts.
    for id in Set(states.keys).subtracting(all.map(\.id)) {
      states[id] = nil
      await approval.remove(id)
    }
  }

  private func note(_ request: Invitation) async throws {
    let known = states[request.id]
    // After `catchUp` the feed may repeat an older state.
    guard request.isRequestToAdmit, groups.contains(where: { $0.id == request.session }),
      known == nil || known == .pending, known != request.state
    else { return }
    states[request.id] = request.state
    names = await names.including([request.peer])
    let name = names[request.peer]
    if cli.wantsJSON {
      let event: Event.Name = known == nil ? .invitationReceived : .invitationUpdated
      try screen.show(json: EventLine(name: event.rawValue, subject: request))
    }
    guard request.state != .pending else {
      if let text = request.context { screen.remark(Line("\(name) writes: \(text)").cut(to: 200)) }
      return await approval.add(request, from: name)
    }
    await approval.remove(request.id)
    guard !cli.wantsJSON else { return }
    switch request.state {
    case .accepted: try screen.show(["\(name, .bold) has joined \(request.groupTitle)."])
    case .declined: screen.remark("\(name, .bold) was not let in.")
    default: screen.remark("\(name, .bold) is no longer waiting. \(request.error?.detail ?? "")")
    }
  }
}
