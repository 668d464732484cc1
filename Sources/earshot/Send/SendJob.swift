import EarshotClient
import EarshotSystem

/// The transfers of one `earshot send` or `earshot retry`, from their start until each has settled.
actor SendJob {
  /// What `--json` prints: a page of transfers, and the paths that were left out.
  private struct Report: Encodable {
    let items: [Transfer]
    let more = false
    let skipped: [Transfer.Skipped]
  }

  /// Long enough for a gateway to be restarted.
  private static let reconnectTimeout = Duration.seconds(30)

  private let cli: Invocation
  private let session: Session
  private let recipients: [PeerID]?
  /// Whether it goes to several members, so that the outcome is summed up at the end.
  private let isHandout: Bool
  private let names: NameCache
  private let status = StatusLine()
  private var order: [TransferID] = []
  private var latest: [TransferID: Transfer] = [:]
  /// Each recipient's transfer lists the same entries, which are reported once.
  private var reportedSkips: Set<Transfer.Skipped> = []
  /// What each phone was last reported to wait for. That holds for all that is queued for it.
  private var reportedWaits: [PeerID: String] = [:]

  private var gateway: GatewayClient { cli.gateway }
  private var absences: Absences {
    let caveat = "The gateway goes on if this terminal is closed; Ctrl-C cancels."
    return Absences(in: session, of: recipients, at: gateway, caveat: isHandout ? caveat : nil)
  }
  private var handout: Handout { Handout(transfers: transfers, names: names) }
  private var transfers: [Transfer] { order.compactMap { latest[$0] } }
  private var unsettled: [Transfer] { transfers.filter { !$0.state.isSettled } }

  init(_ cli: Invocation, in session: Session, to recipients: [PeerID]?) async throws {
    self.cli = cli
    self.session = session
    self.recipients = recipients
    isHandout = Set(recipients ?? session.audience.map(\.id)).count > 1
    names = try await NameCache(cli.gateway, of: session.members.map(\.id))
  }

  func send(_ list: SendList, pin: PIN?, waiting: Bool) async throws {
    var skipped = list.skipped
    var refusals = skipped.count(where: \.isLoss)
    do {
      defer { status.clear() }
      for item in list.items {
        do {
          try await begin(item, of: list, pin: pin)
        } catch let failure as Failure where failure.code == Input.noWriter {
          let entry = Transfer.Skipped(path: item.name, reason: "special")
          skipped.append(entry)
          remark(entry.remark)
        } catch {
          guard error.concernsOneItem, list.items.count > 1 else { throw error }
          remark("\("Not sent", .red): \(item.name, .bold). \(String(describing: error))")
          refusals += 1
        }
      }
      try await waiting ? follow() : noteNamesakes()
    } catch is CancellationError {
      try await abandon()
    }
    try conclude(skipped: skipped, refusals: refusals)
  }

  /// Follows transfers that have been made already.
  func adopt(_ begun: [Transfer], waiting: Bool) async throws {
    do {
      defer { status.clear() }
      try track(begun)
      if waiting { try await follow() }
    } catch is CancellationError {
      try await abandon()
    }
    try conclude(skipped: [], refusals: 0)
  }

  private func abandon() async throws {
    try await uncancelled { try await self.cancelUnsettled() }
    if isHandout { try sumUp(skipped: []) }
    throw CancellationError()
  }

  private func sumUp(skipped: [Transfer.Skipped]) throws {
    let queued: [Line] = unsettled.map {
      "Queued \($0.displayName, .bold) for \(names[$0.peer]) (\($0.id.abbreviated))."
    }
    try cli.show(
      Report(items: transfers, skipped: skipped), as: isHandout ? handout.results : queued)
    guard isHandout else { return }
    for line in handout.failures { remark(line) }
    if let command = transfers.retryCommand { remark("To try those again: \(command)") }
  }

  private func conclude(skipped: [Transfer.Skipped], refusals: Int) throws {
    try sumUp(skipped: skipped)
    let failures = transfers.count { !$0.isWithoutLoss } + refusals
    guard failures == 0 else {
      adviseOnPIN()
      let total = transfers.count + refusals
      throw Failure(
        "not_sent",
        total == 1 ? "It did not arrive whole." : "\(failures) of \(total) did not arrive whole.")
    }
  }

  /// Advises once, and not for each file: to retry them one by one would ask the device as often.
  private func adviseOnPIN() {
    let refused = transfers.filter { PINOption.concerns($0.error) }
    guard let first = refused.first else { return }
    let command =
      refused.count == 1 && first.retryable == true
      ? "earshot retry \(first.id.abbreviated) --pin PIN" : "earshot send PEER PATH... --pin PIN"
    if let advice = PINOption.advice(for: first.error, command: command) { remark("\(advice)") }
  }

  private func begin(_ item: SendItem, of list: SendList, pin: PIN?) async throws {
    try Task.checkCancellation()
    let meter = UploadMeter(name: item.name, on: status)
    status.show("\(item.name, .bold)  preparing")
    let begun = try await item.submit(
      to: gateway, for: session.id, recipients: recipients, pin: pin, excluding: list.exclusions,
      joining: order.first.flatMap { latest[$0]?.batch }, updating: list.isUpdate,
      progress: meter.show)
    try track(begun)
  }

  private func track(_ begun: [Transfer]) throws {
    order += begun.map(\.id)
    for transfer in begun { try note(transfer) }
  }

  private func noteNamesakes() async throws {
    status.clear()
    try await absences.noteNamesakes()
  }

  private func follow() async throws {
    status.clear()
    guard !unsettled.isEmpty else { return }
    let watch = absences.announce()
    defer { watch.cancel() }
    while !unsettled.isEmpty {
      do {
        try await followWhileConnected()
      } catch {
        guard error.isTransient else { throw error }
        try await waitForGateway()
      }
    }
  }

  /// Returns at any gap in the feed. `follow` then calls it again, which re-reads the transfers.
  private func followWhileConnected() async throws {
    let feed = try await gateway.events([.transferProgress, .transferUpdated], in: session.id)
    var updates = feed.makeAsyncIterator()
    for transfer in unsettled { try note(await gateway.transfers.get(transfer.id)) }
    while !unsettled.isEmpty {
      let bar = ProgressBar(transfers, tally: isHandout ? handout.progress : nil)
      status.show(bar.line(width: status.width))
      guard case .event(let event) = try await updates.next(isolation: self) else { return }
      if let transfer = event.subject as? Transfer, latest[transfer.id] != nil {
        try note(transfer)
      }
    }
  }

  private func note(_ update: Transfer) throws {
    let known = latest[update.id]
    guard known?.state.isSettled != true else { return }
    var transfer = update
    // The gateway does not know which entries an upload skipped, so the list is carried over.
    let listed = Set(transfer.skipped)
    transfer.skipped += known?.skipped.filter { !listed.contains($0) } ?? []
    latest[transfer.id] = transfer
    if transfer.skipped != known?.skipped { reportSkips(of: transfer) }
    if let stall = transfer.stall, stall != known?.stall { report(stall, of: transfer) }
    if let conflicts = transfer.conflictRemark(at: names[transfer.peer]) { remark(conflicts) }
    guard transfer.state.isSettled, !isHandout else { return }
    let subject: Line = "\(transfer.displayName, .bold) to \(names[transfer.peer])"
    guard transfer.state == .completed else {
      remark("\("Not sent", .red): \(subject). \(transfer.failureCause)")
      guard transfer.state == .failed, transfer.retryable == true,
        !PINOption.concerns(transfer.error)
      else { return }
      return remark("To try again: earshot retry \(transfer.id.abbreviated)")
    }
    status.clear()
    guard !cli.wantsJSON else { return }
    let sent: Line = "\("Sent", .green) \(subject) (\(transfer.amount))."
    try Console.output.show([transfer.updateResult(at: names[transfer.peer]) ?? sent])
  }

  private func reportSkips(of transfer: Transfer) {
    for entry in transfer.skippedPaths where reportedSkips.insert(entry).inserted {
      remark(entry.remark)
    }
  }

  private func report(_ stall: Failure, of transfer: Transfer) {
    guard transfer.state == .queued else {
      let recipient = isHandout ? " to \(names[transfer.peer])" : ""
      return remark("\(transfer.displayName, .bold)\(recipient): \(stall.detail)")
    }
    guard reportedWaits.updateValue(stall.code, forKey: transfer.peer) != stall.code else { return }
    remark("\(names[transfer.peer], .bold): \(stall.detail)")
  }

  private func waitForGateway() async throws {
    remark("\(GatewayNotice.away)")
    let deadline = RunningClock.now + Self.reconnectTimeout
    while RunningClock.now < deadline {
      do {
        _ = try await gateway.settings()
        return
      } catch {
        guard error.isTransient else { throw error }
      }
      try await Task.sleep(for: .milliseconds(250))
    }
    throw Failure(
      "no_gateway", "The gateway has stopped. The transfers go on when it is started again.")
  }

  private func cancelUnsettled() async throws {
    for transfer in unsettled {
      do {
        try note(await gateway.transfers.cancel(transfer.id))
      } catch {
        guard error is Problem else {
          return remark("The transfers could not be cancelled. \(String(describing: error))")
        }
        // It has settled in the meantime.
        try note(await gateway.transfers.get(transfer.id))
      }
    }
  }

  private func remark(_ line: Line) {
    status.clear()
    Console.errors.remark(line)
  }
}
