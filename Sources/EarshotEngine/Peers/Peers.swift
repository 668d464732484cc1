import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotStore

/// The other gateways: what discovery, the relay and links say of them, and what the owner decides.
@Network
package final class Peers: PeerDirectory {
  private let me: PeerID
  private let table: PeerTable
  private let links: Links
  private let database: Database
  private var blockObservers: [(PeerID) -> Void] = []
  private var beingLookedUp: Set<PeerID> = []
  private var inDoubt: Set<PeerID> = []

  init(me: PeerID, links: Links, database: Database, emit: @escaping (Event) -> Void)
    async throws(Problem)
  {
    self.me = me
    self.links = links
    self.database = database
    table = PeerTable(
      stored: try await database.read(PeerRecord.all), database: database, emit: emit)
    links.directory = self
    links.onEvent { [unowned self] in handle($1, of: $0) }
    keepGivenAddresses()
  }

  // MARK: For callers of the API

  package func list(_ page: PageRequest) throws(Problem) -> Page<Peer> {
    let all = table.entries.values.sorted { $0.rank < $1.rank }.compactMap { table[$0.record.id] }
    return try page.page(of: all) { table.entries[$0.id]?.isListed == true }
  }

  package func get(_ name: String) throws(Problem) -> Peer {
    let id = try PeerNaming.peer(named: name, among: Array(table.entries.values))
    guard let id, let peer = table[id] else {
      throw .notFound(
        "unknown_peer",
        name == me.rawValue
          ? "That is this gateway's own ID. Name another peer."
          : "No peer here answers to \(name.quoted). Check that it is listed among the peers, "
            + "or add it by address.")
    }
    return peer
  }

  /// Links with the gateway at `text`, and remembers the address.
  package func meet(address text: String) async throws(Problem) -> Peer {
    let trimmed = text.split(whereSeparator: \.isWhitespace)
    guard trimmed.count == 1,
      let address = HostAndPort(String(trimmed[0]), defaultPort: PeerPort.standard),
      address.port != 0
    else {
      throw .invalid(
        "invalid_address",
        "\(text.quoted) is not an address. Write it as host:port, such as 192.0.2.7:7471 "
          + "or [2001:db8::7]:7471, with the other gateway's peer port.")
    }
    let id: PeerID
    do {
      let met = try await links.meet(at: address.resolve())
      id = met.0
      table.update(id, orAddAs: met.1.name) {
        $0.record.givenAddress = address
        $0.isStored = true
      }
    } catch {
      throw .conflict(error.code, error.detail)
    }
    keepGivenAddresses()
    return try await saved(id)
  }

  package func change(_ name: String, _ change: PeerChange) async throws(Problem) -> Peer {
    let id = try get(name).id
    guard change.trusted != true || change.blocked != true else {
      throw .invalid("invalid_change", "A peer cannot be both trusted and blocked. Choose one.")
    }
    table.update(id) { entry in
      entry.isStored = true
      entry.record.isTrusted = change.trusted ?? (entry.record.isTrusted && change.blocked != true)
      entry.record.isBlocked = change.blocked ?? (entry.record.isBlocked && change.trusted != true)
    }
    if change.blocked == true { for observer in blockObservers { observer(id) } }
    return try await saved(id)
  }

  /// Drops trust, a block and a given address. Sessions go on, and history keeps the name.
  package func forget(_ name: String) async throws(Problem) {
    let id = try get(name).id
    table.update(id) { entry in
      entry.record = PeerRecord(id: id, name: entry.record.name, info: entry.record.info)
    }
    keepGivenAddresses()
    _ = try await saved(id)
  }

  // MARK: For the rest of the engine

  var isBrowsing: Bool {
    get { table.isBrowsing }
    set { table.isBrowsing = newValue }
  }

  /// Peers whose links fail, with the cause.
  var checks: [Diagnostics.Check] {
    table.entries.values.sorted { $0.rank < $1.rank }.compactMap { entry in
      entry.error.map { error in
        Diagnostics.Check(
          topic: .peers, status: .warning, code: error.code,
          summary: "There is no link with \(entry.record.name) (\(entry.record.id.short)).",
          advice: error.detail)
      }
    }.suffix(10)
  }

  func record(of id: PeerID) -> PeerRecord? { table.entries[id]?.record }
  func name(of id: PeerID) -> DisplayName { record(of: id)?.name ?? DisplayName(fitting: id.short) }
  func isTrusted(_ id: PeerID) -> Bool { record(of: id)?.isTrusted == true }
  func isBlocked(_ id: PeerID) -> Bool { record(of: id)?.isBlocked == true }

  func member(_ id: PeerID) -> Session.Member {
    let peer = table.entries[id]?.shown
    return Session.Member(
      id: id, name: name(of: id), state: peer?.state ?? .notConnected, route: peer?.route)
  }

  func peer(named name: String, among candidates: [PeerID]) throws(Problem) -> PeerID? {
    try PeerNaming.peer(named: name, among: candidates.compactMap { table.entries[$0] })
  }

  func onBlock(_ observer: @escaping (PeerID) -> Void) { blockObservers.append(observer) }

  func onChange(_ observer: @escaping (_ before: Peer?, _ after: Peer) -> Void) {
    table.observers.append(observer)
  }

  /// Takes what a source now says of a peer: nil if it has lost sight of it.
  func see(_ id: PeerID, as hint: Hint?, through source: Hint.Source) {
    // What is asked for on each dial repeats itself, and that must not cut the wait short.
    let isRepeat =
      [.member, .givenName].contains(source) && table.entries[id]?.hints[source] == hint
    guard id != me, !isRepeat else { return }
    table.update(id, orAddAs: hint.map { $0.name ?? DisplayName(fitting: id.short) }) { entry in
      entry.hints[source] = hint
      if hint?.name != nil { entry.isCutOff = false }
      if !entry.isVerified, let sighting = entry.sighting, let name = sighting.name {
        entry.record.name = name
        entry.record.info = sighting.info
      }
    }
    setDoubt(table.entries[id]?.isInDoubt == true, about: id)
    if hint != nil { links.retry(id) }
  }

  /// Remembers a member of a session. `name` is the one that it signed when it joined.
  func remember(_ id: PeerID, as name: DisplayName) {
    guard table.entries[id]?.hasSharedSession != true else { return }
    table.update(id, orAddAs: name) { entry in
      if !entry.isVerified { entry.record.name = name }
      (entry.isVerified, entry.isStored, entry.hasSharedSession) = (true, true, true)
    }
  }

  func setInSession(_ isInSession: Bool, _ id: PeerID) {
    table.update(id) { entry in
      entry.isInSession = isInSession
      if !isInSession { (entry.isCutOff, entry.error, entry.hints[.member]) = (false, nil, nil) }
    }
  }

  func setInvited(_ isInvited: Bool, _ id: PeerID) { table.update(id) { $0.isInvited = isInvited } }

  func setDeclined(_ hasDeclined: Bool, _ id: PeerID) {
    table.update(id) { entry in
      entry.record.hasDeclined = hasDeclined
      if hasDeclined { entry.isStored = true }
    }
  }

  // MARK: For links

  package func addresses(of id: PeerID) -> [SocketAddress] {
    guard let entry = table.entries[id] else { return [] }
    if let given = entry.record.givenAddress, given.literal == nil { lookUp(given, of: id) }
    let found =
      [entry.record.lastAddress, entry.record.givenAddress].compactMap { $0?.literal }
      + Hint.Source.allCases.flatMap { entry.hints[$0]?.addresses ?? [] }
    var listed: Set<SocketAddress> = []
    return found.filter { listed.insert($0).inserted }
  }

  /// Former members count, since one who was away must still be able to learn that a session ended.
  package func knows(_ id: PeerID) -> Bool {
    guard let entry = table.entries[id], !entry.record.isBlocked else { return false }
    return entry.hasSharedSession || entry.record.isTrusted
  }

  private func handle(_ event: LinkEvent, of id: PeerID) {
    let link = links.status(of: id)
    var name = link?.profile.name
    if case .turnedAway = event { name = DisplayName(fitting: id.short) }
    table.update(id, orAddAs: name) { entry in
      entry.link = link
      if let link {
        (entry.record.name, entry.record.info) = (link.profile.name, link.profile.info)
        (entry.isVerified, entry.isCutOff, entry.error) = (true, false, nil)
      }
      switch event {
      case .up:
        let address = link?.address.flatMap { HostAndPort($0.description, defaultPort: 0) }
        entry.record.lastAddress = address ?? entry.record.lastAddress
      case .down(let cause) where entry.isInSession && cause != .idle:
        (entry.isCutOff, entry.error) = (true, cause)
      case .failed(let cause, let isRefusal):
        // That it was shut down says more than that its port is closed.
        if isRefusal || entry.error != .shutDown { entry.error = cause }
      case .turnedAway(let cause) where cause != .notAdvertising:
        entry.error = cause
      default:
        break
      }
    }
    setDoubt(false, about: id)
  }

  /// Beside the dialling and not before it, so that a silent name server holds up no other path.
  private func lookUp(_ address: HostAndPort, of id: PeerID) {
    guard beingLookedUp.insert(id).inserted else { return }
    Task {
      do {
        see(id, as: Hint(addresses: try await address.resolve()), through: .givenName)
      } catch {
        Log.debug("\(error)")
      }
      beingLookedUp.remove(id)
    }
  }

  private func setDoubt(_ isInDoubt: Bool, about id: PeerID) {
    guard isInDoubt != inDoubt.contains(id) else { return }
    inDoubt.formSymmetricDifference([id])
    links.keep(inDoubt, for: .verification)
  }

  private func keepGivenAddresses() {
    let given = table.entries.filter { $0.value.record.givenAddress != nil }
    links.keep(Set(given.keys), for: .givenAddress)
  }

  /// The peer, once its record is on disk.
  private func saved(_ id: PeerID) async throws(Problem) -> Peer {
    if let entry = table.entries[id], entry.isStored { try await database.write(entry.record.save) }
    return try get(id.rawValue)
  }
}
