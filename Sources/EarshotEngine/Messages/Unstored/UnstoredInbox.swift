import EarshotDomain
import EarshotEncoding
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// Takes messages with `store: false` from peers, and announces each once and in order.
///
/// They exist only in the feed's memory. So while a reader is far behind they wait here, and the
/// missing receipts stop their sender.
@Network
package final class UnstoredInbox {
  private enum Arrival {
    case unstored(Envelope, number: Int64)
    /// The slot of a message that is being written to the database.
    case stored
  }

  /// What has come in one flow, from one process of its sender.
  private final class FlowState {
    var held = Queue<Arrival>()
    var heldBytes = 0
    var lastArrived: Int64 = 0
    var lastAnswered: Int64 = 0
    /// The latest, so that a repeat gets the same answer.
    var refusals: [(number: Int64, cause: Failure)] = []
    var receiptsDue: [Int64] = []
    var isFlushPosted = false
  }

  /// An honest sender stays below it, even with a full window on a link that was replaced.
  private static let heldLimit =
    3 * (CongestionWindow.range.upperBound + Limits.reliableMessageBytes)
  private static let receiptsDueLimit = 4 * SendWindow.countLimit

  private let context: EngineContext
  private let peers: PeerRegistry
  private let sessions: SessionRegistry
  private let driver: any PrimaryDriver
  private var states: [Flow: FlowState] = [:]
  private var congested: Set<AppName?> = []

  init(_ context: EngineContext, peers: PeerRegistry, sessions: SessionRegistry, drivers: Drivers) {
    self.context = context
    self.peers = peers
    self.sessions = sessions
    driver = drivers.primary
  }

  /// For the feed of the app, or for nil of the owner: whether a reader would soon lose events.
  package func setCongested(_ isCongested: Bool, for app: AppName?) {
    guard isCongested != congested.contains(app) else { return }
    congested.formSymmetricDifference([app])
    // Posted, since the feed calls this in the middle of taking an event or handing one out.
    if !isCongested {
      Network.post { [self] in states.keys.filter { $0.app == app }.sorted().forEach(release) }
    }
  }

  func receive(_ envelope: Envelope, number: Int64, from peer: PeerID) {
    guard sessions.access.mayHaveBeenMember(peer, of: envelope.session) else {
      return driver.acknowledge(unstored: [number], refusal: .notAdmitted, to: peer)
    }
    let flow = context.flow(with: peer, in: envelope.session)
    let state = state(of: flow)
    guard number > state.lastArrived else {
      if number <= state.lastAnswered {
        answer(
          number, refusal: state.refusals.first { $0.number == number }?.cause, in: flow, state)
      }
      return
    }
    guard state.heldBytes <= Self.heldLimit, state.receiptsDue.count <= Self.receiptsDueLimit
    else {
      return driver.disconnect(peer, because: .protocolViolation(FormatError.outrunsReceipts))
    }
    state.lastArrived = number
    state.held.append(.unstored(envelope, number: number))
    state.heldBytes += envelope.quotaBytes
    release(flow, state)
  }

  /// A sender that has restarted numbers its messages anew, and awaits no earlier receipt.
  func linkUp(to peer: PeerID) {
    for (flow, state) in states where flow.peer == peer {
      state.receiptsDue = []
      guard peers.hasRestarted(peer) else { continue }
      state.held.removeAll { if case .stored = $0 { false } else { true } }
      (state.heldBytes, state.refusals) = (0, [])
      (state.lastArrived, state.lastAnswered) = (0, 0)
    }
  }

  // MARK: For the `Inbox`, so that both kinds keep one order

  /// Call it as a message that is to be stored arrives, and `fillSlot` when its write has reported.
  func reserveSlot(in flow: Flow) { state(of: flow).held.append(.stored) }

  /// Runs `announce` after all that arrived before that message.
  func fillSlot(in flow: Flow, _ announce: () -> Void) {
    let state = state(of: flow)
    while case .unstored(let envelope, let number)? = state.held.popFirst() {
      deliver(envelope, number: number, in: flow, state)
    }
    announce()
    release(flow, state)
  }

  // MARK: Announcing and answering

  private func state(of flow: Flow) -> FlowState {
    if let state = states[flow] { return state }
    if states.count >= Inbox.maxTrackedFlows {
      states = states.filter {
        !$0.value.held.isEmpty || peers.isLinked($0.key.peer)
          || !sessions.sessions(with: $0.key.peer).isEmpty
      }
    }
    let state = FlowState()
    states[flow] = state
    return state
  }

  private func release(_ flow: Flow) { states[flow].map { release(flow, $0) } }

  private func release(_ flow: Flow, _ state: FlowState) {
    while case .unstored(let envelope, let number)? = state.held.first,
      !congested.contains(flow.app)
    {
      _ = state.held.popFirst()
      deliver(envelope, number: number, in: flow, state)
    }
    flushSoon(flow, state)
  }

  private func deliver(_ envelope: Envelope, number: Int64, in flow: Flow, _ state: FlowState) {
    state.heldBytes -= envelope.quotaBytes
    state.lastAnswered = number
    let now = context.runtime.date
    let refusal = sessions.access.refusal(of: envelope, from: flow.peer, at: now)
    if let refusal {
      if state.refusals.count == SendWindow.countLimit { state.refusals.removeFirst() }
      state.refusals.append((number, refusal))
    } else {
      let message = Message(
        envelope, from: flow.peer, mode: .reliable, isStored: false, receivedAt: now)
      context.journal.announce(.messageReceived(message), to: flow.app)
    }
    answer(number, refusal: refusal, in: flow, state)
  }

  private func answer(_ number: Int64, refusal: Failure?, in flow: Flow, _ state: FlowState) {
    guard refusal == nil else {
      return driver.acknowledge(unstored: [number], refusal: refusal, to: flow.peer)
    }
    if state.receiptsDue.count <= Self.receiptsDueLimit { state.receiptsDue.append(number) }
    flushSoon(flow, state)
  }

  /// One frame answers all that has come in one read.
  private func flushSoon(_ flow: Flow, _ state: FlowState) {
    guard !state.receiptsDue.isEmpty, !state.isFlushPosted else { return }
    state.isFlushPosted = true
    Network.post { [self] in
      state.isFlushPosted = false
      guard !congested.contains(flow.app), !state.receiptsDue.isEmpty else { return }
      driver.acknowledge(unstored: state.receiptsDue, refusal: nil, to: flow.peer)
      state.receiptsDue = []
    }
  }
}
