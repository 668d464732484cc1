import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol
import EarshotStore

/// Keeps the two ends of each transfer in agreement, over the control link.
///
/// Nothing is acknowledged: on each new link, both ends say again how their open transfers stand.
@Network
final class TransferExchange {
  private let book: TransferBook
  private let links: Links
  private let sessions: Sessions
  /// For each peer, how many of its frames wait for the store.
  private var lookups: [PeerID: Int] = [:]

  init(book: TransferBook, links: Links, sessions: Sessions) {
    self.book = book
    self.links = links
    self.sessions = sessions
    links.on(TransferOffer.self) { self.receive($1, from: $0) }
    links.on(TransferStatus.self) { self.receive($1, from: $0) }
    links.on(TransferProgress.self) { self.receive($1, from: $0) }
  }

  func linkCameUp(to peer: PeerID) {
    for transfer in book.all(where: { $0.peer == peer }) { tell(of: transfer) }
    consultStore(for: peer) {
      try $0.unconfirmed(with: peer)
    } then: { records in
      for record in records { self.send(record.status, to: peer) }
    }
  }

  func tell(of transfer: LiveTransfer) {
    let record = transfer.saved
    switch (record.direction, record.isSettled) {
    case (.outgoing, false):
      send(record.offer, to: record.peer)
    case (.outgoing, true):
      if !record.isConfirmed { send(record.status, to: record.peer) }
    case (.incoming, let isSettled):
      if !isSettled { tellProgress(of: transfer) }
      send(record.status, to: record.peer)
    }
  }

  func tellProgress(of transfer: LiveTransfer) {
    let bytes = transfer.progress.withLock { $0 }
    if bytes > 0 { send(TransferProgress(id: transfer.id, bytes: bytes), to: transfer.peer) }
  }

  private func receive(_ offer: TransferOffer, from peer: PeerID) {
    if let transfer = book[offer.id] { return renew(transfer, with: offer, from: peer) }
    let hasRoom = book.room(with: peer, .incoming) - lookups[peer, default: 0] >= offer.summary.load
    let refusal = sessions.refusal(of: peer, in: offer.session) ?? (hasRoom ? nil : .tooManyOffers)
    let fresh = TransferRecord(
      id: offer.id, session: offer.session, peer: peer, source: nil, summary: offer.summary,
      standing: TransferStanding(pause: offer.pause))
    consultStore(for: peer, load: offer.summary.load) { table in
      if let known = try table.find(offer.id) { return known }
      guard refusal == nil else { return nil }
      try table.insert(fresh)
      return fresh
    } then: { (record: TransferRecord?) in
      if let transfer = self.book[offer.id] { return self.renew(transfer, with: offer, from: peer) }
      guard let record, record.peer == peer, record.direction == .incoming else {
        return self.refuse(offer.id, as: .incoming, to: peer, refusal ?? .transferIDTaken)
      }
      guard !record.isSettled else { return self.send(record.status, to: peer) }
      let transfer = self.book.adopt(record)
      self.book.emit(.transferStarted(transfer.transfer))
      self.sessions.repeatParting(from: peer, in: offer.session)
      self.tell(of: transfer)
    } orElse: { problem in
      self.refuse(offer.id, as: .incoming, to: peer, .receiving(problem))
    }
  }

  private func renew(_ transfer: LiveTransfer, with offer: TransferOffer, from peer: PeerID) {
    guard transfer.peer == peer, transfer.record.direction == .incoming else {
      return refuse(offer.id, as: .incoming, to: peer, .transferIDTaken)
    }
    if !transfer.record.isSettled, !transfer.isLanding {
      book.change(transfer) { record in
        record.standing.pause.merge(offer.pause)
        record.summary.size = record.summary.size ?? offer.summary.size
      }
    }
    tell(of: transfer)
  }

  private func receive(_ status: TransferStatus, from peer: PeerID) {
    if let transfer = book[status.id] { return apply(status, to: transfer, from: peer) }
    consultStore(for: peer) { table -> (before: TransferRecord, after: TransferRecord)? in
      guard let before = try table.find(status.id), before.isAnswered(by: status, from: peer) else {
        return nil
      }
      var after = before
      if before.isSettled { after.merge(status) }
      if after != before { try table.update(after) }
      return (before, after)
    } then: { found in
      if let transfer = self.book[status.id] { return self.apply(status, to: transfer, from: peer) }
      if let found, found.after.state != found.before.state {
        self.book.emit(.transferUpdated(found.after.transfer))
      }
      guard status.wantsAnswer else { return }
      if let found { return self.send(found.after.status, to: peer) }
      let direction: Direction = status.direction == .incoming ? .outgoing : .incoming
      self.refuse(status.id, as: direction, to: peer, .transferForgotten)
    }
  }

  private func apply(_ status: TransferStatus, to transfer: LiveTransfer, from peer: PeerID) {
    guard transfer.record.isAnswered(by: status, from: peer), !transfer.isLanding else { return }
    transfer.isAnswered = true
    book.change(transfer) { $0.merge(status) }
    book.onChange(transfer)
    if transfer.saved.isSettled, status.wantsAnswer { send(transfer.saved.status, to: peer) }
  }

  private func receive(_ progress: TransferProgress, from peer: PeerID) {
    guard let transfer = book[progress.id], transfer.peer == peer,
      transfer.record.direction == .outgoing
    else { return }
    let bytes = min(progress.bytes, transfer.record.summary.size ?? .max)
    transfer.progress.withLock { $0 = bytes }
  }

  /// Reads go through the queue of writes too, so that a peer's frames take effect in their order.
  /// What the store refuses is tried again, unless there is a way to give up.
  private func consultStore<Value: Sendable>(
    for peer: PeerID, load: Int = 1, _ work: @escaping @Sendable (TransferTable) throws -> Value,
    then use: @escaping @Network (Value) -> Void,
    orElse giveUp: (@Network (Problem) -> Void)? = nil
  ) {
    // No honest peer has this many transfers to speak of.
    guard lookups[peer, default: 0] < 4 * TransferBook.mostLivePerPeer else { return }
    lookups[peer, default: 0] += load
    func finish() { lookups[peer] = lookups[peer].flatMap { $0 > load ? $0 - load : nil } }
    book.database.write {
      try work(TransferTable($0))
    } then: { result in
      switch (result, giveUp) {
      case (.success(let value), _):
        finish()
        use(value)
      case (.failure(let problem), let giveUp?):
        Log.error("Cannot record a transfer from \(peer.short): \(problem)")
        finish()
        giveUp(problem)
      case (.failure, nil):
        Task {
          await pause(for: .seconds(1))
          finish()
          self.consultStore(for: peer, load: load, work, then: use)
        }
      }
    }
  }

  private func refuse(
    _ id: TransferID, as direction: Direction, to peer: PeerID, _ failure: Failure
  ) {
    let standing = TransferStanding(outcome: .failed(failure))
    send(TransferStatus(id: id, direction: direction, standing: standing), to: peer)
  }

  /// What a link that is down does not take is said when the next one comes up.
  private func send(_ frame: some Frame, to peer: PeerID) { links.send(frame, to: peer) }
}
