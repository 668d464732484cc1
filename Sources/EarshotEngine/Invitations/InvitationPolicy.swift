import EarshotIO
import EarshotModels
import EarshotProtocol
import FoundationEssentials

/// What this gateway may offer, and how it takes what others offer.
@Network
struct InvitationPolicy {
  let settings: Settings
  let peers: Peers
  let sessions: Sessions

  /// The offer for a request, with the roster that it leads into: a group's, or a new pair's.
  func offer(
    for request: NewInvitation, to peer: PeerID, beside pending: some Sequence<Negotiation>
  ) throws(Problem) -> (Offer, Roster) {
    let me = settings.current
    let group = try request.session.map(sessions.openRecord)
    let roster =
      group.flatMap { sessions.book.rosters[$0.id] } ?? sessions.book.found(.pair, as: me.name)
    guard let stay = roster.currentStays(of: me.id).first else {
      throw .conflict("session_ended", "This gateway is no longer in the group.")
    }
    var offer = Offer(session: roster.session, kind: roster.kind, sponsor: stay.join)
    offer.context = request.context
    offer.contextData = request.contextData.map(Array.init)
    guard offer.contextSize <= Limits.invitationContextBytes else {
      throw .tooLarge(
        "context_too_large",
        "The context takes \(offer.contextSize) bytes, and the limit is "
          + "\(Limits.invitationContextBytes).")
    }
    if let group {
      let invited = pending.filter { $0.offer.session == group.id }.map(\.peer)
      try Self.requireRoom(for: peer, in: roster, invited: invited)
      offer.sessionName = group.name
      offer.members = roster.members.map {
        .init(id: $0, name: $0 == me.id ? me.name : peers.name(of: $0))
      }
    }
    return (offer, roster)
  }

  /// `isInvitedBack`: an invitation from this gateway to `peer` is pending.
  func standing(of peer: PeerID, offering offer: Offer, isInvitedBack: Bool)
    -> InvitationBook.Standing
  {
    let book = sessions.book
    if peers.isBlocked(peer) { return .refused(.declined) }
    if offer.kind == .pair ? book.pair(with: peer) != nil : book.open.contains(offer.session) {
      return .alreadyIn
    }
    let isKnown = peers.isTrusted(peer) || isInvitedBack || !book.sessions(with: peer).isEmpty
    if !settings.current.advertising, !isKnown { return .refused(.failed(.notAdvertising)) }
    if acceptsUnasked(peer) { return .welcome }
    let isCrossing = isInvitedBack && offer.kind == .pair
    return settings.current.accept == .trusted && !isCrossing ? .refused(.declined) : .stranger
  }

  func acceptsUnasked(_ peer: PeerID) -> Bool {
    settings.current.accept == .all || peers.isTrusted(peer)
  }

  private static func requireRoom(for peer: PeerID, in roster: Roster, invited: [PeerID])
    throws(Problem)
  {
    guard roster.kind == .group else {
      throw .conflict("not_a_group", "A pair never grows. Make a group, and invite into that.")
    }
    guard !roster.members.contains(peer) else {
      throw .conflict("already_member", "That peer is in the group already.")
    }
    guard Set(roster.members + invited + [peer]).count <= Limits.groupMembers else {
      throw .conflict(
        "group_full", "A group holds \(Limits.groupMembers) members, counting pending invitations.")
    }
    guard roster.hasRoomForAdmission else {
      throw .conflict("group_full", "The group has been joined too many times. Make a new one.")
    }
  }
}
