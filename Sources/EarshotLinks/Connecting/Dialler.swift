import EarshotIO
import EarshotModels

/// One way to reach a peer.
enum Path: Hashable, Sendable {
  case direct(SocketAddress)
  case relay

  var route: Route { self == .relay ? .relay : .direct }

  var address: SocketAddress? {
    if case .direct(let address) = self { address } else { nil }
  }
}

/// A way to peers that cannot be reached directly.
@Network
package protocol TunnelSource: AnyObject, Sendable {
  func reaches(_ peer: PeerID) -> Bool
  func openTunnel(to peer: PeerID) async throws(Failure) -> AsyncDescriptor
}

/// Races the paths to a peer. A path wins by proving the right key, and not by merely connecting.
@Network
final class Dialler {
  private static let mostAddresses = 16
  private static let stagger = Duration.milliseconds(50)
  /// A direct path that works at all is through by then, and so is preferred.
  private static let relayDelay = Duration.milliseconds(300)
  /// Lets two lost SYNs be sent again, and still finds a repaired network soon.
  private static let connectLimit = Duration.milliseconds(3500)

  weak var tunnels: (any TunnelSource)?
  private let greeter: Greeter

  init(greeter: Greeter) { self.greeter = greeter }

  /// `peer` is nil when any gateway but this one will do.
  func race(_ paths: [Path], to peer: PeerID?) async throws(Failure) -> (link: Link, path: Path) {
    let direct = paths.filter { $0 != .relay }.prefix(Self.mostAddresses)
    var starts = direct.enumerated().map { (path: $1, delay: Self.stagger * $0) }
    if paths.contains(.relay) { starts.append((.relay, direct.isEmpty ? .zero : Self.relayDelay)) }
    guard !starts.isEmpty else { throw .noAddress }

    typealias Outcome = Result<(link: Link, path: Path), Failure>
    let outcome = await withTaskGroup(of: Outcome.self) { group -> Outcome in
      for (path, delay) in starts {
        group.addTask { await self.attempt(path, to: peer, after: delay).map { ($0, path) } }
      }
      defer { group.cancelAll() }
      var misses: [Failure] = []
      for await outcome in group {
        guard case .failure(let miss) = outcome else { return outcome }
        misses.append(miss)
      }
      if let first = misses.first, misses.allSatisfy({ $0.code == Self.wrongKey }) {
        return .failure(first)
      }
      return .failure(.unreachable(misses.map(\.detail)))
    }
    return try outcome.get()
  }

  private nonisolated static let wrongKey = "wrong_key"

  private func attempt(
    _ path: Path, to peer: PeerID?, after delay: Duration
  ) async -> Result<Link, Failure> {
    let place = path.address.map { "\($0)" } ?? "the relay"
    do {
      if delay > .zero { await pause(for: delay) }
      try Task.checkCancellation()
      let pipe = try await pipe(along: path, to: peer)
      let link = try await withTimeout(Greeter.timeLimit) { @Network in
        try await self.greeter.secure(pipe, as: .client, route: path.route)
      }
      if link.peer == greeter.me {
        return .failure(Failure(Self.wrongKey, "This gateway's own key answers at \(place)"))
      }
      guard link.peer == peer ?? link.peer else {
        return .failure(Failure(Self.wrongKey, "A gateway with another key answers at \(place)"))
      }
      return .success(link)
    } catch {
      let reason = (error as? SystemError)?.reason ?? "\(error)"
      return .failure(Failure("unreachable", "At \(place): \(reason.droppingFinalPeriod)"))
    }
  }

  private func pipe(along path: Path, to peer: PeerID?) async throws -> AsyncDescriptor {
    if let address = path.address {
      return try await withTimeout(Self.connectLimit) { @Network in
        try await AsyncDescriptor.connected(to: address)
      }
    }
    guard let tunnels, let peer else { throw Failure.noAddress }
    return try await withTimeout(Greeter.timeLimit) { @Network in
      try await tunnels.openTunnel(to: peer)
    }
  }
}

extension String {
  fileprivate var droppingFinalPeriod: Substring { hasSuffix(".") ? dropLast() : self[...] }
}
