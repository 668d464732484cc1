import EarshotModels
import EarshotProtocol

/// A gateway's state machines, with the least shell that can drive them and a disk that can lag.
final class SimulatedPeer {
  enum Outcome: Equatable {
    case accepted(SessionID)
    case ended(Ending)
  }

  struct Delivery {
    let envelope: Envelope
    let recipient: PeerID
    var state = Message.Delivery.queued
  }

  let id: PeerID
  private(set) var sessions: SessionBook
  private(set) var invitations: InvitationBook
  private(set) var shown: [InvitationID: Negotiation] = [:]
  private(set) var outcomes: [InvitationID: Outcome] = [:]
  /// Each time that it entered a session, or took a message, against its owner's will.
  private(set) var breaches: [String] = []
  private(set) var outbox: [Delivery] = []
  private(set) var inbox: [(sender: PeerID, envelope: Envelope)] = []

  private unowned let world: World
  private let key: NumberedKey
  private let name = DisplayName(fitting: "peer")
  /// The sessions that its owner has made, offered or said yes to, for as long as that stands.
  private var consents: Set<SessionID> = []
  private var disk: SessionBook
  private var newPairs: [SessionID: Roster] = [:]
  private var windows: [PeerID: SendWindow] = [:]
  /// Those who have left a session, and whose queued messages are still taken.
  private var leaving: [SessionID: [PeerID]] = [:]

  init(number: UInt8, in world: World) {
    self.world = world
    key = NumberedKey(publicKey: [number])
    id = key.peerID(of: key.publicKey)
    sessions = SessionBook(crypto: key, random: world.randomBytes)
    invitations = InvitationBook(crypto: key, random: world.randomBytes)
    disk = sessions
  }

  func wantsLink(to peer: PeerID) -> Bool {
    !sessions.sessions(with: peer).isEmpty
      || invitations.pending.values.contains { $0.peer == peer }
      || outbox.contains { $0.recipient == peer && $0.state == .queued }
  }

  // MARK: What its owner does

  func makeGroup() -> SessionID {
    let roster = sessions.found(.group, as: name)
    consents.insert(roster.session)
    sessions.begin(roster, named: nil)
    carryOut()
    sync()
    return roster.session
  }

  @discardableResult
  func invite(_ peer: SimulatedPeer, into group: SessionID? = nil, timeout: Duration = .seconds(30))
    -> InvitationID
  {
    let roster = group.flatMap { sessions.rosters[$0] } ?? sessions.found(.pair, as: name)
    let offer = Offer(
      session: roster.session, kind: roster.kind, sponsor: roster.currentStays(of: self.id)[0].join)
    if group == nil { newPairs[roster.session] = roster }
    return invite(peer, to: offer, timeout: timeout)
  }

  func invite(_ peer: SimulatedPeer, to offer: Offer, timeout: Duration = .seconds(30))
    -> InvitationID
  {
    let id = InvitationID(bytes: world.randomBytes(16))
    consents.insert(offer.session)
    invitations.invite(peer.id, to: offer, id: id, timeout: timeout, now: world.now)
    carryOut()
    return id
  }

  func accept(_ id: InvitationID) {
    guard let negotiation = invitations.pending[id], !negotiation.isAnswered else { return }
    consents.insert(negotiation.offer.session)
    invitations.accept(id, with: sessions.apply(to: negotiation.offer, as: name), now: world.now)
    carryOut()
  }

  func end(_ id: InvitationID, as ending: Ending) {
    invitations.end(id, as: ending, now: world.now)
    carryOut()
  }

  func leave(_ session: SessionID, erasing: Bool = false) {
    if erasing { sessions.erase(session) } else { sessions.leave(session) }
    carryOut()
    sync()
  }

  func say(in session: SessionID) {
    sync()
    let envelope = Envelope(
      id: MessageID(bytes: world.randomBytes(16)), session: session, sentAt: Int64(outbox.count),
      isText: false, body: [])
    for peer in sessions.others(in: session) {
      outbox.append(Delivery(envelope: envelope, recipient: peer))
      if windows[peer]?.admit(fresh: envelope, at: Int64(outbox.count)) == true {
        world.send(ReliableMessage(envelope), from: id, to: peer)
      }
    }
  }

  // MARK: What happens to it

  func sync() { disk = sessions }

  /// Loses all but what was synced. The world has cut its links.
  func restart() {
    sessions = SessionBook(crypto: key, random: world.randomBytes)
    for roster in disk.rosters.values {
      sessions.restore(roster, isOpen: disk.open.contains(roster.session))
    }
    sessions.restore(farewells: disk.farewells)
    invitations = InvitationBook(crypto: key, random: world.randomBytes)
    (windows, leaving, consents) = ([:], [:], disk.open)
  }

  func tick() {
    invitations.tick(now: world.now)
    carryOut()
  }

  func linkUp(_ peer: PeerID, secret: [UInt8]) {
    sessions.linkUp(peer)
    carryOut()
    invitations.linkUp(peer, secret: secret, now: world.now)
    carryOut()
    windows[peer] = SendWindow()
  }

