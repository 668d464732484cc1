import EarshotDomain
import EarshotModels
import EarshotRuntime
import FoundationEssentials

/// Who may send to whom in a session. It changes nothing.
@Network
struct SessionAccess {
  let context: EngineContext
  let registry: SessionRegistry
  let peers: PeerRegistry
  let links: MemberLinkKeeper
  private var store: SessionStore { registry.store }

  /// The members that `names` stand for. Nil stands for all whom this gateway may address, without
  /// the blocked ones. If all are blocked they are returned, so that sending fails with that cause.
  func recipients(in id: SessionID, named names: [String]?) throws(Failure) -> [PeerID] {
    let others = registry.members(of: id)
    guard !others.isEmpty else {
      _ = try registry.openRecord(id.rawValue)
      throw Failure(
        "session_empty", "Nobody else is in the session. Invite a peer into it first.")
    }
    let allowed = others.filter { mayTalk(with: $0, under: store[id]?.hosting) }
    guard let names else {
      return allowed.allSatisfy(peers.isBlocked) ? allowed : allowed.filter { !peers.isBlocked($0) }
    }
    guard !names.isEmpty else {
      throw .invalid(
        "no_recipients", "\"to\" is empty. Name a member, or leave it out to reach all.")
    }
    var named: Set<PeerID> = []
    for name in Set(names) {
      named.insert(try member(named: name, among: others, of: id, advice: "Check \"to\"."))
    }
    guard named.isSubset(of: allowed) else { throw .mayAddressOnlyHost }
    return others.filter(named.contains)
  }

  func member(named name: String, among candidates: [PeerID], of id: SessionID, advice: String)
    throws(Failure) -> PeerID
  {
    guard let member = try peers.peer(named: name, among: candidates, for: store[id]?.app)
    else {
      throw .notFound(
        "unknown_member", "No other member of the session answers to \(name.quoted). \(advice)")
    }
    return member
  }

  /// Whether it is a group in which this gateway can address only the host.
  func mayAddressOnlyHost(_ id: SessionID) -> Bool {
    store[id]?.hosting.map { $0.talk == .host && $0.host != context.me } ?? false
  }

  func mayTalk(with peer: PeerID, under hosting: Hosting?) -> Bool {
    hosting?.allowsTalk(between: context.me, peer) ?? true
  }

  /// Why nothing may be sent to a member, if that is so.
  func reasonNotToSend(to recipient: PeerID) -> Failure? {
    peers.isBlocked(recipient) ? .blockedHere : nil
  }

  /// Why `sender` may not send into the session, if that is so.
  func refusal(of sender: PeerID, in id: SessionID) -> Failure? {
    let isIn =
      registry.members(of: id).contains(sender)
      || store[id] != nil && links.isDraining(sender, from: id)
    if isIn, !peers.isBlocked(sender) {
      return mayTalk(with: sender, under: store[id]?.hosting) ? nil : .mayAddressOnlyHost
    }
    return store[id]?.end == nil ? .notAdmitted : .sessionOver
  }

  /// Why a message that has arrived is not taken, if that is so.
  func refusal(of envelope: Envelope, from sender: PeerID, at date: Date) -> Failure? {
    guard envelope.id.isFrom(sender, using: context.key) else { return .idTaken }
    if let refusal = refusal(of: sender, in: envelope.session) { return refusal }
    return envelope.hasExpired(at: date) ? .expired : nil
  }

  func history(with peer: PeerID, in id: SessionID) -> HistoryAccess {
    guard store[id]?.history == .shared, !peers.isBlocked(peer) else { return HistoryAccess() }
    if registry.members(of: id).contains(peer) { return HistoryAccess(gives: true, takes: true) }
    let grace = links.graces.last { $0.peer == peer && $0.session == id }
    return HistoryAccess(
      gives: grace?.peerLeft == false && !registry.isOpen(id), takes: grace?.peerLeft == true)
  }

  /// What a peer's refusal means. One that has erased the session, or runs 0.2.0, does not say that
  /// it has left, and its departure may come later.
  func cause(of refusal: Failure, by peer: PeerID, in id: SessionID) -> Failure {
    let hasLeft = !registry.members(of: id).contains(peer) || registry.isUnconfirmed(id, by: peer)
    return refusal == .notAdmitted && hasLeft ? .sessionOver : refusal
  }

  /// Whether there can be no message or transfer with the peer. Anyone can make up such peers, so
  /// nothing that they send may reach the database or be remembered.
  func isStranger(_ peer: PeerID) -> Bool {
    guard let entry = peers.store.entries[peer] else { return true }
    return !entry.hasSharedSession && !entry.isInAnySession
      && links.sessionsInGrace(with: peer).isEmpty
  }

  /// False only if the session is unknown, or the peer has never shared any with this gateway.
  func mayHaveBeenMember(_ peer: PeerID, of id: SessionID) -> Bool {
    store[id] != nil && !isStranger(peer)
  }
}
