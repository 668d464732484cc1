import EarshotIO
import EarshotModels
import EarshotProtocol

/// The gateway's links to all peers. Above it nobody knows of sockets, addresses or routes.
@Network
package final class Links {
  /// Links that only the other side wants. Anyone can make one, so they are counted.
  private static let strangerLimit = 128

  package let port: PeerPort
  package weak var directory: (any PeerDirectory)?

  package var tunnels: (any TunnelSource)? {
    get { dialler.tunnels }
    set { dialler.tunnels = newValue }
  }

  package var profile: Profile {
    didSet { if profile != oldValue { for peer in connections.keys { sendProfile(to: peer) } } }
  }

  let dialler: Dialler
  private let greeter: Greeter
  private let bulk: BulkLinks
  private let lobby = Lobby()
  private var connections: [PeerID: PeerConnection] = [:]
  private var byDatagramTag: [[UInt8]: ControlLink] = [:]
  private var needs: [LinkReason: Set<PeerID>] = [:]
  private var handlers: [UInt8: (PeerID, [UInt8]) throws -> Void] = [:]
  private var observers: [(PeerID, LinkEvent) -> Void] = []
  private var generation: UInt64 = 0
  private var isRunning = false

  package init(configuration: LinkConfiguration, port: PeerPort, profile: Profile) {
    self.port = port
    self.profile = profile
    greeter = Greeter(configuration: configuration, port: port.number)
    dialler = Dialler(greeter: greeter)
    bulk = BulkLinks(greeter: greeter, dialler: dialler)
    on(CallBack.self) { [unowned self] in returnCall($1, from: $0) }
  }

  package func start() {
    isRunning = true
    port.start(
      onConnection: { self.accept($0, route: .direct) },
      onDatagram: { self.byDatagramTag[DatagramPath.tag(of: $0)]?.receive(datagram: $0) })
    for peer in needs.values.joined() { reviewNeed(of: peer) }
  }

  /// Says goodbye to every peer.
  package func stop() async {
    isRunning = false
    observers = []
    port.stop()
    let goodbyes = connections.values.map { connection in
      connection.isNeeded = false
      return Task { await connection.current?.sayGoodbye(.shutDown) }
    }
    for goodbye in goodbyes { await goodbye.value }
  }

  // MARK: Keeping links up

  /// Names all the peers that `reason` needs a link to, in place of those named before.
  package func keep(_ peers: Set<PeerID>, for reason: LinkReason) {
    let changed = peers.symmetricDifference(needs[reason] ?? [])
    needs[reason] = peers
    for peer in changed {
      reviewNeed(of: peer)
      if reason == .givenAddress { sendProfile(to: peer) }
    }
  }

  /// Dials at once if a link is missing or could be better. Nil stands for every peer.
  package func retry(_ peer: PeerID? = nil) {
    for peer in peer.map({ [$0] }) ?? Array(connections.keys) { connections[peer]?.retryNow() }
  }

  /// Links with whichever gateway answers at one of `addresses`.
  package func meet(at addresses: [SocketAddress]) async throws(Failure) -> (PeerID, Profile) {
    do {
      let (link, path) = try await dialler.race(addresses.map(Path.direct), to: nil)
      return (link.peer, try await introduce(link, along: path).profile)
    } catch {
      throw Failure(linkError: error)
    }
  }

  /// Takes a connection that a peer has opened.
  package func accept(_ pipe: AsyncDescriptor, route: Route) {
    lobby.admit(pipe) { [self] in
      let link = try await greeter.secure(pipe, as: .server, route: route)
      guard link.peer != greeter.me else { throw ConnectionClosed() }
      let hello = try await reportingRefusal(of: link) {
        try await greeter.welcome(link) { answer($0, from: link.peer) }
      }
      if hello.purpose == .control {
        try await offer(link, hello: hello, dialled: nil)
      } else if let control = connections[link.peer]?.current {
        bulk.accept(link, beside: control, hello: hello)
      }
    }
  }

  // MARK: Using links

  package func status(of peer: PeerID) -> LinkStatus? {
    guard let link = connections[peer]?.current, let profile = connections[peer]?.profile else {
      return nil
    }
    return LinkStatus(
      route: link.link.route, profile: profile, roundTrip: link.roundTrip, address: link.address)
  }

  package func route(to peer: PeerID) -> Route? { connections[peer]?.current?.link.route }

  /// Bytes that only the two ends of the present control link know.
  package func secret(sharedWith peer: PeerID, label: String) -> [UInt8]? {
    connections[peer]?.current?.link.tls.exportedSecret(label: label, count: 32)
  }

  /// Queues a frame on the control link, and tells whether there is one.
  @discardableResult
  package func send(_ frame: some Frame, to peer: PeerID) -> Bool {
    connections[peer]?.current?.send(frame) != nil
  }

  package func sendUnreliably(_ frame: UnreliableMessage, to peer: PeerID) {
    connections[peer]?.current?.sendUnreliably(frame)
  }

  package func openBulkLink(to peer: PeerID, for purpose: LinkPurpose) async throws(Failure) -> Link
  {
    guard let control = connections[peer]?.current else { throw .notLinked }
    do {
      return try await bulk.open(beside: control, with: hello(to: peer, for: purpose))
    } catch {
      throw Failure(linkError: error)
    }
  }

  /// A handler that throws ends the link.
  package func on<Wanted: Frame>(
    _: Wanted.Type, _ handler: @escaping (PeerID, Wanted) throws -> Void
  ) {
    handlers[Wanted.type] = { try handler($0, Wanted(wireBytes: $1)) }
  }

  package func onBulkLink(for purpose: LinkPurpose, _ handler: @escaping (Link) -> Void) {
    bulk.handlers[purpose] = handler
  }

  /// Observers are told in the order in which they were added.
  package func onEvent(_ observer: @escaping (PeerID, LinkEvent) -> Void) {
    observers.append(observer)
  }

  package func onChange(_ observer: @escaping (PeerID, LinkChange) -> Void) {
    onEvent { peer, event in
      if case .up = event { observer(peer, .up) }
      if case .down(let cause) = event { observer(peer, .down(cause)) }
    }
  }

  // MARK: For `PeerConnection`

  func paths(to peer: PeerID, withRelay: Bool) async -> [Path] {
    let direct = await directory?.addresses(of: peer).map(Path.direct) ?? []
    return direct + (withRelay && tunnels?.reaches(peer) == true ? [.relay] : [])
  }

  /// Greets over a link that this side has dialled, and offers it as the control link.
  @discardableResult
  func introduce(_ link: Link, along path: Path) async throws -> Hello {
    try await withTimeout(Greeter.timeLimit) { @Network [self] in
      let theirs = try await greeter.greet(link, with: hello(to: link.peer, for: .control))
      try await offer(link, hello: theirs, dialled: path)
      return theirs
    }
  }

  func connection(_ connection: PeerConnection, replaced old: ControlLink?, with new: ControlLink) {
    if let old { release(old) }
    if let tag = new.datagramTag { byDatagramTag[tag] = new }
    Log.info("Linked with \(connection.peer.short) (\(new.address.map { "\($0)" } ?? "relay"))")
    // The profile may have changed since the hello was written.
    sendProfile(to: connection.peer)
    notify(connection.peer, .up)
  }

  func connection(_ connection: PeerConnection, lost link: ControlLink, because cause: Failure) {
    release(link)
    Log.info("The link with \(connection.peer.short) is down: \(cause)")
    notify(connection.peer, .down(cause))
  }

  func forget(_ connection: PeerConnection) {
    if connections[connection.peer] === connection { connections[connection.peer] = nil }
  }

  func deliver(_ frame: RawFrame, from peer: PeerID) throws {
    try handlers[frame.type]?(peer, frame.body)
  }

  func notify(_ peer: PeerID, _ event: LinkEvent) {
    for observer in observers { observer(peer, event) }
  }

  // MARK: Admitting

  private func offer(_ link: Link, hello: Hello, dialled: Path?) async throws {
    var select: Select?
    if link.peer < greeter.me {
      do {
        select = try await link.expect(Select.self)
      } catch is ConnectionClosed {
        return  // The peer has kept another link.
      }
    }
    guard isRunning else { return }
    let control = ControlLink(link, hello: hello, dialled: dialled, port: port)
    if let select {
      connection(to: link.peer).follow(select, on: control)
    } else {
      generation += 1
      connection(to: link.peer).choose(control, generation: generation)
    }
  }

  private func answer(_ hello: Hello, from peer: PeerID) -> Result<Profile, Failure> {
    if hello.purpose != .control {
      guard needs(peer, for: .session), let control = connections[peer]?.current else {
        return .failure(.notLinked)
      }
      guard control.bulkLinkCount < BulkLinks.limitPerPeer else { return .failure(.busy) }
    } else if connections[peer] == nil {
      guard profile.isAdvertising || directory?.knows(peer) == true else {
        return .failure(.notAdvertising)
      }
      guard connections.values.count(where: { !$0.isNeeded }) < Self.strangerLimit else {
        return .failure(.busy)
      }
    }
    return .success(profile(for: peer))
  }

  private func reportingRefusal(of link: Link, _ greeting: () async throws -> Hello) async throws
    -> Hello
  {
    do {
      return try await greeting()
    } catch let refusal as Refusal {
      if route(to: link.peer) == nil { notify(link.peer, .turnedAway(refusal.cause)) }
      throw refusal
    }
  }

  private func returnCall(_ call: CallBack, from peer: PeerID) {
    guard call.purpose != .control, needs(peer, for: .session),
      let control = connections[peer]?.current
    else { return }
    var hello = hello(to: peer, for: call.purpose)
    hello.callBack = call.number
    bulk.returnCall(beside: control, with: hello)
  }

  private func connection(to peer: PeerID) -> PeerConnection {
    let connection = connections[peer] ?? PeerConnection(peer: peer, links: self)
    connections[peer] = connection
    return connection
  }

  private func needs(_ peer: PeerID, for reason: LinkReason) -> Bool {
    needs[reason]?.contains(peer) == true
  }

  private func reviewNeed(of peer: PeerID) {
    let isNeeded = isRunning && needs.values.contains { $0.contains(peer) }
    (isNeeded ? connection(to: peer) : connections[peer])?.isNeeded = isNeeded
  }

  private func release(_ link: ControlLink) {
    if let tag = link.datagramTag { byDatagramTag[tag] = nil }
    bulk.abandonCallBacks(from: link.link.peer)
  }

  private func profile(for peer: PeerID) -> Profile {
    var profile = profile
    profile.isIntroduction = needs(peer, for: .givenAddress)
    return profile
  }

  private func sendProfile(to peer: PeerID) { send(profile(for: peer), to: peer) }

  private func hello(to peer: PeerID, for purpose: LinkPurpose) -> Hello {
    greeter.hello(for: purpose, profile: profile(for: peer))
  }
}
