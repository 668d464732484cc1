import EarshotEncoding
import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem

/// Carries out what each group's `NeighbourBook` decides, and tells which members are in reach.
@Network
final class Mesh {
  enum Event {
    /// The shortest path to the member has another length. `isFirst` if there was none before.
    case pathChanged(to: PeerID, isFirst: Bool)
    case neighbours([PeerID: [PeerID]], in: SessionID)
  }

  @Network private final class Group {
    var book: NeighbourBook
    var topology: Topology
    var neighbours: [PeerID: [PeerID]] = [:]
    var hasChanged = false
    let flushTimer: OneShotTimer

    init(_ book: NeighbourBook, runtime: Runtime) {
      self.book = book
      topology = book.topology
      flushTimer = OneShotTimer(runtime)
    }
  }

  /// Lists come in bursts, and the paths are worked out once for each.
  private static let reviewDelay = Duration.milliseconds(20)

  let me: PeerID
  private(set) var policy = MeshPolicy()

  private let configuration: LinkConfiguration
  private let runtime: Runtime
  private let report: @Network (Event) -> Void
  private let reviewTimer: OneShotTimer
  private var groups: [SessionID: Group] = [:]
  private var links: [PeerID: ControlLink] = [:]
  private var distances: [PeerID: Int] = [:]

  init(
    _ configuration: LinkConfiguration, runtime: Runtime,
    report: @escaping @Network (Event) -> Void
  ) {
    me = configuration.identity.id
    self.configuration = configuration
    self.runtime = runtime
    self.report = report
    reviewTimer = OneShotTimer(runtime)
  }

  /// The control link to a neighbour that can take a tunnel.
  func hop(to peer: PeerID) -> ControlLink? {
    guard let control = links[peer], control.link.route == .direct, control.isSound,
      control.hello.capabilities.contains(.forwarding)
    else { return nil }
    return control
  }

  /// The paths through members to `peer`, all from the one group that has the shortest path.
  func paths(to peer: PeerID) -> [(group: SessionID, via: [PeerID])] {
    var random = SystemRandomNumberGenerator()
    let byGroup = groups.map { id, group in
      group.topology.paths(to: peer, using: &random).map { (group: id, via: $0) }
    }
    return byGroup.min { $0.first?.via.count ?? .max < $1.first?.via.count ?? .max } ?? []
  }

  // MARK: Updating the books

  func apply(_ new: MeshPolicy) {
    policy = new
    groups = groups.filter { new.groups[$0.key] != nil }
    for id in new.groups.keys where groups[id] == nil {
      let run = runtime.randomBytes(4).reduce(0) { $0 << 8 | UInt32($1) }
      groups[id] = Group(
        NeighbourBook(session: id, crypto: configuration.identity, run: run), runtime: runtime)
    }
    update(Array(groups.values))
    scheduleReview()
  }

  /// To be called when the peer's control link comes, goes, stalls or recovers.
  func linkChanged(to peer: PeerID, _ control: ControlLink?) {
    let shared = groups.filter { policy.groups[$0.key]?.keys[peer] != nil }.map(\.value)
    if control !== links[peer] { for group in shared { group.book.linkReplaced(with: peer) } }
    links[peer] = control
    update(shared)
  }

  /// Returns false for a frame of another layer, and for one that cannot be decoded.
  func receive(_ frame: RawFrame, from peer: PeerID) -> Bool {
    if let list = try? frame.decoded(as: NeighbourList.self) {
      groups[list.session].map { change($0) { $0.receive(list, from: peer) } }
    } else if let summary = try? frame.decoded(as: ListSummary.self) {
      groups[summary.session].map { group in
        change(group, affectsTopology: false) { $0.receive(summary, from: peer) }
      }
    } else {
      return false
    }
    return true
  }

  private func update(_ changed: [Group]) {
    guard !changed.isEmpty else { return }
    // Whoever is at the end of a tunnel gets the lists from its own neighbours.
    let linked = links.filter {
      $1.link.tunnel == nil && $1.hello.capabilities.contains(.forwarding)
    }
    let neighbours = links.filter { $1.link.route == .direct && $1.isSound }
    for group in changed {
      change(group) {
        $0.update(policy, linked: Set(linked.keys), neighbours: Set(neighbours.keys))
      }
    }
  }

  private func change(
    _ group: Group, affectsTopology: Bool = true, _ edit: (inout NeighbourBook) -> Void
  ) {
    edit(&group.book)
    while let effect = group.book.effects.popFirst() {
      switch effect {
      case .send(let frame, let peer): links[peer]?.sendInBackground(frame)
      case .dropped(let peer): links[peer]?.probe()
      }
    }
    if !group.flushTimer.isSet, let delay = group.book.flushDelay {
      group.flushTimer.set(after: delay) { [weak self, weak group] in
        if let group { self?.change(group, affectsTopology: false) { $0.flush() } }
      }
    }
    guard affectsTopology else { return }
    group.hasChanged = true
    scheduleReview()
  }

  // MARK: Working out the paths

  private func scheduleReview() {
    guard !reviewTimer.isSet, !(groups.isEmpty && distances.isEmpty) else { return }
    reviewTimer.set(after: Self.reviewDelay) { [weak self] in self?.review() }
  }

  private func review() {
    for (id, group) in groups where group.hasChanged {
      (group.topology, group.hasChanged) = (group.book.topology, false)
      let neighbours = group.topology.neighbours(linked: Set(links.keys))
      guard neighbours != group.neighbours else { continue }
      group.neighbours = neighbours
      report(.neighbours(neighbours, in: id))
    }
    for control in links.values { checkPath(of: control) }
    let earlier = distances
    distances = groups.values.reduce([:]) {
      $0.merging($1.topology.distances, uniquingKeysWith: min)
    }
    for (peer, distance) in distances where distance > 0 && distance != earlier[peer] {
      report(.pathChanged(to: peer, isFirst: earlier[peer] == nil))
    }
  }

  /// Lists may lag behind a tunnel, so a path that they no longer show is only probed.
  private func checkPath(of control: ControlLink) {
    guard let tunnel = control.link.tunnel, let group = groups[tunnel.group] else { return }
    if let former = tunnel.path.via.first(where: { policy.groups[tunnel.group]?.keys[$0] == nil }) {
      control.close(.forwarderLeft(former))
    } else if !group.topology.hasPath(via: tunnel.path.via, to: control.link.peer) {
      control.probe()
    }
  }
}
