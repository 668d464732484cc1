import EarshotIO
import EarshotModels
import EarshotProtocol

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
  private static let answersAtOnce = 128

  package private(set) var status: RelayStatus

  private let identity: Identity
  private let keys: RoomKeys
  private let requests: RelayRequests
  private let tunnels = Tunnels()
  /// Nil once the client has stopped.
  private var report: (@Network (RelayEvent) -> Void)?
  private var presence: Presence?
  private var attendance: Task<Void, Never>?
  private var visit: RoomVisit?
  private var answers: [TicketID: Task<Void, Never>] = [:]

  package init(
    link: RelayLink, identity: Identity, service: ServiceType,
    report: @escaping @Network (RelayEvent) -> Void
  ) {
    self.identity = identity
    self.report = report
    keys = RoomKeys(secret: link.secret, service: service)
    requests = RelayRequests(link: link, room: keys.room)
    status = RelayStatus(link: link.text, state: .connecting, peers: 0)
  }

  package var checks: [Diagnostics.Check] {
    status.checks(of: requests.link, hasTwin: visit?.roster.hasTwin ?? false)
  }

  /// Tells the room how this gateway presents itself. The first call starts the client.
  package func present(_ presence: Presence) {
    guard report != nil else { return }
    self.presence = presence
    visit?.present(presence)
    attendance = attendance ?? Task { await attend(as: presence) }
  }

  /// Leaves the room and closes every tunnel. No event follows.
  package func stop() {
    report = nil
    visit = nil
    attendance?.cancel()
    for answer in answers.values { answer.cancel() }
    tunnels.closeAll()
  }

  /// Returns a socket whose other end `peer` gets as an event, unless the relay lies.
  package func openTunnel(to peer: PeerID) async throws(Failure) -> AsyncDescriptor {
    guard let visit else { throw status.error ?? notConnected }
    guard let slot = visit.roster.peers[peer]?.slot else {
      throw Failure(
        "relay_peer_absent",
        "The peer is not in this room of the relay. Check that it runs, with the same relay link.")
    }
    let socket: WebSocket
    do {
      socket = try await requests.call(slot, pass: visit.pass)
    } catch {
      if error.meansRoomMoved { visit.followRoom() }
      throw error
    }
    guard report != nil else { throw notConnected }
    return try tunnels.carry(socket)
  }

  private var notConnected: Failure {
    Failure("relay_not_connected", "The gateway is not connected to its relay. Wait until it is.")
  }

  private func attend(as first: Presence) async {
    var schedule = RejoinSchedule()
    while !Task.isCancelled {
      let failure: Failure
      do {
        let visit = try await RoomVisit(requests) {
          RoomRoster(slot: $0, keys: keys, identity: identity, presence: presence ?? first)
        } report: { [weak self] in
          self?.announce($0)
        }
        let start = ContinuousClock.now
        failure = await stay(for: visit)
        schedule.noteVisit(lasting: .now - start)
      } catch {
        failure = error
        if status.error?.code != error.code, report != nil { Log.warning(error.detail) }
        setStatus(.failed, error)
      }
      await pause(for: schedule.nextDelay(afterFleeting: failure.isFleeting))
    }
  }

  private func stay(for visit: RoomVisit) async -> Failure {
    guard report != nil else { return notConnected }
    Log.info("Joined the relay at \(requests.link).")
    self.visit = visit
    if let presence { visit.present(presence) }
    setStatus(.connected, nil)
    let failure = await visit.run { answer($0, during: visit) }
    if report != nil { Log.info(failure.detail) }
    self.visit = nil
    setStatus(.connecting, failure)
    announce(visit.roster.peers.keys.map(RelayEvent.vanished))
    return failure
  }

  private func answer(_ ticket: TicketID, during visit: RoomVisit) {
    guard answers[ticket] == nil, answers.count < Self.answersAtOnce,
      tunnels.count < Self.tunnelLimit
    else { return Log.debug("A call through the relay is left unanswered: too many are open.") }
    answers[ticket] = Task {
      defer { answers[ticket] = nil }
      do {
        let socket = try await requests.answer(ticket)
        report?(.tunnel(try tunnels.carry(socket)))
      } catch {
        Log.debug("Cannot answer a call through the relay: \(error)")
        if report != nil { visit.checkPlacement() }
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
    status.peers = visit?.roster.peers.count ?? 0
    // libcurl's words hold timings, and a new timing for the same cause is no news.
    if error?.code != status.error?.code { status.error = error }
    if status != earlier { report?(.statusChanged) }
  }
}
