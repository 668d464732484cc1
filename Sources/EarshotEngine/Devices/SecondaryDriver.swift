import EarshotDomain
import EarshotModels
import EarshotRuntime

/// A driver for devices, such as phones: peers that run no engine. They exchange text and files in
/// a pair, of which only this gateway keeps a record. The driver moves their transfers along
/// through `DeviceTransfers`.
package protocol SecondaryDriver: Driver {
  var pairs: DevicePairs { get }
  var inbox: DeviceInbox { get }

  /// Returns once what `start` or `settingsChanged` has begun is done, such as opening a port.
  func waitForSettings() async

  /// Opens a pair at the owner's wish. The person at the device is asked about each send instead.
  func openPair(with peer: PeerID) throws(Failure)
  func pairEnded(with peer: PeerID)
  /// A transfer with one of its peers has been made, or a change of it has been saved.
  func transferChanged(_ transfer: Transfer)
  /// Whether any message is queued for the peer. The driver gets none while the peer is away.
  func setHasQueuedMessages(_ hasAny: Bool, for peer: PeerID)
  /// These have been deleted from history. It gives a receipt for each message that still lacked one.
  func forget(_ deleted: Set<SendID>, with peer: PeerID)
  /// Called before the driver hears of the send itself.
  func use(_ pin: PIN, for send: SendID)
}

extension SecondaryDriver {
  /// A driver that cannot look for its devices has no use for this.
  package func setHasQueuedMessages(_ hasAny: Bool, for peer: PeerID) {}

  package func accept(_ invitation: InvitationID) { pairs.accept(invitation) }

  package func end(_ invitation: InvitationID, as ending: InvitationEnding) {
    pairs.end(invitation, as: ending)
  }

  package func leave(_ session: SessionID) {
    guard let peer = pairs.peer(in: session) else { return }
    pairs.end(session)
    pairEnded(with: peer)
  }

  package func acknowledge(_ message: MessageID, refusal: Failure?, to peer: PeerID) {
    inbox.acknowledge(message, refusal: refusal)
  }
}
