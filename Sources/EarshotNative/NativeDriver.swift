import EarshotDomain
import EarshotEncoding
import EarshotEngine
import EarshotLinks
import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem

/// Earshot's own protocol: turns the engine's calls into frames, and frames into its events.
@Network
package final class NativeDriver: PrimaryDriver, StreamDriver {
  private let context: DriverContext
  private let transport: any Transport
  private let events = EventChannel<TransportEvent>()
  let rosters: RosterSync
  private let groups: GroupDirectory
  let invitations: InvitationExchange
  private let memberFinder: MemberFinder
  private let dispatcher: FrameDispatcher
  /// As linked peers were last told.
  private var apps = AppList([:])

  package init(
    _ context: DriverContext,
    makeTransport: (_ report: @escaping @Network (TransportEvent) -> Void) throws(Failure) ->
      any Transport
  ) async throws(Failure) {
    self.context = context
    transport = try makeTransport(events.send)
    context.settings.setPort(transport.port)
    let joins = EventChannel<RosterSync.Join>()
    rosters = try await RosterSync(context, transport: transport, report: joins.send)
    groups = GroupDirectory(context, rosters: rosters, transport: transport)
    invitations = InvitationExchange(
      context, rosters: rosters, groups: groups, transport: transport)
    memberFinder = MemberFinder(peers: context.peers, rosters: rosters, transport: transport)
    dispatcher = FrameDispatcher(
      context, transport: transport, rosters: rosters, groups: groups, invitations: invitations,
      memberFinder: memberFinder)
    joins.connect { [weak invitations] in invitations?.membersJoined($0) }
    events.connect { [weak self] in self?.handle($0) }
  }

  package var diagnostics: Diagnostics {
    var diagnostics = transport.diagnostics
    diagnostics.checks += invitations.checks
    return diagnostics
  }

  package func start() {
    transport.start()
    settingsChanged()
  }

  package func stop() async {
    events.close()
    await transport.stop()
  }

  package func settingsChanged() {
    updateMeshPolicy()
    let me = context.settings.current
    let advertised = AppList(context.apps.advertised)
    groups.refresh()
    transport.announce(
      Profile(me), apps: advertised.apps.keys.sorted(), listsGroups: groups.listsOwnersGroups,
      isBrowsing: me.browsing || context.apps.needsDiscovery, relay: context.settings.relayURL)
    guard advertised != apps else { return }
    apps = advertised
    for peer in dispatcher.linkedPeers { transport.send(apps, to: peer) }
  }

  // MARK: Peers

  package func redial(_ peer: PeerID) { transport.redial(peer) }

  package func keepLinks(to peers: Set<PeerID>, for reason: LinkReason) {
    transport.keepLinks(to: peers, for: reason)
    // The engine calls this when a session's members change or a leaving grace ends, and the mesh's
    // policy depends on both.
    if reason == .session { updateMeshPolicy() }
  }

  package func blocksChanged() { updateMeshPolicy() }

  private func updateMeshPolicy() { transport.setMeshPolicy(MeshPolicy(of: rosters.book, context)) }

  package func connect(to address: HostAndPort) async throws(Failure) -> (PeerID, Profile) {
    try await transport.connect(to: address)
  }

  package func disconnect(_ peer: PeerID, because cause: Failure) {
    transport.disconnect(peer, because: cause)
  }

  // MARK: Consent

  package func makePairID(for app: AppName?) -> SessionID { invitations.makePair(for: app) }
  package func send(_ invitation: Invitation, timeout: Duration) {
    invitations.send(invitation, timeout: timeout)
  }
  package func accept(_ invitation: InvitationID) { invitations.accept(invitation) }
  package func end(_ invitation: InvitationID, as ending: InvitationEnding) {
    invitations.end(invitation, as: ending)
  }

  package func createGroup(
    named name: DisplayName?, hosting: Hosting?, history: Session.History, for app: AppName?
  ) -> SessionID {
    rosters.createGroup(named: name, hosting: hosting, history: history, for: app)
  }
  package func setRules(of group: SessionID, to hosting: Hosting) {
    rosters.change { $0.setRules(of: group, to: hosting, at: context.runtime.date.milliseconds) }
  }
  package func remove(_ member: PeerID, from group: SessionID) {
    rosters.change { $0.remove(member, from: group) }
  }

  package func hostedGroupChanged() {
    let wasListing = groups.listsOwnersGroups
    groups.refresh()
    if groups.listsOwnersGroups != wasListing { settingsChanged() }
    invitations.reviewRequestsSoon()
  }

  package func members(of group: SessionID) -> [PeerID] {
    rosters.book.rosters[group]?.members ?? []
  }
  package func leave(_ session: SessionID) { rosters.change { $0.leave(session) } }
  package func forget(_ session: SessionID) { rosters.change { $0.erase(session) } }

  package func checkRoom(in group: SessionID) throws(Failure) {
    guard rosters.book.rosters[group]?.hasRoomForAdmission == true else {
      throw .rosterFull
    }
  }

  // MARK: Messages, files and streams

  package func send(_ envelope: Envelope, mode: Message.Mode, to peer: PeerID) {
    if let shared = SharedMessage(envelope) { return transport.send(shared, to: peer) }
    let envelope = addressed(envelope, to: peer)
    switch mode {
    case .reliable: transport.send(ReliableMessage(envelope), to: peer)
    case .unreliable: transport.sendUnreliably(UnreliableMessage(envelope), to: peer)
    }
  }

  package func acknowledge(_ message: MessageID, refusal: Failure?, to peer: PeerID) {
    transport.send(Receipt(for: message, refusal: refusal), to: peer)
  }

  package func lacksUnstoredMessages(_ peer: PeerID) -> Bool {
    transport.capabilities(of: peer)?.contains(.unstoredMessages) == false
  }

  package func send(unstored envelope: Envelope, number: Int64, to peer: PeerID) {
    transport.send(UnstoredMessage(number: number, addressed(envelope, to: peer)), to: peer)
  }

  package func acknowledge(unstored numbers: [Int64], refusal: Failure?, to peer: PeerID) {
    transport.send(UnstoredReceipt(for: numbers, refusal: refusal), to: peer)
  }

  private func addressed(_ envelope: Envelope, to peer: PeerID) -> Envelope {
    envelope.addressed(to: peer, clockOffset: transport.status(of: peer)?.clockOffset)
  }

  package func authors(of group: SessionID) -> HistoryAuthors? {
    rosters.book.rosters[group].map(HistoryAuthors.init)
  }

  package func send(_ notice: HistoryNotice, to peer: PeerID) {
    switch notice {
    case .summary(let summary): transport.send(summary, to: peer)
    case .request(let request): transport.send(request, to: peer)
    case .page(let page): transport.send(page, to: peer)
    }
  }

  package func send(_ notice: TransferNotice, to peer: PeerID) {
    switch notice {
    case .offer(let offer): transport.send(offer, to: peer)
    case .status(let status): transport.send(status, to: peer)
    case .progress(let progress): transport.send(progress, to: peer)
    }
  }

  package func openContentSink(to peer: PeerID) async throws(Failure) -> any ContentSink {
    // Taken first, since the control link may be gone by the time that this one is open.
    let features = contentFeatures(of: peer) ?? []
    return LinkContentSink(try await openBulkLink(to: peer, for: .transfer), features: features)
  }

  private func openBulkLink(to peer: PeerID, for purpose: LinkPurpose) async throws(Failure)
    -> any BulkLink
  {
    ThrottledLink(
      try await transport.openBulkLink(to: peer, for: purpose), by: context.settings.throttle)
  }

  package func contentFeatures(of peer: PeerID) -> ContentFeatures? {
    transport.capabilities(of: peer)?.contentFeatures
  }

  package func openStreamLink(_ offer: StreamOffer, to peer: PeerID) async throws(Failure)
    -> any StreamLink
  {
    let link = try await openBulkLink(to: peer, for: .stream)
    do { try await link.send(offer) } catch { throw Failure(linkError: error) }
    return FramedStreamLink(link, runtime: context.runtime)
  }

  package func send(_ outcome: StreamOutcome, to peer: PeerID) { transport.send(outcome, to: peer) }

  // MARK: What the transport reports

  private func handle(_ event: TransportEvent) {
    switch event {
    case .link(let event, let peer): handle(event, of: peer)
    case .frame(let frame, let peer): dispatcher.receive(frame, from: peer)
    case .bulkLink(let link, .transfer, let peer):
      let source = LinkContentSource(
        link, features: contentFeatures(of: peer) ?? [], runtime: context.runtime)
      context.report(.content(source), peer)
    case .bulkLink(let link, _, let peer):
      context.runtime.spawn { [dispatcher] in await dispatcher.acceptStream(on: link, from: peer) }
    case .sighted(let peer, let hint, let source):
      context.peers.see(peer, as: hint, through: source)
    case .relayStatus(let status): context.settings.show(relay: status)
    case .neighbours(let lists, let group): context.sessions.setNeighbours(lists, in: group)
    case .addressWanted(let peer): memberFinder.ask(about: peer)
    }
  }

  /// On a new link the rosters go first, since the peer judges all that follows by them.
  private func handle(_ event: LinkEvent, of peer: PeerID) {
    context.peers.note(event, of: peer, link: transport.status(of: peer))
    switch event {
    case .up:
      dispatcher.linkUp(to: peer)
      context.sessions.awaitConfirmations(from: peer)
      rosters.change { $0.linkUp(peer) }
      transport.send(apps, to: peer)
      groups.linkUp(to: peer)
      invitations.linkUp(to: peer)
      context.report(.linkUp, peer)
    case .down(let cause):
      dispatcher.linkDown(to: peer)
      rosters.change { $0.linkDown(peer) }
      groups.linkDown(to: peer)
      invitations.cannotReach(peer, because: cause, isFinal: false)
      context.report(.linkDown(cause), peer)
    case .failed(let cause, let isRefusal):
      invitations.cannotReach(peer, because: cause, isFinal: isRefusal)
      memberFinder.ask(about: peer)
    case .refusedIncoming, .profileChanged, .roundTripMeasured:
      break
    }
  }
}

extension Profile {
  package init(_ me: SelfInfo) {
    self.init(name: me.name, info: me.info, isAdvertising: me.advertising)
  }
}
