import EarshotIO
import EarshotModels
import EarshotProtocol

/// Makes control links in both directions, and decides who may have one.
@Network
final class Connector {
  /// Links that only the other side wants. Anyone can make one, so they are counted.
  private static let strangerLimit = 128

  let dialler: Dialler
  let bulk: BulkLinks
  var profile: Profile
  weak var directory: (any PeerDirectory)?

  private let greeter: Greeter
  private let port: PeerPort
  private let table: LinkTable
  private let lobby = Lobby()
  private let isRelayOnly: Bool
  private var generation: UInt64 = 0

  init(configuration: LinkConfiguration, port: PeerPort, profile: Profile, table: LinkTable) {
    self.port = port
    self.profile = profile
    self.table = table
    isRelayOnly = configuration.isRelayOnly
    greeter = Greeter(configuration: configuration, port: port.number)
    dialler = Dialler(greeter: greeter)
    bulk = BulkLinks(greeter: greeter, dialler: dialler)
    table.dial = { [unowned self] in try await dial($0, withRelay: $1) }
  }

  func profile(for peer: PeerID) -> Profile {
    var profile = profile
    profile.isIntroduction = table.needs(peer, for: .givenAddress)
    return profile
  }

  func hello(to peer: PeerID, for purpose: LinkPurpose) -> Hello {
    greeter.hello(for: purpose, profile: profile(for: peer))
  }

  // MARK: Outgoing

  func meet(at addresses: [SocketAddress]) async throws -> (PeerID, Profile) {
    guard !isRelayOnly else { throw Failure.relayOnly }
    let (link, path) = try await dialler.race(addresses.map(Path.direct), to: nil)
    return (link.peer, try await introduce(link, along: path).profile)
  }

  private func dial(_ peer: PeerID, withRelay: Bool) async throws {
    let direct = isRelayOnly ? [] : directory?.addresses(of: peer).map(Path.direct) ?? []
    let hasTunnel = withRelay && dialler.tunnels?.reaches(peer) == true
    let (link, path) = try await dialler.race(direct + (hasTunnel ? [.relay] : []), to: peer)
    try Task.checkCancellation()
    // From the hello on, the peer may come to rely on this link, so cancelling must not end it.
    _ = try await Task { try await introduce(link, along: path) }.value
  }

  private func introduce(_ link: Link, along path: Path) async throws -> Hello {
    try await withTimeout(Greeter.timeLimit) { @Network [self] in
      let theirs = try await greeter.greet(link, with: hello(to: link.peer, for: .control))
      try await offer(link, hello: theirs, dialled: path)
      return theirs
    }
  }

  // MARK: Incoming

  func accept(_ pipe: AsyncDescriptor, route: Route) {
    lobby.admit(pipe) { [self] in
      let link = try await greeter.secure(pipe, as: .server, route: route)
      guard link.peer != greeter.me else { throw ConnectionClosed() }
      let hello = try await welcome(link)
      if hello.purpose == .control {
        try await offer(link, hello: hello, dialled: nil)
      } else if let control = table[link.peer] {
        bulk.accept(link, beside: control, hello: hello)
      }
    }
  }

  func returnCall(_ call: CallBack, from peer: PeerID) {
    guard call.purpose != .control, table.needs(peer, for: .session), let control = table[peer]
    else {
      return
    }
    var hello = hello(to: peer, for: call.purpose)
    hello.callBack = call.number
    bulk.returnCall(beside: control, with: hello)
  }

  private func welcome(_ link: Link) async throws -> Hello {
    do {
      return try await greeter.welcome(link) { hello in
        objection(to: link.peer, wanting: hello.purpose).map(Result.failure)
          ?? .success(profile(for: link.peer))
      }
    } catch let refusal as Refusal {
      if table[link.peer] == nil { table.notify(link.peer, .turnedAway(refusal.cause)) }
      throw refusal
    }
  }

  private func objection(to peer: PeerID, wanting purpose: LinkPurpose) -> Failure? {
    guard purpose == .control else {
      guard table.needs(peer, for: .session), let control = table[peer] else { return .notLinked }
      return control.bulkLinkCount < BulkLinks.limitPerPeer ? nil : .busy
    }
    let isKnown = table.connections[peer] != nil || directory?.knows(peer) == true
    return isKnown || profile.isAdvertising ? nil : .notAdvertising
  }

  /// The oldest gives way, so that links which only idle cannot keep a newcomer from inviting.
  private func makeRoomAmongStrangers() {
    let strangers = table.connections.values.filter { !$0.isNeeded }.compactMap(\.current)
    guard strangers.count >= Self.strangerLimit else { return }
    strangers.min { $0.since < $1.since }?.close(.busy)
  }

  // MARK: Both

  /// Has the peer with the lower ID decide whether a greeted link becomes the control link.
  private func offer(_ link: Link, hello: Hello, dialled: Path?) async throws {
    var select: Select?
    if link.peer < greeter.me {
      do {
        select = try await link.expect(Select.self)
      } catch is ConnectionClosed {
        return  // The peer has kept another link.
      }
    }
    guard table.isRunning else { return }
    if table.connections[link.peer] == nil { makeRoomAmongStrangers() }
    let control = ControlLink(link, hello: hello, dialled: dialled, port: port)
    if let select {
      table.connection(to: link.peer).follow(select, on: control)
    } else {
      generation += 1
      table.connection(to: link.peer).choose(control, generation: generation)
    }
  }
}
