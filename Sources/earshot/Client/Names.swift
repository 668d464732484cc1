import EarshotClient

/// What peers are called. It asks the gateway about each one once.
struct Names: Sendable {
  private static let capacity = 10_000

  private let gateway: GatewayClient
  private var known: [PeerID: DisplayName] = [:]

  init(_ gateway: GatewayClient, of ids: some Sequence<PeerID> = []) async throws {
    self.gateway = gateway
    let own = try await gateway.settings()
    known[own.id] = own.name
    try await learn(ids)
  }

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

  mutating func learn(_ ids: some Sequence<PeerID>) async throws {
    for id in Set(ids) where known[id] == nil {
      if let peer = try await gateway.peers.find(id.rawValue) { note(peer.name, of: id) }
    }
  }
}
