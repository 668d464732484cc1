import EarshotDomain
import EarshotModels

/// What has happened in one part that other parts must act on.
enum EngineEvent {
  case fromDriver(DriverEvent, about: PeerID)
  case settingsChanged
  /// An app has come, gone, started or stopped, or has new settings.
  case appsChanged

  /// In the view of that app, or for nil of the owner.
  case peerChanged(from: Peer?, to: Peer, AppName?)
  /// There is a new hint of where the peer is.
  case peerSighted(PeerID)
  case peerBlocked(PeerID)
  /// These are now all the peers that the reason needs a link to.
  case linksNeeded(Set<PeerID>, LinkReason)

  case invitationReceived(Invitation)
  /// A group that this gateway hosts has opened, changed or ended.
  case hostedGroupChanged
  /// The session has opened or ended, or has other members.
  case membersChanged(SessionID)
  case drainBegan(DrainDeadline)
  /// A deadline that was brought forward is on disk, and so can be acted on.
  case deadlineCheckNeeded
  case sessionErased(SessionID)
  /// The rows of these are gone. A deletion reports it for each slice, and then `deletionEnded`.
  case deleted(Set<SendID>, in: SessionID)
  /// `hasWithdrawn` is whether some of the deleted messages were still queued.
  case deletionEnded(hasWithdrawn: Bool)

  /// `Messages` or the `Inbox` has committed a new message.
  case messageStored
  case messagesSearched
  case deliveryChanged(Message)
  /// New entries of the group's shared history are on disk.
  case sharedHistoryGrew(SessionID, owesAcknowledgement: Bool)
  /// The `UnstoredOutbox` may have more to send in the flow, or no longer holds up stored messages.
  case unstoredQueueChanged(Flow)

  /// The transfer's `record` has changed.
  case transferChanged(LiveTransfer)
  /// The transfer's `saved` has moved on from `before`.
  case transferSaved(LiveTransfer, before: TransferRecord)
  /// The transfer's outcome is on disk, or its row has been erased.
  case transferRetired(LiveTransfer)
}
