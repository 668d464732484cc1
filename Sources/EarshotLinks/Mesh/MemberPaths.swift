import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem

/// One end of a tunnel through members.
struct TunnelEnd: Sendable {
  let group: SessionID
  /// Opens another tunnel through the same members, from this end.
  let path: Path
  /// The link to the nearest forwarder, which a `BulkLinkMonitor` watches for as long as it is held.
  let hop: Link?
}

/// Provides tunnels through fellow members as paths.
///
/// A tunnel is a chain of TCP connections, one for each hop. Each starts as a link between two
/// neighbours, which proves who asks. After the `TunnelAnswer` it carries the two ends' bytes bare.
@Network
final class MemberPaths: PathProvider {
  /// How long a tunnel may take to open, over all its hops.
  nonisolated static let timeLimit = Duration.seconds(5)
  /// The delay between the paths to one peer. Each attempt costs other members two handshakes.
  private static let stagger = Duration.milliseconds(200)
  /// The higher ID waits this much longer, so that both ends seldom open a tunnel at once.
  private static let higherIDDelay = Duration.milliseconds(400)
  /// How many control tunnels open through one neighbour at a time. With that, all the members
  /// around one hub stay within its `PendingHandshakes`.
  private static let openingLimit = 2
  /// After this an opening no longer counts, so that a dead path holds up no other for long.
  private static let openingTurn = Duration.seconds(1)
  /// The rest of `BulkLinks.limitPerPeer` is kept for the two neighbours' own transfers and streams.
  private static let bulkLimit = 96

  let route = Route.relay

  private let mesh: Mesh
  private let bulkLinks: BulkLinks
  private let runtime: Runtime
  private let turns: Waiters<PeerID>
  private var openings = Tally<PeerID>()

  init(mesh: Mesh, bulkLinks: BulkLinks, runtime: Runtime) {
    self.mesh = mesh
    self.bulkLinks = bulkLinks
    self.runtime = runtime
    turns = Waiters(runtime)
  }

  func paths(to peer: PeerID) -> [Path] {
    mesh.paths(to: peer).enumerated().map { index, found in
      var path = path(to: peer, via: found.via, in: found.group)
      path.delay = Self.stagger * index + (mesh.me > peer ? Self.higherIDDelay : .zero)
      return path
    }
  }

  /// This gateway's end of a tunnel whose nearest hop is `hop`.
  func end(of request: TunnelRequest, on hop: Link) -> Carrier {
    let path = request.path.first == mesh.me ? request.path : request.path.reversed()
    let onward = self.path(
      to: path[path.count - 1], via: path.dropFirst().dropLast(), in: request.session)
    return Carrier(
      socket: hop.tls.socket,
      tunnel: TunnelEnd(group: request.session, path: onward, hop: request.isBulk ? hop : nil))
  }

  /// Opens the hop after this gateway, and returns once all the later ones are open too.
  func extend(_ request: TunnelRequest) async throws(Failure) -> Link {
    guard let next = request.hop(after: mesh.me) else { throw .notForwarded(by: mesh.me) }
    guard let control = mesh.hop(to: next) else { throw .noHop(from: mesh.me, to: next) }
    if request.isBulk, control.bulkLinks.count >= Self.bulkLimit {
      throw .forwardingFull(at: mesh.me)
    }
    control.probe()
    let (link, answer): (Link, TunnelAnswer)
    do {
      (link, answer) = try await runtime.withTimeout(Self.timeLimit) { @Network [bulkLinks] in
        let link = try await bulkLinks.open(beside: control, for: .tunnel)
        try await link.send(request)
        return (link, try await link.read(TunnelAnswer.self, limit: TunnelAnswer.sizeLimit))
      }
    } catch {
      Log.debug("Cannot open a tunnel through \(next.short): \(error)")
      throw .noHop(from: mesh.me, to: next)
    }
    if let refusal = answer.refusal { throw refusal }
    // The control link may have been replaced meanwhile.
    guard let present = mesh.hop(to: next) else { throw .noHop(from: mesh.me, to: next) }
    present.carry(hop: link, of: request, isSending: true)
    return link
  }

  private func path(to peer: PeerID, via: [PeerID], in group: SessionID) -> Path {
    let name = "the tunnel through \(via.map(\.short).joined(separator: ", "))"
    return Path(route: route, name: name, via: via) { [self] purpose in
      let request = TunnelRequest(
        session: group, path: [mesh.me] + via + [peer], isBulk: purpose != .control)
      let endTurn = request.isBulk ? nil : try await takeTurn(at: via[0])
      defer { endTurn?() }
      return end(of: request, on: try await extend(request))
    }
  }

  /// Waits until few enough tunnels are opening through the neighbour. Returns what ends the turn.
  private func takeTurn(at neighbour: PeerID) async throws -> @Network () -> Void {
    await turns.wait(for: neighbour, atMost: Self.openingTurn * Limits.groupMembers) {
      openings[neighbour] < Self.openingLimit
    }
    try Task.checkCancellation()
    openings[neighbour] += 1
    let expiry = OneShotTimer(runtime)
    let release: @Network () -> Void = { [self] in
      openings[neighbour] -= 1
      turns.wake(neighbour)
    }
    expiry.set(after: Self.openingTurn, release)
    return {
      if expiry.isSet { release() }
      expiry.cancel()
    }
  }
}
