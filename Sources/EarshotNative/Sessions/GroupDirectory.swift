import EarshotEngine
import EarshotLinks
import EarshotModels
import EarshotProtocol
import EarshotRuntime

/// Tells linked peers which groups this gateway lists, and records which groups they list.
@Network
final class GroupDirectory {
  private let context: DriverContext
  private let rosters: RosterSync
  private let transport: any Transport
  /// As linked peers were last told.
  private var own = GroupList([])
  /// For each linked peer, its membership of each group that it lists. A request to join names that
  /// as its sponsor.
  private var hostJoins: [PeerID: [SessionID: JoinID]] = [:]

  init(_ context: DriverContext, rosters: RosterSync, transport: any Transport) {
    self.context = context
    self.rosters = rosters
    self.transport = transport
  }

  /// Apps' groups do not count: whoever browses for the app has a link already.
  var listsOwnersGroups: Bool { own.listings.contains { $0.app == nil } }

  func membership(of host: PeerID, in group: SessionID) -> JoinID? { hostJoins[host]?[group] }

  func refresh() {
    let advertised = context.apps.advertised
    let list = GroupList(
      rosters.book.open.sorted().compactMap { id in
        guard let roster = rosters.book.rosters[id], roster.host == context.settings.current.id,
          roster.app.map({ advertised[$0] != nil }) ?? true
        else { return nil }
        return GroupList.Listing(roster, name: context.sessions[id]?.name)
      })
    guard list != own else { return }
    own = list
    for peer in hostJoins.keys.sorted() { transport.send(own, to: peer) }
  }

  func linkUp(to peer: PeerID) {
    hostJoins[peer] = hostJoins[peer] ?? [:]
    transport.send(own, to: peer)
  }

  func linkDown(to peer: PeerID) { hostJoins[peer] = nil }

  func receive(_ list: GroupList, from peer: PeerID) {
    guard hostJoins[peer] != nil else { return }
    var groups: [AppName?: [NearbyGroup]] = [:]
    var joins: [SessionID: JoinID] = [:]
    for listing in list.listings where groups[listing.app]?.count != Limits.listedGroups {
      guard let group = listing.group(listedBy: peer, using: context.key), joins[group.id] == nil
      else { continue }
      joins[group.id] = listing.founder.join(in: group.id, using: context.key)
      groups[listing.app, default: []].append(group)
    }
    hostJoins[peer] = joins
    context.peers.setGroups(groups, of: peer)
  }
}
