import EarshotClient
import EarshotIO

/// The transfers of one `earshot send`, from their start until each has settled.
actor Shipment {
  /// Long enough for a gateway to be restarted.
  private static let absenceLimit = Duration.seconds(30)

  private let call: Invocation
  private let session: Session
  private let recipients: [PeerID]?
  private let names: Names
  private let status = StatusLine()
  private var order: [TransferID] = []
  private var latest: [TransferID: Transfer] = [:]

  private var gateway: GatewayClient { call.gateway }
  private var transfers: [Transfer] { order.compactMap { latest[$0] } }
  private var unsettled: [Transfer] { transfers.filter { !$0.state.isSettled } }

  init(_ call: Invocation, in session: Session, to recipients: [PeerID]?) async throws {
    self.call = call
    self.session = session
    self.recipients = recipients
    names = try await Names(call.gateway, of: session.members.map(\.id))
  }

  func send(_ parcels: [Parcel], waiting: Bool) async throws {
    var refusals = 0
    do {
      defer { status.clear() }
      for parcel in parcels {
        do {
          try await begin(parcel)
        } catch {
          let isOfThisParcel = error is Problem || error is Failure && !error.isGatewayAway
          guard isOfThisParcel, parcels.count > 1 else { throw error }
          remark("\("Not sent", .red): \(parcel.name, .bold). \(String(describing: error))")
          refusals += 1
        }
      }
      if waiting { try await follow() }
    } catch is CancellationError {
      try await uncancelled { try await self.cancelUnsettled() }
      throw CancellationError()
    }
    try call.show(
      Page(items: transfers),
      as: unsettled.map {
        "Queued \($0.displayName, .bold) for \(names[$0.peer]) (\($0.id.abbreviated))."
      })
    let failures = transfers.count { !$0.isSound } + refusals
    guard failures == 0 else {
      let total = transfers.count + refusals
      throw Failure(
        "not_sent",
        total == 1 ? "It did not arrive whole." : "\(failures) of \(total) did not arrive whole.")
    }
  }

  private func begin(_ parcel: Parcel) async throws {
    try Task.checkCancellation()
    let meter = UploadMeter(name: parcel.name, on: status)
    status.show("\(parcel.name, .bold)  preparing")
    let begun = try await parcel.handOver(
      to: gateway, for: session.id, recipients: recipients, progress: meter.show)
    order += begun.map(\.id)
    for transfer in begun { try note(transfer) }
    for entry in begun.first?.skipped ?? [] {
      remark("\("Left out", .yellow): \(parcel.name)/\(entry.path) (\(entry.reason))")
    }
  }

  private func follow() async throws {
    status.clear()
    if !unsettled.isEmpty { session.remarkOnAbsence(of: recipients) }
    while !unsettled.isEmpty {
      do {
        try await followWhileConnected()
      } catch {
        guard error.mayPass else { throw error }
        try await waitForGateway()
      }
    }
  }

  /// Returns at any gap in the feed, since starting over reads the transfers again.
  private func followWhileConnected() async throws {
    let feed = try await gateway.events([.transferProgress, .transferUpdated], in: session.id)
    var updates = feed.makeAsyncIterator()
    for transfer in unsettled { try note(await gateway.transfers.get(transfer.id)) }
    while !unsettled.isEmpty {
      status.show(ProgressBar(transfers).line(width: status.width))
      guard case .event(let event) = try await updates.next(isolation: self) else { return }
      if let transfer = event.subject as? Transfer, latest[transfer.id] != nil {
        try note(transfer)
      }
    }
  }

  private func note(_ news: Transfer) throws {
    let known = latest[news.id]
    guard known?.state.isSettled != true else { return }
    var transfer = news
    // What an upload left out is known only here.
    if transfer.skipped.isEmpty { transfer.skipped = known?.skipped ?? [] }
    latest[transfer.id] = transfer
    guard transfer.state.isSettled else { return }
    let subject: Line = "\(transfer.displayName, .bold) to \(names[transfer.peer])"
    guard transfer.state == .completed else {
      let cause = transfer.error?.detail ?? "It was cancelled."
      return remark("\("Not sent", .red): \(subject). \(cause)")
    }
    let files = transfer.kind == .folder ? "\(transfer.files.counting("file")), " : ""
    status.clear()
    guard !call.wantsJSON else { return }
    try Console.output.show([
      "\("Sent", .green) \(subject) (\(files)\(transfer.transferred.asSize))."
    ])
  }

  private func waitForGateway() async throws {
    remark("\(GatewayNews.away)")
    let deadline = ContinuousClock.now + Self.absenceLimit
    while .now < deadline {
      do {
        _ = try await gateway.settings()
        return
      } catch {
        guard error.mayPass else { throw error }
      }
      await pause(for: .milliseconds(250))
      try Task.checkCancellation()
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

extension Transfer {
  /// What holds no content of its own, and the mark that the list is cut.
  private static let harmlessSkips = ["symlink", "special", "more"]

  /// Whether nothing has gone wrong with it so far.
  fileprivate var isSound: Bool {
    (state == .completed || !state.isSettled)
      && skipped.allSatisfy { Self.harmlessSkips.contains($0.reason) }
  }
}
