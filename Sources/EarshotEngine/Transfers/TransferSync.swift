import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem

/// Keeps the two ends of each transfer in agreement, by `TransferNotice`s.
///
/// No notice is acknowledged. On each new link, both ends repeat the state of their open transfers.
@Network
final class TransferSync {
  private let context: EngineContext
  private let store: TransferStore
  private let sessions: SessionRegistry
  private let drivers: Drivers
  /// How many notices wait for the database. Only an offer says which app it is for.
  private var lookups = Tally<Flow>()

  init(_ context: EngineContext, store: TransferStore, sessions: SessionRegistry, drivers: Drivers)
  {
    self.context = context
    self.store = store
    self.sessions = sessions
    self.drivers = drivers
  }

  func receive(_ notice: TransferNotice, from peer: PeerID) {
    switch notice {
    case .offer(let offer): receive(offer, from: peer)
    case .status(let status): receive(status, from: peer)
    case .progress(let progress): receive(progress, from: peer)
    }
  }

  func linkUp(to peer: PeerID) {
    guard !sessions.access.isStranger(peer) else { return }
    for transfer in store.all(where: { $0.peer == peer }) { tellPeer(of: transfer) }
    query(for: peer) {
      try $0.unconfirmed(with: peer)
    } then: { records in
      for record in records { self.send(.status(record.status), to: peer) }
    }
  }

  /// For a transfer that has just been made.
  func offer(_ transfer: LiveTransfer, pin: PIN?) {
    if let pin { drivers.secondary(for: transfer.peer)?.use(pin, for: .transfer(transfer.id)) }
    tellPeer(of: transfer)
  }

  func tellPeer(of transfer: LiveTransfer) {
    let record = transfer.saved
    if let driver = drivers.secondary(for: record.peer) {
      return driver.transferChanged(transfer.transfer)
    }
    switch (record.direction, record.isSettled) {
    case (.outgoing, false):
      // Either change is saved, and then leads here again.
      let features = drivers.primary.contentFeatures(of: record.peer)
      if let refusal = features.flatMap(record.summary.refusal) {
        store.apply(.fail(refusal), to: transfer)
      } else if record.summary.hasSymlinks, features?.contains(.symlinks) == false {
        store.apply(.leaveOutSymlinks, to: transfer)
      } else {
        send(.offer(record.offer), to: record.peer)
      }
    case (.outgoing, true):
      if !record.lifecycle.isConfirmed { send(.status(record.status), to: record.peer) }
    case (.incoming, let isSettled):
      if !isSettled { tellProgress(of: transfer) }
      send(.status(record.status), to: record.peer)
    }
  }

  func tellProgress(of transfer: LiveTransfer) {
    let bytes = transfer.progress.withLock { $0 }
    if bytes > 0, drivers.secondary(for: transfer.peer) == nil {
      send(.progress(TransferProgress(id: transfer.id, bytes: bytes)), to: transfer.peer)
    }
  }

  private func receive(_ offer: TransferOffer, from peer: PeerID) {
    if let transfer = store[offer.id] { return renew(transfer, with: offer, from: peer) }
    let flow = context.flow(with: peer, in: offer.session)
    let hasRoom =
      store.room(in: flow, .incoming) - lookups[flow] >= offer.summary.quotaWeight
    let refusal =
      sessions.access.refusal(of: peer, in: offer.session) ?? (hasRoom ? nil : .tooManyOffers)
    if let refusal, !sessions.access.mayHaveBeenMember(peer, of: offer.session) {
      return refuse(offer.id, as: .incoming, to: peer, refusal)
    }
    let fresh = TransferRecord(
      id: offer.id, session: offer.session, peer: peer, source: nil, createdAt: store.now,
      lifecycle: TransferLifecycle(
        .incoming, summary: offer.summary, pause: offer.pause,
        deadline: store.runningTime + Limits.absence), content: offer.content, batch: offer.batch)
    query(for: peer, app: flow.app, quotaWeight: offer.summary.quotaWeight) { table in
      if let known = try table.find(offer.id) { return known }
      if let outcome = try table.outcome(ofDeleted: offer.id, from: peer) {
        var deleted = fresh
        deleted.lifecycle = TransferLifecycle(
          .incoming, summary: offer.summary, phase: .settled(outcome, isConfirmed: true),
          deadline: .zero)
        return deleted
      }
      guard refusal == nil else { return nil }
      try table.insert(fresh)
      return fresh
    } then: { (record: TransferRecord?) in
      if let transfer = self.store[offer.id] {
        return self.renew(transfer, with: offer, from: peer)
      }
      guard let record, record.peer == peer, record.direction == .incoming else {
        return self.refuse(offer.id, as: .incoming, to: peer, refusal ?? .transferIDTaken)
      }
      guard !record.isSettled else { return self.send(.status(record.status), to: peer) }
      let transfer = self.store.adopt(record)
      self.context.emit(.transferStarted(transfer.transfer))
      self.sessions.drainIfGone(peer, from: offer.session)
      self.tellPeer(of: transfer)
    } orElse: { failure in
      self.refuse(offer.id, as: .incoming, to: peer, .receiving(failure))
    }
  }

