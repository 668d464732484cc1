import EarshotCrypto
import EarshotDomain
import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem
import EarshotWebSocket

package enum RelayEvent: Sendable {
  case statusChanged
  /// A peer is new in the room, has changed its presence, or has connected again.
  case appeared(PeerID, Presence)
  case vanished(PeerID)
  /// Someone in the room opened a tunnel to this gateway. Only TLS over it tells who.
  case tunnel(AsyncDescriptor)
}

/// Keeps a gateway in its room on a relay, and opens tunnels to the peers that it meets there.
@Network
package final class RelayClient {
  private static let tunnelLimit = 1024
  private static let concurrentAnswerLimit = 128

  package private(set) var status: RelayStatus

  private let identity: Identity
  private let keys: RoomKeys
  private let requests: RelayRequests
  private let tunnels: RelayTunnels
  private let runtime: Runtime
  /// Nil once the client has stopped.
  private var report: (@Network (RelayEvent) -> Void)?
  private var presence: Presence?
  private var connectLoop: Task<Void, Never>?
  private var connection: RoomConnection?
  private var answers: [TicketID: Task<Void, Never>] = [:]

  package init(
    url: RelayURL, identity: Identity, service: ServiceType, runtime: Runtime,
    report: @escaping @Network (RelayEvent) -> Void
  ) {
    self.identity = identity
    self.runtime = runtime
    self.report = report
    tunnels = RelayTunnels(runtime)
    keys = RoomKeys(secret: url.secret, service: service)
    requests = RelayRequests(url: url, room: keys.room, runtime: runtime)
    status = RelayStatus(link: url.text, state: .connecting, peers: 0)
  }

  package var checks: [Diagnostics.Check] {
    status.checks(of: requests.url, hasDuplicateKey: connection?.tracker.hasDuplicateKey ?? false)
  }

  /// Publishes this gateway's presence to the room. The first call starts the client.
  package func present(_ presence: Presence) {
    guard report != nil else { return }
    self.presence = presence
    connection?.present(presence)
    connectLoop = connectLoop ?? runtime.spawn { await self.reconnectUntilStopped(as: presence) }
  }

  /// Leaves the room, and returns once the tunnels have flushed and closed, or after 2 s.
  package func stop() async { await beginStopping().value }

  /// Like `stop`, for a caller that cannot wait. No event follows this call.
  @discardableResult package func beginStopping() -> Task<Void, Never> {
    report = nil
    connection = nil
    connectLoop?.cancel()
    for answer in answers.values { answer.cancel() }
    return runtime.spawn { [tunnels] in await tunnels.closeAll() }
  }

  /// Returns a socket whose other end `peer` gets as a `.tunnel` event. The relay could connect it
  /// to someone else, so the caller must authenticate the peer.
  package func openTunnel(to peer: PeerID) async throws(Failure) -> AsyncDescriptor {
    guard let connection else { throw status.error ?? notConnected }
    guard let slot = connection.tracker.peers[peer]?.slot else {
      throw Failure(
        "relay_peer_absent",
        "The peer is not in this room of the relay. Check that it runs, with the same relay link.")
    }
    let socket: WebSocket
    do {
      socket = try await requests.call(slot, pass: connection.pass)
    } catch {
      if error.meansRoomMoved { connection.followRoom() }
      throw error
    }
    guard report != nil else { throw notConnected }
    return try tunnels.bridge(socket)
  }

  private var notConnected: Failure {
    Failure("relay_not_connected", "The gateway is not connected to its relay. Wait until it is.")
  }

  private func reconnectUntilStopped(as first: Presence) async {
    var backoff = ReconnectBackoff()
    while !Task.isCancelled {
      let failure: Failure
      do {
        let connection = try await RoomConnection(requests) {
          PresenceTracker(slot: $0, keys: keys, identity: identity, presence: presence ?? first)
        } report: { [weak self] in
          self?.announce($0)
        }
        let start = runtime.now
        failure = await serve(connection)
        // A connection that ends as soon as it is made counts as one more failure.
        if runtime.now - start > .seconds(1) {
          backoff = ReconnectBackoff()
          // The relay to which the room has moved has just answered, so there is no need to wait.
          if connection.hasMoved { continue }
        }
      } catch {
        failure = error
        if status.error?.code != error.code, report != nil { Log.warning(error.detail) }
        setStatus(.failed, error)
      }
      await runtime.sleep(for: backoff.next(isTransient: failure.isTransient))
    }
  }

  private func serve(_ connection: RoomConnection) async -> Failure {
    guard report != nil else { return notConnected }
    Log.info("Joined the relay at \(requests.url).")
    self.connection = connection
    if let presence { connection.present(presence) }
    setStatus(.connected, nil)
    let failure = await connection.run { answer($0, on: connection) }
    if report != nil { Log.info(failure.detail) }
    self.connection = nil
    setStatus(.connecting, failure)
    announce(connection.tracker.peers.keys.map(RelayEvent.vanished))
    return failure
  }

  private func answer(_ ticket: TicketID, on connection: RoomConnection) {
    guard answers[ticket] == nil, answers.count < Self.concurrentAnswerLimit,
      tunnels.count < Self.tunnelLimit
    else { return Log.debug("A call through the relay is left unanswered: too many are open.") }
    answers[ticket] = runtime.spawn { [self] in
      defer { answers[ticket] = nil }
      do {
        let socket = try await requests.answer(ticket)
        report?(.tunnel(try tunnels.bridge(socket)))
      } catch {
        Log.debug("Cannot answer a call through the relay: \(error)")
        if report != nil { connection.checkIfMoved() }
      }
    }
  }

  private func announce(_ changes: [RelayEvent]) {
    setStatus(status.state, status.error)
    for change in changes { report?(change) }
  }

  private func setStatus(_ state: RelayStatus.State, _ error: Failure?) {
    let earlier = status
    status.state = state
    status.peers = connection?.tracker.peers.count ?? 0
    // libcurl's messages include timings, so only a new code counts as a change.
    if error?.code != status.error?.code { status.error = error }
    if status != earlier { report?(.statusChanged) }
  }
}
