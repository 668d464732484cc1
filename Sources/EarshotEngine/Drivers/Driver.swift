import EarshotCrypto
import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem

/// One protocol for dealing with peers. It finds them, carries consent, and moves messages and
/// content. The engine keeps the records, the queues and the files, and tells the callers.
///
/// What is sent while there is no link may be dropped. The engine sends it again after `linkUp`.
@Network
package protocol Driver: AnyObject, Sendable {
  func start()
  /// Says goodbye to peers. No event is reported afterwards.
  func stop() async
  func settingsChanged()
  var diagnostics: Diagnostics { get }

  // MARK: Consent. The driver records what comes of it in the two registries.

  func accept(_ invitation: InvitationID)
  func end(_ invitation: InvitationID, as ending: InvitationEnding)
  /// Does nothing if the session is not an open one of this driver's.
  func leave(_ session: SessionID)

  // MARK: Messages

  func send(_ envelope: Envelope, mode: Message.Mode, to peer: PeerID)
  func acknowledge(_ message: MessageID, refusal: Failure?, to peer: PeerID)
}

/// The driver for other gateways. Each has an engine of its own, with which this one agrees on
/// sessions and transfers. Only they can be added by address, and can be members of groups.
package protocol PrimaryDriver: Driver {
  /// Replaces the set of peers that `reason` needs a link to.
  func keepLinks(to peers: Set<PeerID>, for reason: LinkReason)
  /// Dials at once, if a link to the peer is needed and missing.
  func redial(_ peer: PeerID)
  /// Links with whichever peer answers at the address.
  func connect(to address: HostAndPort) async throws(Failure) -> (PeerID, Profile)
  func disconnect(_ peer: PeerID, because cause: Failure)
  /// A peer has been blocked or unblocked.
  func blocksChanged()

  /// The ID of a pair that is about to be offered.
  func makePairID(for app: AppName?) -> SessionID
  /// It may be a request to join.
  func send(_ invitation: Invitation, timeout: Duration)
  /// Opens a group with this gateway alone.
  func createGroup(
    named name: DisplayName?, hosting: Hosting?, history: Session.History, for app: AppName?
  ) -> SessionID
  /// These two are for a group that this gateway hosts.
  func setRules(of group: SessionID, to hosting: Hosting)
  func remove(_ member: PeerID, from group: SessionID)
  /// A group that this gateway hosts has opened, changed or ended.
  func hostedGroupChanged()
  /// Everyone in the group, this gateway included, in order of arrival.
  func members(of group: SessionID) -> [PeerID]
  /// Throws unless this gateway can bring one more member into the group.
  func checkRoom(in group: SessionID) throws(Failure)
  /// Drops what the driver still holds of a session that has been erased.
  func forget(_ session: SessionID)

  /// True only if there is a link, and the peer is too old for them.
  func lacksUnstoredMessages(_ peer: PeerID) -> Bool
  func send(unstored envelope: Envelope, number: Int64, to peer: PeerID)
  func acknowledge(unstored numbers: [Int64], refusal: Failure?, to peer: PeerID)

  /// For a group that shares its history. Nil a while after it has ended.
  func authors(of group: SessionID) -> HistoryAuthors?
  func send(_ notice: HistoryNotice, to peer: PeerID)

  /// Nil while there is no link.
  func contentFeatures(of peer: PeerID) -> ContentFeatures?
  func send(_ notice: TransferNotice, to peer: PeerID)
  func openContentSink(to peer: PeerID) async throws(Failure) -> any ContentSink
}

/// A driver that carries live streams.
package protocol StreamDriver: Driver {
  /// Opens a link for the stream, and sends the offer over it.
  func openStreamLink(_ offer: StreamOffer, to peer: PeerID) async throws(Failure) -> any StreamLink
  func send(_ outcome: StreamOutcome, to peer: PeerID)
}

/// What a driver has had from a peer, or has seen happen to its link.
package enum DriverEvent {
  /// There is a new link, perhaps in place of another.
  case linkUp
  case linkDown(Failure)
  /// A reliable one is answered with `Driver.acknowledge`.
  case message(Envelope, Message.Mode)
  case receipt(MessageID, refusal: Failure?)
  case unstoredMessage(Envelope, number: Int64)
  case unstoredReceipts([Int64], refusal: Failure?)
  case historyNotice(HistoryNotice)
  case transferNotice(TransferNotice)
  case content(any ContentSource)
  case streamOffered(StreamOffer, any StreamLink)
  case streamEnded(StreamOutcome)
}

/// What a driver is made with.
@Network
package struct DriverContext {
  package let runtime: Runtime
  package let database: Database
  package let retries: SaveRetryQueue
  package let key: any Cryptography
  package let settings: Settings
  package let apps: AppRegistry
  package let peers: PeerRegistry
  package let sessions: SessionRegistry
  package let invitations: InvitationRegistry
  package let policy: InvitationPolicy
  package let deviceTransfers: DeviceTransfers
  package let report: @Network (DriverEvent, _ peer: PeerID) -> Void
}