  private func renew(_ transfer: LiveTransfer, with offer: TransferOffer, from peer: PeerID) {
    guard transfer.peer == peer, transfer.record.direction == .incoming else {
      return refuse(offer.id, as: .incoming, to: peer, .transferIDTaken)
    }
    store.apply(.offerRepeated(offer.pause, size: offer.summary.size), to: transfer)
    tellPeer(of: transfer)
  }

  private func receive(_ status: TransferStatus, from peer: PeerID) {
    if let transfer = store[status.id] { return apply(status, to: transfer, from: peer) }
    guard !sessions.access.isStranger(peer) else { return answerUnknown(status, from: peer) }
    query(for: peer) {
      [now = store.now] table -> (before: TransferRecord, after: TransferRecord)? in
      guard let before = try table.find(status.id), before.isAnswered(by: status, from: peer) else {
        return nil
      }
      var after = before
      if before.isSettled {
        after.lifecycle.apply(.peerReported(status.shared, landed: status.landed), at: now)
      }
      if after != before { try table.update(after) }
      return (before, after)
    } then: { found in
      if let transfer = self.store[status.id] {
        return self.apply(status, to: transfer, from: peer)
      }
      guard let found else { return self.answerUnknown(status, from: peer) }
      if found.after.state != found.before.state {
        self.context.emit(.transferUpdated(found.after.transfer))
      }
      if status.wantsAnswer { self.send(.status(found.after.status), to: peer) }
    }
  }

  private func answerUnknown(_ status: TransferStatus, from peer: PeerID) {
    guard status.wantsAnswer else { return }
    let direction: Direction = status.direction == .incoming ? .outgoing : .incoming
    refuse(status.id, as: direction, to: peer, .transferForgotten)
  }

  private func apply(_ status: TransferStatus, to transfer: LiveTransfer, from peer: PeerID) {
    guard transfer.record.isAnswered(by: status, from: peer) else { return }
    var shared = status.shared
    if transfer.record.lifecycle.phase == .waiting, let refusal = shared.outcome?.failure {
      shared.outcome = .failed(
        sessions.access.cause(of: refusal, by: peer, in: transfer.record.session))
    }
    store.apply(.peerReported(shared, landed: status.landed), to: transfer)
    if transfer.saved.isSettled, status.wantsAnswer {
      send(.status(transfer.saved.status), to: peer)
    }
  }

  private func receive(_ progress: TransferProgress, from peer: PeerID) {
    guard let transfer = store[progress.id], transfer.peer == peer,
      transfer.record.direction == .outgoing
    else { return }
    // Files that are sent from where they lie may have grown.
    let limit = transfer.record.source?.path == nil ? transfer.record.summary.size : nil
    transfer.progress.withLock { $0 = min(progress.bytes, limit ?? .max) }
  }

  /// Reads go through the queue of writes too, so that a peer's notices take effect in their order.
  /// Work that the database refuses is retried, unless `giveUp` is given.
  private func query<Value: Sendable>(
    for peer: PeerID, app: AppName? = nil, quotaWeight: Int = 1,
    _ work: @escaping @Sendable (TransferTable) throws -> Value,
    then use: @escaping @Network (Value) -> Void,
    orElse giveUp: (@Network (Failure) -> Void)? = nil
  ) {
    let flow = Flow(peer, app)
    // An honest peer never has this many notices waiting, so further ones are dropped.
    guard lookups[flow] < 4 * TransferStore.maxLivePerPeer else { return }
    lookups[flow] += quotaWeight
    func finish() { lookups[flow] -= quotaWeight }
    let step: Database.Work<Value> = { try work(TransferTable($0)) }
    guard let giveUp else {
      return context.retries.write("the transfers of \(peer.short)", step) {
        finish()
        use($0)
      }
    }
    context.database.write(step) { result in
      finish()
      switch result {
      case .success(let value): use(value)
      case .failure(let failure):
        Log.error("Cannot record a transfer from \(peer.short): \(failure)")
        giveUp(failure)
      }
    }
  }

  private func refuse(
    _ id: TransferID, as direction: Direction, to peer: PeerID, _ failure: Failure
  ) {
    let shared = SharedTransferState(outcome: .failed(failure))
    send(.status(TransferStatus(id: id, direction: direction, shared: shared)), to: peer)
  }

  private func send(_ notice: TransferNotice, to peer: PeerID) {
    drivers.primary.send(notice, to: peer)
  }
}
