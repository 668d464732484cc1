import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol
import EarshotStore

/// Files and folders in both directions: what callers can do with them, and how the parts connect.
@Network
package final class Transfers {
  package let outbox: FileOutbox

  private let book: TransferBook
  private let exchange: TransferExchange
  private let spool: Spool
  private let queue: SendQueue
  private let reception: Reception
  private let deadlines: TransferDeadlines
  private let ticker: ProgressTicker
  private let diskChecks: [DiskCheck]
  /// For looks at the disk that a caller waits for. Removing a large folder has a thread of its own.
  private let disk = Worker(named: "disk")

  init(
    _ options: GatewayOptions, database: Database, links: Links, peers: Peers,
    sessions: Sessions, emit: @escaping @Network (Event) -> Void
  ) throws(SystemError) {
    let dataFolder = options.dataFolder
    let cleaner = Worker(named: "clean-up")
    let downloads = DownloadsFolder(
      path: options.downloads, hasFolderPerSender: options.downloadsLayout == .peer,
      database: database, peerName: peers.name(of:))
    book = TransferBook(database: database, emit: emit)
    exchange = TransferExchange(book: book, links: links, sessions: sessions)
    spool = try Spool(in: dataFolder, cleaner: cleaner)
    outbox = FileOutbox(
      book: book, exchange: exchange, sessions: sessions, spool: spool,
      dataFolder: try FileStatus(path: dataFolder).identity)
    queue = SendQueue(book: book, links: links, spool: spool)
    reception = Reception(book: book, downloads: downloads, cleaner: cleaner)
    deadlines = TransferDeadlines(book: book, links: links)
    ticker = ProgressTicker(book: book, exchange: exchange)
    diskChecks = [
      DiskCheck(subject: "downloads", path: options.downloads, option: "--downloads"),
      DiskCheck(subject: "data", path: dataFolder, option: "--data-dir"),
    ]

    book.onChange = review
    book.onSaved = followUp
    book.onRetire = { [reception] in if $0.record.direction == .incoming { reception.clearUp($0) } }
    links.onChange(linkChanged)
    links.onBulkLink(for: .transfer, reception.accept)
    sessions.onParting { [deadlines] in
      deadlines.part(from: $0.peers, in: $0.session, after: $0.grace, cause: $0.cause)
    }
    sessions.onErase { [book] session in
      for transfer in book.all(where: { $0.session == session }) { book.forget(transfer) }
    }
  }

  /// Takes up what the last run left unfinished. Call it before links come up.
  func restore() async throws {
    for record in try await book.database.read({ try TransferTable($0).unsettled() }) {
      if let source = record.source { spool.hold(source) }
      book.adopt(record)
    }
    try await spool.removeUnheld()
    try await reception.recover()
    try await book.commit(book.all { $0.isRunning || $0.isUploading }) { record in
      record.isRunning = false
      if record.isUploading { record.settle(.failed(.uploadInterrupted)) }
    }
    deadlines.check()
  }

  package func list(
    _ request: PageRequest, session: SessionID?, state: Transfer.State?
  ) async throws(Problem) -> Page<Transfer> {
    var page = try await book.database.read {
      try TransferTable($0).page(request, session: session, state: state)
    }
    page.items = page.items.map { book[$0.id]?.withProgress($0) ?? $0 }
    return page
  }

  /// Answers once the transfer is settled, or `patience` has passed.
  package func transfer(
    _ text: String, waiting patience: Duration = .zero
  ) async throws(Problem) -> Transfer {
    guard let id = TransferID(rawValue: text) else { throw .unknown("transfer", text) }
    await book.waitUntilSettled(id, atMost: patience)
    guard let transfer = try await book.find([id]).first else { throw .unknown("transfer", text) }
    return transfer
  }

  package func setPaused(_ isPaused: Bool, _ id: String) async throws(Problem) -> Transfer {
    try await steer(id) { $0.standing.pause.isOn = isPaused }
  }

  package func cancel(_ id: String) async throws(Problem) -> Transfer {
    try await steer(id, unlessAlready: .cancelled) { $0.settle(.cancelled) }
  }

  package func content(of id: String) async throws(Problem) -> (Transfer, ReceivedContent) {
    let transfer = try await transfer(id)
    guard let path = transfer.path else { throw .noContent(of: transfer) }
    let last = try await book.database.read { try TransferTable($0).lastToLand(at: path) }
    guard last ?? transfer.id == transfer.id else { throw .contentGone(path) }
    let content = try await disk.run { () throws(Problem) in
      try ReceivedContent(at: path, kind: transfer.kind)
    }
    return (transfer, content)
  }

  func diagnose() async -> [Diagnostics.Check] {
    await disk.run { [diskChecks] in diskChecks.map { $0.run() } }
  }

  private func steer(
    _ id: String, unlessAlready goal: Transfer.State? = nil,
    _ edit: (inout TransferRecord) -> Void
  ) async throws(Problem) -> Transfer {
    if let live = TransferID(rawValue: id).flatMap({ book[$0] }), !live.record.isSettled,
      !live.isLanding
    {
      try await book.commit([live], edit)
      return live.transfer
    }
    let transfer = try await transfer(id, waiting: .seconds(30))
    guard transfer.state == goal else { throw .alreadySettled(transfer) }
    return transfer
  }

  private func review(_ transfer: LiveTransfer) {
    if transfer.record.direction == .outgoing {
      queue.review(transfer)
    } else if !transfer.record.standing.isActive {
      transfer.stopWork()
    }
  }

  private func followUp(_ transfer: LiveTransfer, from before: TransferRecord) {
    let saved = transfer.saved
    ticker.follow(transfer)
    if saved.standing != before.standing || saved.summary != before.summary {
      exchange.tell(of: transfer)
    }
    guard saved.isSettled, !before.isSettled else { return }
    if let source = saved.source {
      spool.release(source)
    } else if saved.state != .completed {
      // At once, since the room that this frees may be what the store is waiting for.
      reception.clearUp(transfer)
    }
  }

  /// What ran beside the old control link stops. It resumes on links that take the new route.
  private func linkChanged(_ peer: PeerID, _ change: LinkChange) {
    for transfer in book.all(where: { $0.peer == peer }) {
      transfer.isAnswered = false
      transfer.stopWork()
    }
    switch change {
    case .up: exchange.linkCameUp(to: peer)
    case .down: deadlines.peerWentAway(peer)
    }
  }
}

extension Problem {
  fileprivate static func alreadySettled(_ transfer: Transfer) -> Problem {
    let state = transfer.state.isSettled ? transfer.state.rawValue : "being moved into place"
    return .conflict("transfer_settled", "The transfer is \(state) already, so it stays as it is.")
  }

  fileprivate static func noContent(of transfer: Transfer) -> Problem {
    transfer.direction == .outgoing
      ? .conflict("not_incoming", "This gateway sent the transfer. Download it from the receiver.")
      : .conflict(
        "not_completed",
        "The transfer is \(transfer.state.rawValue). Only a completed one can be downloaded; "
          + "GET it with ?wait= to wait for that.")
  }
}
