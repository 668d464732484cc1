import EarshotClient

extension TextIdentifier {
  /// Enough of an ID to tell things apart, and to name one on the command line.
  var abbreviated: String { String(rawValue.prefix(8)) }
}

extension Peer {
  /// A name proves nothing, so the start of the ID goes with it.
  var label: Line { "\(name, .bold) (\(id.short))" }
}

extension Session {
  /// A group's name, or else who is in it.
  var title: String {
    name?.text
      ?? (members.isEmpty ? id.abbreviated : members.map(\.name.text).joined(separator: ", "))
  }
}

extension Invitation {
  /// In two groups of three digits, as the dashboard shows it.
  var spacedCode: String? { code.map { "\($0.prefix(3)) \($0.dropFirst(3))" } }
}

extension Line {
  /// A state, in the colour of how well things stand.
  init(state: some RawRepresentable<String>) {
    let style: Style? =
      switch state.rawValue {
      case "ok", "connected", "accepted", "completed", "closed": .green
      case "warning", "connecting", "pending", "queued", "paused", "waiting": .yellow
      case "error", "failed", "declined": .red
      case "ended", "expired", "cancelled": .dim
      default: nil
      }
    self = "\(state.rawValue, style)"
  }
}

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
