import EarshotIO
import EarshotModels
import EarshotProtocol

/// The control link of every peer, who needs it, and who is to hear what comes over it.
@Network
final class LinkTable {
  var handlers: [UInt8: (PeerID, [UInt8]) throws -> Void] = [:]
  var observers: [(PeerID, LinkEvent) -> Void] = []
  /// Tries once for a control link to the peer.
  var dial: (PeerID, _ withRelay: Bool) async throws -> Void = { _, _ in }

  private(set) var connections: [PeerID: PeerConnection] = [:]
  private var byDatagramTag: [[UInt8]: ControlLink] = [:]
  private var needs: [LinkReason: Set<PeerID>] = [:]

  /// While it is false nothing is dialled.
  var isRunning = false {
    didSet { for peer in needs.values.joined() { reviewNeed(of: peer) } }
  }

  subscript(peer: PeerID) -> ControlLink? { connections[peer]?.current }

  func connection(to peer: PeerID) -> PeerConnection {
    let connection = connections[peer] ?? PeerConnection(peer: peer, table: self)
    connections[peer] = connection
    return connection
  }

  /// Returns the peers for which that changes something.
  func setNeed(_ reason: LinkReason, of peers: Set<PeerID>) -> Set<PeerID> {
    let changed = peers.symmetricDifference(needs[reason] ?? [])
    needs[reason] = peers
    for peer in changed { reviewNeed(of: peer) }
    return changed
  }

  func needs(_ peer: PeerID, for reason: LinkReason) -> Bool {
    needs[reason]?.contains(peer) == true
  }

  func receive(datagram: [UInt8]) {
    byDatagramTag[DatagramPath.tag(of: datagram)]?.receive(datagram: datagram)
  }

  func deliver(_ frame: RawFrame, from peer: PeerID) throws {
    try handlers[frame.type]?(peer, frame.body)
  }

  func notify(_ peer: PeerID, _ event: LinkEvent) {
    for observer in observers { observer(peer, event) }
  }

  func connection(_ connection: PeerConnection, replaced old: ControlLink?, with new: ControlLink) {
    if let tag = old?.datagramTag { byDatagramTag[tag] = nil }
    if let tag = new.datagramTag { byDatagramTag[tag] = new }
    Log.info("Linked with \(connection.peer.short) (\(new.address.map { "\($0)" } ?? "relay"))")
    notify(connection.peer, .up)
  }

  func connection(_ connection: PeerConnection, lost link: ControlLink, because cause: Failure) {
    if let tag = link.datagramTag { byDatagramTag[tag] = nil }
    if isRunning { Log.info("The link with \(connection.peer.short) is down: \(cause)") }
    notify(connection.peer, .down(cause))
  }

  func forget(_ connection: PeerConnection) {
    if connections[connection.peer] === connection { connections[connection.peer] = nil }
  }

  private func reviewNeed(of peer: PeerID) {
    let isNeeded = isRunning && needs.values.contains { $0.contains(peer) }
    (isNeeded ? connection(to: peer) : connections[peer])?.isNeeded = isNeeded
  }
}
