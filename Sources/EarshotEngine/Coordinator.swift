import EarshotModels
import EarshotRuntime

/// Hands each `EngineEvent` to the parts that act on it, in the order written here.
///
/// It keeps no state of its own. A part may report another event while it handles one.
@Network
struct Coordinator {
  let settings: Settings
  let apps: AppRegistry
  let appSettings: AppSettings
  let drivers: Drivers
  let peers: PeerRegistry
  let sessionRegistry: SessionRegistry
  let sessions: Sessions
  let invitations: Invitations
  let autoInviter: AutoInviter?
  let messages: Messages
  let outbox: Outbox
  /// Every message enters here, and is passed on unless it is part of a shared history.
  let inbox: SharedInbox
  let history: HistorySync
  let unstoredOutbox: UnstoredOutbox
  let unstoredInbox: UnstoredInbox
  let transfers: TransferStore
  let transferSync: TransferSync
  let sendQueue: SendQueue
  let incoming: IncomingTransfers
  let receiveHook: ReceiveHook?
  let spool: Spool
  let kept: KeptContent
  let progress: ProgressTicker
  let transferDeadlines: TransferDeadlines
  let streams: Streams
  let deadlines: DeadlineScheduler
  let journal: Journal
  let indexer: SearchIndexer

  func handle(_ event: EngineEvent) {
    switch event {
    case .fromDriver(let event, let peer):
      handle(event, about: peer)
    case .settingsChanged:
      peers.setBrowsing(settings.current.browsing, apps: apps.browsing)
      for driver in drivers.all { driver.settingsChanged() }
      appSettings.ownerSettingsChanged()
    case .appsChanged:
      peers.setBrowsing(settings.current.browsing, apps: apps.browsing)
      drivers.primary.settingsChanged()
    case .peerChanged(let before, let peer, let app):
      sessionRegistry.memberChanged(from: before, to: peer, for: app)
      if app == nil, peer.blocked != (before?.blocked == true) {
        drivers.primary.blocksChanged()
        history.blockChanged(of: peer.id)
      }
      if app == nil, peer.found, before?.found != true { autoInviter?.peerFound(peer.id) }
    case .peerSighted(let peer):
      drivers.primary.redial(peer)
    case .peerBlocked(let peer):
      sessions.cutOff(peer)
      invitations.endAll(with: peer)
    case .linksNeeded(let needed, let reason):
      drivers.primary.keepLinks(to: needed.filter(peers.isGateway), for: reason)
    case .invitationReceived(let invitation):
      invitations.autoAcceptIfAllowed(invitation)
    case .hostedGroupChanged:
      drivers.primary.hostedGroupChanged()
    case .membersChanged(let session):
      history.membersChanged(in: session)
    case .drainBegan(let drain):
      deadlines.apply(drain)
    case .deadlineCheckNeeded:
      deadlines.checkSoon()
    case .sessionErased(let session):
      drivers.primary.forget(session)
      history.forget(session)
      outbox.recountQueuedBytes()
      unstoredOutbox.forgetAll(in: session)
      indexer.messagesWereDeleted()
      transfers.forgetAll { $0.session == session }
      streams.forgetAll(in: session)
      invitations.clearTexts(in: session)
    case .deleted(let sends, let session):
      messages.forget(sends)
      transfers.forgetAll { sends.contains(.transfer($0.id)) }
      for peer in sessionRegistry.members(of: session) {
        drivers.secondary(for: peer)?.forget(sends, with: peer)
      }
    case .deletionEnded(let hasWithdrawn):
      indexer.messagesWereDeleted()
      if hasWithdrawn { outbox.recountQueuedBytes() }
    case .messageStored:
      indexer.catchUpSoon()
    case .messagesSearched:
      indexer.catchUp()
    case .deliveryChanged(let message):
      messages.announceChange(of: message)
    case .sharedHistoryGrew(let session, let owesAcknowledgement):
      indexer.catchUpSoon()
      inbox.logGrew(in: session)
      history.logGrew(in: session, owesAcknowledgement: owesAcknowledgement)
    case .unstoredQueueChanged(let flow):
      outbox.send(flow)
    case .transferChanged(let transfer):
      if transfer.record.direction == .outgoing {
        if peers.isGateway(transfer.peer) { sendQueue.review(transfer) }
      } else if !transfer.record.lifecycle.shared.isActive {
        transfer.stopWork()
      }
    case .transferSaved(let transfer, let before):
      transferSaved(transfer, before: before)
    case .transferRetired(let transfer):
      journal.markAnnounced(transfer.id)
      if transfer.record.direction == .incoming { incoming.cleanUp(transfer) }
      if transfer.record.lifecycle.path != nil { receiveHook?.catchUp() }
    }
  }

  /// A driver reports `linkUp` after it has sent the peer who is in which session, since the peer
  /// judges messages, transfers and streams by that.
  private func handle(_ event: DriverEvent, about peer: PeerID) {
    switch event {
    case .linkUp:
      inbox.linkChanged(to: peer)
      history.linkChanged(to: peer)
      unstoredInbox.linkUp(to: peer)
      unstoredOutbox.linkUp(to: peer)
      outbox.linkUp(to: peer)
      // A device's content has connections of its own, which its driver manages.
      guard peers.isGateway(peer) else { break }
      transfers.linkChanged(to: peer)
      transferSync.linkUp(to: peer)
      streams.linkUp(to: peer)
    case .linkDown(let cause):
      inbox.linkChanged(to: peer)
      history.linkChanged(to: peer)
      outbox.linkDown(to: peer)
      unstoredOutbox.linkDown(to: peer)
      if peers.isGateway(peer) { transfers.linkChanged(to: peer) }
      transferDeadlines.linkDown(to: peer)
      streams.linkDown(to: peer, because: cause)
    case .message(let envelope, let mode):
      inbox.receive(envelope, mode: mode, from: peer)
    case .unstoredMessage(let envelope, let number):
      inbox.receive(unstored: envelope, number: number, from: peer)
    case .unstoredReceipts(let numbers, let refusal):
      unstoredOutbox.receiveReceipts(for: numbers, refusal: refusal, from: peer)
    case .receipt(let message, let refusal):
      outbox.receiveReceipt(for: message, refusal: refusal, from: peer)
    case .historyNotice(let notice):
      history.receive(notice, from: peer)
    case .transferNotice(let notice):
      transferSync.receive(notice, from: peer)
    case .content(let source):
      incoming.accept(source, from: peer)
    case .streamOffered(let offer, let link):
      streams.accept(offer, on: link, from: peer)
    case .streamEnded(let outcome):
      streams.receive(outcome, from: peer)
    }
  }

  private func transferSaved(_ transfer: LiveTransfer, before: TransferRecord) {
    let saved = transfer.saved
    progress.follow(transfer)
    let isNews =
      saved.lifecycle.shared != before.lifecycle.shared || saved.summary != before.summary
    if isNews || !peers.isGateway(saved.peer) { transferSync.tellPeer(of: transfer) }
    guard saved.isSettled, !before.isSettled else { return }
    if saved.keptUntil != nil {
      kept.keep(saved, after: transfer.work)
      deadlines.checkSoon()
    } else if let source = saved.source {
      spool.release(source)
    } else if saved.state != .completed {
      // Not left until it is retired: the room that this frees may be what the database needs.
      incoming.cleanUp(transfer)
    }
  }
}
