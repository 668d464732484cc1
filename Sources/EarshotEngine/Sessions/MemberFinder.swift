import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol

/// Lets the members of a group find each other where multicast is blocked, by asking one another.
@Network
final class MemberFinder {
  private static let membersAsked = 2

  private let sessions: Sessions
  private let peers: Peers
  private let links: Links

  init(sessions: Sessions, peers: Peers, links: Links) {
    self.sessions = sessions
    self.peers = peers
    self.links = links
    links.onEvent { [unowned self] peer, event in
      if case .failed = event { ask(about: peer) }
    }
    links.on(WhereaboutsQuery.self) { [unowned self] in answer($0, about: $1.member) }
    links.on(Whereabouts.self) { [unowned self] in learn($1, from: $0) }
  }

  private func fellows(of member: PeerID) -> Set<PeerID> {
    Set(sessions.book.sessions(with: member).flatMap(sessions.book.others))
  }

  private func ask(about member: PeerID) {
    let linked = fellows(of: member).filter { links.route(to: $0) == .direct }
    for fellow in linked.shuffled().prefix(Self.membersAsked) {
      links.send(WhereaboutsQuery(member: member), to: fellow)
    }
  }

  private func answer(_ asker: PeerID, about member: PeerID) {
    guard fellows(of: member).contains(asker), let address = links.status(of: member)?.address
    else {
      return
    }
    links.send(Whereabouts(member: member, host: address.host.bytes, port: address.port), to: asker)
  }

  private func learn(_ answer: Whereabouts, from fellow: PeerID) {
    guard fellows(of: answer.member).contains(fellow),
      let fellowHost = links.status(of: fellow)?.address?.host,
      let host = IPAddress(bytes: answer.host, scope: fellowHost.scope)
    else { return }
    // The address is as the fellow sees it: its loopback is its own host, on the same network.
    let hint = Hint(addresses: [
      SocketAddress(host.isLoopback ? fellowHost : host, port: answer.port)
    ])
    peers.see(answer.member, as: hint, through: .member)
  }
}
