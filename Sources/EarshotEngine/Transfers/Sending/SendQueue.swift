import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol

/// Runs a few outgoing transfers at a time, and keeps each going through lost links.
@Network
final class SendQueue {
  private static let retryDelays = Duration.milliseconds(100)...Duration.seconds(2)

  private let book: TransferBook
  private let links: Links
  private let spool: Spool
  /// In the order in which they became ready. One that no longer is, is dropped at its turn.
  private var lines: [PeerID: Queue<LiveTransfer>] = [:]
  /// Those that wait in a line or run.
  private var enrolled: Set<TransferID> = []
  private var places = TransferPlaces.sending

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
  }

  private func start(_ transfer: LiveTransfer) {
    places.take(for: transfer.peer)
    transfer.startWork { [self] in
      await keepSending(transfer)
      places.free(for: transfer.peer)
      enrolled.remove(transfer.id)
      if !transfer.record.isSettled { book.change(transfer) { $0.isRunning = false } }
      review(transfer)
      fillPlaces()
    }
  }

  /// It ends by being cancelled: the control link brings the outcome, or the news that it is down.
  private func keepSending(_ transfer: LiveTransfer) async {
    var delay = Self.retryDelays.lowerBound
    while !Task.isCancelled {
      let bytesBefore = transfer.progress.withLock { $0 }
      await attempt(transfer)
      if transfer.progress.withLock({ $0 }) > bytesBefore { delay = Self.retryDelays.lowerBound }
      await pause(for: delay)
      delay = min(delay * 2, Self.retryDelays.upperBound)
    }
  }

  private func attempt(_ transfer: LiveTransfer) async {
    guard let source = transfer.record.source else { return }
    let link: Link
    do {
      link = try await links.openBulkLink(to: transfer.peer, for: .transfer)
    } catch {
      return Log.debug("The transfer \(transfer.id) waits for a link: \(error)")
    }
    let sender = ContentSender(
      over: ContentLink(link), parcel: Parcel(source: source, summary: transfer.record.summary),
      spool: spool.folder, upload: spool[upload: source], digest: transfer.digest)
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
