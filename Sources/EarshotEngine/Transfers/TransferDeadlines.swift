import EarshotIO
import EarshotLinks
import EarshotModels
import FoundationEssentials

/// Fails the transfers whose peer has stayed away for too long, or has parted from this gateway.
@Network
final class TransferDeadlines {
  /// Deadlines go by the calendar, which runs on while a computer sleeps and timers do not.
  private static let longestSleep = Duration.seconds(3600)

  private let book: TransferBook
  private let links: Links
  private let alarm = Alarm()

  init(book: TransferBook, links: Links) {
    self.book = book
    self.links = links
  }

  /// The wait for a peer counts from when it was last in reach.
  func peerWentAway(_ peer: PeerID) {
    for transfer in book.all(where: { $0.peer == peer }) { extend(transfer) }
  }

  func part(
    from peers: some Collection<PeerID>, in session: SessionID, after grace: Duration,
    cause: Failure
  ) {
    let deadline = Date.now + grace
    for transfer in book.all(where: { $0.session == session && peers.contains($0.peer) })
    where deadline < transfer.record.deadline {
      book.change(transfer) { ($0.deadline, $0.parting) = (deadline, cause) }
    }
    check()
  }

  func check() {
    let now = Date.now
    var next = now + Self.longestSleep
    for transfer in book.all(where: { !$0.isSettled }) {
      if links.route(to: transfer.peer) != nil { extend(transfer) }
      if transfer.record.deadline <= now {
        book.fail(transfer, transfer.record.parting ?? .transferExpired)
      } else {
        next = min(next, transfer.record.deadline)
      }
    }
    alarm.set(after: .seconds(next.timeIntervalSince(now))) { self.check() }
  }

  private func extend(_ transfer: LiveTransfer) {
    let deadline = Date.now + Limits.absence
    // A link that comes and goes should not cost a write each time.
    guard transfer.record.parting == nil, transfer.record.deadline + .seconds(60) < deadline else {
      return
    }
    book.change(transfer) { $0.deadline = deadline }
  }
}
