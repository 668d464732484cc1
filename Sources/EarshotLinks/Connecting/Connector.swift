import EarshotDomain
import EarshotModels
import EarshotRuntime

/// Makes outgoing control links.
@Network
struct Connector {
  let dialler: Dialler
  let handshaker: Handshaker
  let runtime: Runtime

  /// Races the paths once. Returns nil if the peer keeps another link, or if the TLS handshake
  /// takes longer than `limit`. `stalled` is as in `Dialler.schedule`.
  func connect(
    to peer: PeerID, along paths: [Path], stalled: Route? = nil, ifWithin limit: Duration? = nil
  ) async throws -> NewControlLink? {
    let (link, path) = try await dialler.race(paths, to: peer, stalled: stalled)
    try Task.checkCancellation()
    if let limit, link.handshakeTime > limit { return nil }
    // From the hello on, the peer may come to rely on this link, so cancelling must not end it.
    return try await runtime.spawnThrowing { try await handshake(on: link, along: path).new }.value
  }

  /// Connects to whichever gateway answers on one of the paths.
  func connect(along paths: [Path]) async throws -> (PeerID, Profile, NewControlLink?) {
    let (link, path) = try await dialler.race(paths, to: nil)
    let (profile, new) = try await handshake(on: link, along: path)
    return (link.peer, profile, new)
  }

  private func handshake(on link: Link, along path: Path) async throws
    -> (profile: Profile, new: NewControlLink?)
  {
    try await runtime.withTimeout(Handshaker.timeLimit) { @Network in
      let hello = try await handshaker.initiate(on: link, for: .control)
      return (hello.profile, try await handshaker.finish(link, hello: hello, dialledPath: path))
    }
  }
}
