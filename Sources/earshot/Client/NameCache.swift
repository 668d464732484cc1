import EarshotClient
import EarshotModels

/// Caches peers' names, so that the gateway is asked once for each.
struct NameCache: Sendable {
  private static let capacity = 10_000

  /// Nil if the gateway could not be asked.
  private(set) var ownID: PeerID?
  private let gateway: GatewayClient
  private var known: [PeerID: DisplayName] = [:]

  init(_ gateway: GatewayClient, of ids: some Sequence<PeerID> = []) async throws {
    self.gateway = gateway
    let own = try await gateway.settings()
    ownID = own.id
    known[own.id] = own.name
    try await load(ids)
  }

  init(empty gateway: GatewayClient) { self.gateway = gateway }

  /// The name, with the start of the ID if another peer here has the same one.
  subscript(id: PeerID) -> String {
    guard let name = known[id]?.text else { return id.short }
    let isShared = known.contains {
      $0.key != id && $0.value.text.lowercased() == name.lowercased()
    }
    return isShared ? "\(name) (\(id.short))" : name
  }

  mutating func note(_ name: DisplayName, of id: PeerID) {
    if known.count >= Self.capacity { known = [:] }
    known[id] = name
  }

  /// A copy that also knows these peers. One that the gateway cannot be asked about is shown by its
  /// short ID.
  func including(_ ids: some Sequence<PeerID>) async -> NameCache {
    var copy = self
    try? await copy.load(ids)
    return copy
  }

  private mutating func load(_ ids: some Sequence<PeerID>) async throws {
    for id in Set(ids) where known[id] == nil {
      if let peer = try await gateway.peers.find(id.rawValue) { note(peer.name, of: id) }
    }
  }
}
