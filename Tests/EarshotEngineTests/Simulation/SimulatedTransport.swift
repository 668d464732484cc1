import EarshotDomain
import EarshotEncoding
import EarshotLinks
import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem

/// One gateway's end of a `SimulatedNetwork`. It never dials: the test decides who is linked.
@Network
final class SimulatedTransport: Transport {
  let id: PeerID
  let port: UInt16 = 0
  let instance = UInt64.random(in: 1 ... .max)
  let diagnostics = Diagnostics(checks: [], interfaces: [])
  private(set) var profile: Profile
  /// What this gateway understands, and so all that it knows its peers to.
  var capabilities = Capabilities.supported
  /// Nil once the gateway has stopped or crashed.
  var report: (@Network (TransportEvent) -> Void)?
  /// The control link that this end takes to be the present one, for each peer.
  var links: [PeerID: (number: Int, secret: [UInt8])] = [:]

  /// The forwarders that each link claims to have.
  var via: [PeerID: [PeerID]] = [:]
  private(set) var meshPolicy = MeshPolicy()

  /// As behind a firewall that lets no new connection through.
  var refusesBulkLinks = false

  private unowned let network: SimulatedNetwork
  private var needs: [LinkReason: Set<PeerID>] = [:]

  init(
    _ me: SelfInfo, on network: SimulatedNetwork,
    report: @escaping @Network (TransportEvent) -> Void
  ) {
    id = me.id
    profile = Profile(me)
    self.network = network
    self.report = report
  }

  func needsLink(to peer: PeerID) -> Bool { needs.values.contains { $0.contains(peer) } }

  func start() {}
  func stop() { (report, links) = (nil, [:]) }
  func announce(
    _ profile: Profile, apps: [AppName], listsGroups: Bool, isBrowsing: Bool, relay: RelayURL?
  ) {
    self.profile = profile
  }
  func keepLinks(to peers: Set<PeerID>, for reason: LinkReason) { needs[reason] = peers }
  func setMeshPolicy(_ policy: MeshPolicy) { meshPolicy = policy }
  func redial(_ peer: PeerID) {}
  func connect(to address: HostAndPort) throws(Failure) -> (PeerID, Profile) { throw .notLinked }
  func disconnect(_ peer: PeerID, because cause: Failure) { network.cut(id, peer, because: cause) }
  func exportSecret(sharedWith peer: PeerID, label: String) -> [UInt8]? { links[peer]?.secret }
  func sendUnreliably(_ frame: some ControlFrame, to peer: PeerID) { send(frame, to: peer) }

  func status(of peer: PeerID) -> LinkStatus? {
    guard links[peer] != nil, let profile = network.transports[peer]?.profile else { return nil }
    var status = LinkStatus(route: .direct, profile: profile, roundTrip: nil, address: nil)
    (status.instance, status.clockOffset) = (network.transports[peer]?.instance ?? 0, 0)
    status.via = via[peer] ?? []
    return status
  }

  func capabilities(of peer: PeerID) -> Capabilities? {
    links[peer] == nil ? nil : network.transports[peer]?.capabilities.intersection(capabilities)
  }

  func send<Sent: ControlFrame>(_ frame: Sent, to peer: PeerID) {
    guard let link = links[peer],
      capabilities(of: peer)?.isSuperset(of: Sent.requiredCapabilities) == true
    else { return }
    network.send(RawFrame(frame), from: id, to: peer, on: link.number)
  }

  func openBulkLink(to peer: PeerID, for purpose: LinkPurpose) throws(Failure) -> any BulkLink {
    guard let link = links[peer], !refusesBulkLinks else { throw .notLinked }
    return network.openBulkLink(from: id, to: peer, for: purpose, beside: link.number)
  }
}