  func linkDown(_ peer: PeerID) {
    windows[peer] = nil
    sessions.linkDown(peer)
    invitations.unreachable(
      peer, cause: Failure("connection_lost", "Cut."), isFinal: false, now: world.now)
    carryOut()
  }

  /// Reads the outbox for `peer`, in pages small enough that there are several.
  func sendBacklog(to peer: PeerID) -> Bool {
    guard let window = windows[peer], window.wantsBacklog else { return false }
    let waiting = zip(Int64(1)..., outbox)
      .filter { $0 > window.cursor && $1.recipient == peer && $1.state == .queued }
      .map { (position: $0, envelope: $1.envelope) }
    let page = Array(waiting.prefix(3))
    windows[peer]?.admit(backlog: page, isAll: page.count == waiting.count)
    for message in page { world.send(ReliableMessage(message.envelope), from: id, to: peer) }
    return true
  }

  func receive(_ frame: RawFrame, from peer: PeerID) throws {
    if let update = try frame.decoded(as: RosterUpdate.self) {
      sessions.receive(
        update, from: peer, accepted: invitations.accepted(into: update.session))
    } else if let step = try frame.decoded(as: InvitationFrame.self) {
      let standing = { [sessions] (offer: Offer) -> InvitationBook.Standing in
        let isIn =
          offer.kind == .pair
          ? sessions.pair(with: peer) != nil : sessions.open.contains(offer.session)
        return isIn ? .alreadyIn : .stranger
      }
      invitations.receive(step, from: peer, standing: standing, now: world.now)
    } else if let message = try frame.decoded(as: ReliableMessage.self) {
      take(message.envelope, from: peer)
    } else if let receipt = try frame.decoded(as: Receipt.self),
      windows[peer]?.settle(receipt.message) == true,
      let index = outbox.firstIndex(where: {
        $0.envelope.id == receipt.message && $0.recipient == peer
      })
    {
      outbox[index].state = receipt.refusal == nil ? .delivered : .failed
    }
    carryOut()
  }

  private func take(_ envelope: Envelope, from peer: PeerID) {
    sync()
    let isNew = !inbox.contains { $0.envelope.id == envelope.id }
    let isAdmitted =
      sessions.isMember(peer, of: envelope.session)
      || leaving[envelope.session]?.contains(peer) == true
    if isNew, isAdmitted {
      inbox.append((peer, envelope))
      checkConsent(to: envelope.session, "took a message in")
    }
    let refusal = isNew && !isAdmitted ? Failure("refused", "No member.") : nil
    world.send(Receipt(for: envelope.id, refusal: refusal), from: id, to: peer)
  }

  private func carryOut() {
    while true {
      if let effect = sessions.effects.popFirst() {
        carryOut(effect)
      } else if let effect = invitations.effects.popFirst() {
        carryOut(effect)
      } else {
        return withdrawSpentConsent()
      }
    }
  }

  /// A yes ends with its invitation or its session, so an old one covers nothing new.
  private func withdrawSpentConsent() {
    let awaited = invitations.pending.values.filter { $0.isAnswered || $0.direction == .outgoing }
    consents = consents.filter { session in
      sessions.open.contains(session) || leaving[session]?.isEmpty == false
        || awaited.contains { $0.offer.session == session }
    }
  }

  private func checkConsent(to session: SessionID, _ deed: String) {
    if !consents.contains(session) { breaches.append("\(id.short) \(deed) \(session) unasked") }
  }

  private func carryOut(_ effect: SessionBook.Effect) {
    switch effect {
    case .send(let update, let peer):
      world.send(update, from: id, to: peer)
    case .opened(let session, _):
      checkConsent(to: session, "entered")
      let kind = sessions.rosters[session]?.kind ?? .group
      invitations.joined(session, kind: kind, peers: sessions.others(in: session))
    case .membersChanged(let session, let joined, let left):
      leaving[session, default: []] += left
      if !joined.isEmpty { invitations.joined(session, kind: .group, peers: joined) }
    case .ended(let session, let peer, _, let others):
      leaving[session] = peer == id ? [] : others
    case .grew:
      break
    }
  }

  private func carryOut(_ effect: InvitationBook.Effect) {
    switch effect {
    case .send(let frame, let peer):
      world.send(frame, from: id, to: peer)
    case .arrived(let negotiation), .gotCode(let negotiation):
      shown[negotiation.id] = negotiation
    case .crossed(let negotiation):
      accept(negotiation.id)
    case .admit(let negotiation, let admission):
      let session = negotiation.offer.session
      if !sessions.admit(
        admission, of: negotiation.peer, to: session, newPair: newPairs[session])
      {
        end(negotiation.id, as: .failed(Failure("session_ended", "Gone.")))
      }
    case .accepted(let negotiation, let session):
      outcomes[negotiation.id] = .accepted(session)
    case .ended(let negotiation, let ending):
      outcomes[negotiation.id] = .ended(ending)
    }
  }
}
