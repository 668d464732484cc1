import EarshotCrypto
import EarshotDomain
import EarshotEngine
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// The guests of all live links, from their asking until they are dismissed.
@Network
final class GuestRegistry {
  /// Of one link, waiting or let in.
  private static let guestLimit = 200
  /// Of one link. One address may stand for a whole class behind a router.
  private static let pendingLimit = 64
  /// Of one link: how many declined, expired or ended guests are kept, so that their pages can say so.
  private static let closedLimit = 200

  private let context: DriverContext
  private let pairs: DevicePairs
  private var guests: [PeerID: Guest] = [:]

  init(_ context: DriverContext, pairs: DevicePairs) {
    self.context = context
    self.pairs = pairs
  }

  subscript(id: PeerID) -> Guest? { guests[id] }

  func guest(holding token: Secret, of link: LiveLink) -> Guest? {
    guests[Self.id(of: token)].flatMap { $0.link == link.shown.id ? $0 : nil }
  }

  func hasGuest(at address: IPAddress?) -> Bool { guests.values.contains { $0.address == address } }

  /// Asks the owner about a new guest, and returns the token by which it is known from now on.
  func join(_ link: LiveLink, as name: DisplayName, from address: IPAddress?) throws(Failure)
    -> Secret
  {
    try makeRoom(in: link.shown.id, for: address)
    let token = Secret(from: context.runtime)
    let id = Self.id(of: token)
    var invitation = pairs.invitation(from: id)
    (invitation.guestLink, invitation.code) = (link.shown.id, randomCode())
    let guest = Guest(invitation, name: name, address: address, link: link.shown, context: context)
    guests[id] = guest
    guest.markPresent()
    pairs.ask(invitation) { [self] in conclude(guest, $0, sharing: link.shared) }
    if link.shown.accept == .all { pairs.accept(invitation.id) }
    return token
  }

  func leave(_ guest: Guest) {
    pairs.end(guest.invitation, as: .cancelled)
    if let pair = guest.pair { pairs.end(pair, by: guest.id) }
    guest.close(as: .ended)
  }

  func dismissAll(of link: GuestLinkID) {
    for guest in guests.values where guest.link == link {
      guest.close(as: .ended)
      pairs.end(guest.invitation, as: .expired)
      if let pair = guest.pair { pairs.end(pair, because: .linkEnded) }
      guests[guest.id] = nil
    }
  }

  private func conclude(_ guest: Guest, _ answer: DevicePairs.Answer, sharing shared: SharedPaths) {
    switch answer {
    case .ended(let ending):
      guest.close(as: ending == .declined() ? .declined : ending == .expired ? .expired : .ended)
    case .accepted(let pair, _):
      guest.admit(into: pair)
      context.runtime.spawn {
        for path in shared.paths where guest.state == .accepted {
          do throws(Failure) {
            try await shared.send(path, pair)
          } catch {
            Log.warning("Cannot send \(path) to a guest: \(error)")
            guest.timeline.addNotice(about: path.lastName?.text ?? "", code: error.code)
          }
        }
      }
    }
  }

  private func makeRoom(in link: GuestLinkID, for address: IPAddress?) throws(Failure) {
    let known = guests.values.filter { $0.link == link }
    // A browser can always make itself a new guest, so a block holds for its address.
    guard !known.contains(where: { $0.address == address && context.peers.isBlocked($0.id) }) else {
      throw .forbidden("declined", "The owner of the computer has declined.")
    }
    guard known.count(where: { $0.state == .pending }) < Self.pendingLimit,
      known.count(where: \.state.isOpen) < Self.guestLimit
    else {
      throw .tooMany("too_many_guests", "Too many are using this link. Try again in a moment.")
    }
    let closed = known.filter { !$0.state.isOpen && !context.peers.isBlocked($0.id) }
    if closed.count >= Self.closedLimit, let any = closed.first { guests[any.id] = nil }
  }

  private func randomCode() -> String {
    let number = context.runtime.randomBytes(7).reduce(0) { $0 << 8 | Int($1) }
    return String("\(1_000_000 + number % 1_000_000)".dropFirst())
  }

  /// The label keeps it apart from the digest of any key.
  private static func id(of token: Secret) -> PeerID {
    PeerID(keyDigest: SHA256.digest(Array("earshot guest \(token.text)".utf8)))
  }
}
