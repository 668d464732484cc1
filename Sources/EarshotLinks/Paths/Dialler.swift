import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem

/// Races the paths to a peer. A path wins by proving the right key, and not by merely connecting.
@Network
struct Dialler {
  /// The delay between paths of one rank.
  private static let stagger = Duration.milliseconds(50)
  /// The delay between ranks. A path that works at all is through by then, and so is preferred.
  private static let headStart = Duration.milliseconds(300)
  private nonisolated static let wrongKey = "wrong_key"

  let providers: [any PathProvider]
  let handshaker: Handshaker
  let runtime: Runtime
  private let directHandshakes = DirectHandshakes()

  init(providers: [(any PathProvider)?], handshaker: Handshaker, runtime: Runtime) {
    self.providers = providers.compactMap(\.self)
    self.handshaker = handshaker
    self.runtime = runtime
  }

  /// Whether something has answered at one of the peer's addresses, and is being asked for its key.
  func isShakingHands(with peer: PeerID) -> Bool { directHandshakes.counts[peer] > 0 }

  func hasProvider(betterThan route: Route) -> Bool {
    providers.contains { $0.route.rank < route.rank }
  }

  /// The paths that rank above `route`, or all if that is nil.
  func paths(to peer: PeerID, betterThan route: Route? = nil) -> [Path] {
    providers.filter { $0.route.rank < route?.rank ?? .max }.flatMap { $0.paths(to: peer) }
  }

  /// When to try each path, counted from the start of a race.
  ///
  /// `stalled` is the route of the present link, if that has stalled. Better routes then get no
  /// head start, since they have been dialled in vain for as long as the link was up.
  static func schedule(_ paths: [Path], stalled: Route? = nil) -> [(path: Path, delay: Duration)] {
    let ranks = Set(paths.map(\.route.rank)).sorted()
    return ranks.flatMap { rank in
      let betterRanks = ranks.count { $0 < rank && $0 >= stalled?.rank ?? .min }
      return paths.filter { $0.route.rank == rank }.enumerated().map {
        (path: $1, delay: headStart * betterRanks + stagger * $0 + $1.delay)
      }
    }
  }

  /// `peer` is nil when any gateway but this one will do.
  func race(
    _ paths: [Path], to peer: PeerID?, for purpose: LinkPurpose = .control, stalled: Route? = nil
  ) async throws(Failure) -> (link: Link, path: Path) {
    guard !paths.isEmpty else { throw .noAddress }
    typealias Outcome = Result<(link: Link, path: Path), Failure>
    let outcome = await withTaskGroup(of: Outcome.self) { group -> Outcome in
      for (path, delay) in Self.schedule(paths, stalled: stalled) {
        group.addTask {
          await attempt(path, to: peer, for: purpose, after: delay).map { ($0, path) }
        }
      }
      defer { group.cancelAll() }
      var failures: [Failure] = []
      for await outcome in group {
        guard case .failure(let failure) = outcome else { return outcome }
        failures.append(failure)
      }
      if let first = failures.first, failures.allSatisfy({ $0.code == Self.wrongKey }) {
        return .failure(first)
      }
      return .failure(.unreachable(failures.map(\.detail)))
    }
    return try outcome.get()
  }

  private func attempt(
    _ path: Path, to peer: PeerID?, for purpose: LinkPurpose, after delay: Duration
  ) async -> Result<Link, Failure> {
    do {
      if delay > .zero { await runtime.sleep(for: delay) }
      // While a crowd joins, direct handshakes are slow, and tunnels beside them would slow them more.
      while !path.via.isEmpty, peer.map(isShakingHands) == true,
        await runtime.sleep(for: Self.headStart)
      {}
      try Task.checkCancellation()
      let carrier = try await path.connect(purpose)
      let counted = path.route == .direct && purpose == .control ? peer : nil
      if let counted { directHandshakes.counts[counted] += 1 }
      defer { if let counted { directHandshakes.counts[counted] -= 1 } }
      let link = try await runtime.withTimeout(Handshaker.timeLimit) { @Network in
        try await handshaker.startTLS(on: carrier, as: .client, route: path.route)
      }
      if link.peer == handshaker.me {
        return .failure(Failure(Self.wrongKey, "This gateway's own key answers at \(path.name)"))
      }
      guard link.peer == peer ?? link.peer else {
        return .failure(
          Failure(Self.wrongKey, "A gateway with another key answers at \(path.name)"))
      }
      return .success(link)
    } catch {
      let reason = (error as? SystemError)?.reason ?? (error as? Failure)?.detail ?? "\(error)"
      return .failure(Failure("unreachable", "At \(path.name): \(reason.droppingFinalPeriod)"))
    }
  }
}

/// How many TLS handshakes for a direct control link are under way with each peer.
@Network
private final class DirectHandshakes {
  var counts = Tally<PeerID>()
}

extension String {
  fileprivate var droppingFinalPeriod: Substring { hasSuffix(".") ? dropLast() : self[...] }
}
