import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol

/// Runs a few outgoing transfers at a time, and keeps each going through lost links.
@Network
final class SendQueue {
  private struct Run {
    let transfer: LiveTransfer
    /// Of an upload that still arrives: its length a turn ago.
    var earlierLength: Int64?
    var isSteppingAside = false
  }

  private static let retryDelays = Duration.milliseconds(100)...Duration.seconds(2)
  /// How long a peer that is in reach may take no further link before the transfer fails.
  private static let linkPatience = Duration.seconds(60)
  private static let turnLength = Duration.seconds(2)

  private let book: TransferBook
  private let links: Links
  private let spool: Spool
  /// In the order in which they became ready. One that no longer is, is dropped at its turn.
  private var lines: [PeerID: Queue<LiveTransfer>] = [:]
  /// Those that wait in a line or run.
  private var enrolled: Set<TransferID> = []
  private var places = TransferPlaces.sending
  private var running: [TransferID: Run] = [:]
  private let turnAlarm = Alarm()
  private var isWatchingTurns = false

  init(book: TransferBook, links: Links, spool: Spool) {
    self.book = book
    self.links = links
    self.spool = spool
  }

  /// Starts, stops or queues the transfer, as its state now asks.
  func review(_ transfer: LiveTransfer) {
    guard transfer.isReadyToSend else { return transfer.stopWork() }
    guard enrolled.insert(transfer.id).inserted else { return }
    lines[transfer.peer, default: Queue()].append(transfer)
    fillPlaces()
  }

  private func fillPlaces() {
    while let peer = lines.keys.min(by: { places.count(of: $0) < places.count(of: $1) }),
      places.hasRoom(for: peer)
    {
      guard let transfer = lines[peer]?.popFirst() else {
        lines[peer] = nil
        continue
      }
      if transfer.isReadyToSend { start(transfer) } else { enrolled.remove(transfer.id) }
    }
    guard !isWatchingTurns, lines.values.contains(where: { !$0.isEmpty }) else { return }
    isWatchingTurns = true
    turnAlarm.set(after: Self.turnLength) { self.endTurn() }
  }

  private func start(_ transfer: LiveTransfer) {
    places.take(for: transfer.peer)
    running[transfer.id] = Run(transfer: transfer)
    transfer.startWork { [self] in
      await keepSending(transfer)
      places.free(for: transfer.peer)
      if !transfer.record.isSettled { book.change(transfer) { $0.isRunning = false } }
      if running.removeValue(forKey: transfer.id)?.isSteppingAside == true {
        requeueOnceGrown(transfer)
      } else {
        requeue(transfer)
      }
      fillPlaces()
    }
  }

  /// An upload whose receiver has all that was there a turn ago waits for its client, and not for
  /// the link. One such gives up its place, if another transfer can use that.
  private func endTurn() {
    var idle: LiveTransfer?
    for (id, run) in running {
      let length = upload(of: run.transfer)?.length
      running[id]?.earlierLength = length
      guard length != nil, let earlier = run.earlierLength,
        run.transfer.progress.withLock({ $0 }) >= earlier
      else { continue }
      var freed = places
      freed.free(for: run.transfer.peer)
      if lines.contains(where: { !$0.value.isEmpty && freed.hasRoom(for: $0.key) }) {
        idle = run.transfer
      }
    }
    if let idle {
      running[idle.id]?.isSteppingAside = true
      idle.stopWork()
    }
    isWatchingTurns = false
    fillPlaces()
  }

  private func requeueOnceGrown(_ transfer: LiveTransfer) {
    transfer.startWork { [self] in
      // Whatever else ends the wait, `review` finds out what is to be done.
      _ = try? await upload(of: transfer)?.length(beyond: transfer.progress.withLock { $0 })
      requeue(transfer)
    }
  }

  private func requeue(_ transfer: LiveTransfer) {
    enrolled.remove(transfer.id)
    review(transfer)
  }

  private func upload(of transfer: LiveTransfer) -> GrowingFile? {
    transfer.record.source.flatMap { spool[upload: $0] }
  }

  /// It ends by being cancelled: the control link brings the outcome, or the news that it is down.
  private func keepSending(_ transfer: LiveTransfer) async {
    var delay = Self.retryDelays.lowerBound
    var lastLinked = ContinuousClock.now
    while !Task.isCancelled {
      let bytesBefore = transfer.progress.withLock { $0 }
      do {
        await send(transfer, over: try await links.openBulkLink(to: transfer.peer, for: .transfer))
        lastLinked = .now
      } catch {
        Log.debug("The transfer \(transfer.id) waits for a link: \(error)")
        // Only the longest delay shows that the time went on attempts, and not on being asleep.
        if !Task.isCancelled, delay == Self.retryDelays.upperBound,
          .now - lastLinked >= Self.linkPatience
        {
          book.fail(transfer, .noTransferLink(error))
        }
      }
      if transfer.progress.withLock({ $0 }) > bytesBefore { delay = Self.retryDelays.lowerBound }
      await pause(for: delay)
      delay = min(delay * 2, Self.retryDelays.upperBound)
    }
  }

  private func send(_ transfer: LiveTransfer, over link: Link) async {
    guard let source = transfer.record.source else { return }
    let sender = ContentSender(
      over: ContentLink(link), parcel: Parcel(source: source, summary: transfer.record.summary),
      spool: spool.folder, upload: upload(of: transfer), digest: transfer.digest)
    do {
      try await sender.send(transfer.id) { position in
        guard transfer.isReadyToSend else { return }
        transfer.progress.withLock { $0 = position.bytes }
        self.book.change(transfer) { $0.isRunning = true }
      }
    } catch {
      book.fail(transfer, error)
    }
  }
}

extension LiveTransfer {
  /// Waiting for the answer means that what was done at the other end while apart is known first.
  fileprivate var isReadyToSend: Bool { isAnswered && record.standing.isActive }
}
