import EarshotClient

/// The guest link of one `earshot share` or `earshot receive`, from its creation to its deletion.
actor GuestLinkJob {
  private static let events: Set<Event.Name> = [
    .invitationReceived, .invitationUpdated, .sessionEnded, .messageReceived, .transferStarted,
    .transferProgress, .transferUpdated,
  ]
  private static let refreshInterval = Duration.milliseconds(200)

  private let gateway: GatewayClient
  private let link: GuestLink
  /// What the link does not send by itself, so that it is submitted for each guest.
  private let perGuestItems: [SendItem]
  private let monitor: GuestLinkMonitor
  private let screen = FooterScreen()
  private let approval: ApprovalQueue
  private var report: GuestReport
  /// The latest state of each guest's invitation, by the session that it leads into.
  private var guests: [SessionID: Invitation] = [:]
  private var uploads: [SessionID: Task<Void, Never>] = [:]

  /// Returns once the link has expired. However it ends, the link is deleted.
  static func run(
    _ request: GuestLinkRequest, announcedBy banner: GuestLinkBanner, for cli: Invocation
  )
    async throws
  {
    let feed = try await cli.gateway.events(events)
    let expiry = ContinuousClock.now + request.lifetime
    // Cancelled midway, it could make a link that there is no ID to delete by.
    let (link, perGuestItems) = try await uncancelled { try await request.create(at: cli.gateway) }
    let job = GuestLinkJob(link, expiring: expiry, submitting: perGuestItems, for: cli)
    do {
      try banner.show(link, for: cli)
      try await job.follow(feed)
    } catch {
      // The first error is the one to report, such as a terminal that has gone.
      try? await uncancelled { try await job.end() }
      throw error
    }
    try await uncancelled { try await job.end() }
    try await job.conclude(isSharing: !request.items.isEmpty)
  }

  private init(
    _ link: GuestLink, expiring expiry: ContinuousClock.Instant,
    submitting perGuestItems: [SendItem],
    for cli: Invocation
  ) {
    gateway = cli.gateway
    self.link = link
    self.perGuestItems = perGuestItems
    monitor = GuestLinkMonitor(of: link, expiring: expiry, at: cli.gateway)
    approval = ApprovalQueue(at: cli.gateway, on: screen, for: .guests)
    report = GuestReport(for: cli, on: screen)
  }

  private func follow(_ feed: GatewayClient.Events) async throws {
    try await withThrowingTaskGroup { group in
      group.addTask { try await self.monitor.waitForExpiry() }
      group.addTask { try await self.approval.run() }
      group.addTask { for try await update in feed { try await self.handle(update) } }
      group.addTask {
        while true {
          try await Task.sleep(for: Self.refreshInterval)
          try await self.refresh()
        }
      }
      defer { group.cancelAll() }
      try await group.next()
    }
    try Task.checkCancellation()
  }

  private func refresh() throws { try report.refresh() }

  private func handle(_ update: GatewayClient.Update) async throws {
    do {
      switch update {
      case .event(let event): try await handle(event)
      case .reset: try await catchUp()
      case .interrupted: monitor.noteInterruption()
      case .resumed: break
      }
    } catch {
      // `monitor` decides what becomes of a link whose gateway is away.
      guard error.isTransient else { throw error }
    }
  }

  private func handle(_ event: Event) async throws {
    switch event.subject {
    case let invitation as Invitation:
      try await note(invitation)
    case let message as Message where guests[message.session] != nil:
      try report.show(message)
    case let transfer as Transfer where guests[transfer.session] != nil:
      try report.note(transfer)
    case let session as Session:
      guard let guest = guests[session.id]?.peer else { return }
      uploads.removeValue(forKey: session.id)?.cancel()
      if session.endedBy == guest { report.showDeparture(of: guest) }
    default:
      break
    }
  }

  private func note(_ invitation: Invitation) async throws {
    let known = guests[invitation.session]?.state
    // After `catchUp` the feed may repeat an older state.
    guard invitation.guestLink == link.id, known == nil || known == .pending,
      known != invitation.state
    else { return }
    guests[invitation.session] = invitation
    report.names = await report.names.including([invitation.peer])
    if invitation.state == .pending {
      await approval.add(invitation, from: report.names[invitation.peer])
    } else {
      await approval.remove(invitation.id)
    }
    try report.show(invitation, isNew: known == nil)
    guard invitation.state == .accepted, !perGuestItems.isEmpty else { return }
    uploads[invitation.session] = Task { await submit(in: invitation.session) }
  }

  private func submit(in session: SessionID) async {
    for item in perGuestItems where !Task.isCancelled {
      do {
        _ = try await item.submit(to: gateway, for: session, recipients: nil)
      } catch {
        guard !Task.isCancelled else { return }
        screen.remark("\("Not sent", .red): \(item.name, .bold). \(String(describing: error))")
        if error.isGatewayDown { return }
      }
    }
  }

  /// Reads again what a gap in the feed may have hidden.
  private func catchUp() async throws {
    for invitation in try await gateway.invitations.list() { try await note(invitation) }
    try await readTransfers()
  }

  private func readTransfers() async throws {
    for (session, invitation) in guests where invitation.state == .accepted {
      for transfer in try await gateway.transfers.all(in: session) { try report.note(transfer) }
    }
  }

  private func end() async throws {
    screen.setProgress(nil)
    for upload in uploads.values { upload.cancel() }
    do {
      try await deleteLink()
      try await readTransfers()
    } catch {
      guard error.isTransient else { throw error }
    }
    try report.finish()
  }

  private func deleteLink() async throws {
    do {
      try await gateway.guestLinks.delete(link.id)
      screen.remark("The link has ended.")
    } catch let problem as Problem where problem.code == "unknown_guest_link" {
      return
    } catch {
      // A gateway that has stopped took its links with it.
      if !gateway.isLocal || (error as? Failure)?.code != "no_gateway" {
        screen.remark(
          "The link could not be ended, and may work until \(link.expiresAt.asClockTime).")
      }
      throw error
    }
  }

  private func conclude(isSharing: Bool) throws {
    screen.remark("The link has expired.")
    let tally = report.tally
    guard tally.lostCount == 0 else {
      throw Failure("not_received", "\(tally.lostCount.counting("transfer")) did not arrive whole.")
    }
    guard tally.hasSent || !isSharing else { throw Failure("not_sent", "Nothing was fetched.") }
  }
}
