import EarshotClient

enum PeerCommands {
  static let all = [list, add, trust, untrust, block, unblock, forget]

  static let peer = Operand(
    name: "PEER", value: .known([.peer], placeholder: "PEER"),
    summary: "A peer's name, its ID or the start of its ID")
  private static let address = Operand(
    name: "ADDRESS", summary: "HOST or HOST:PORT, with the other gateway's peer port")
  private static let fullIDs = Option.flag("full", "Show whole IDs")

  private static let list = Command.driving(
    "peers", "List the peers in sight, and those that are known", options: [fullIDs]
  ) { call in
    let isFull = try call.arguments.isSet(fullIDs)
    try call.show(
      list: await call.gateway.peers.list(), heads: ["NAME", "ID", "STATE", "ROUTE", "NOTES"],
      ifEmpty: "No peers are in sight. 'earshot doctor' may tell why."
    ) { peer in
      let notes =
        [peer.trusted ? "trusted" : nil, peer.blocked ? "blocked" : nil].compactMap(\.self)
        + peer.info.pairs.map { "\($0)=\($1)" }.sorted()
      let route = [peer.route?.rawValue, peer.rttMs.map { "\(Int(min($0, 1e9).rounded(.up))) ms" }]
      let state: Line =
        peer.state != .notConnected
        ? Line(state: peer.state) : peer.found ? "nearby" : "\("away", .dim)"
      return [
        "\(peer.name, .bold)", "\(isFull ? peer.id.rawValue : peer.id.short)", state,
        "\(route.compactMap(\.self).joined(separator: ", "))", "\(notes.joined(separator: ", "))",
      ]
    }
  }

  private static let add = Command.driving(
    "add", "Meet a peer by address, where discovery does not reach",
    examples: ["earshot add 192.0.2.7"], operands: [address]
  ) { call in
    let peer = try await call.gateway.peers.add(address: call[address])
    try call.show(peer, as: ["Met \(peer.label). Its address is remembered."])
  }

  private static let trust = Command.driving(
    "trust", "Accept a peer's invitations without asking",
    details: [
      "A peer that has never shared a session with this gateway needs its full ID, or --yes."
    ],
    operands: [peer], options: [Acquaintance.yes]
  ) { call in
    let found = try await call.gateway.peers.look(for: call[peer])
    guard try await call.isSure(of: found, named: call[peer]) else {
      throw Failure.neverMet(found, "Invite it first and compare the code")
    }
    let changed = try await call.gateway.peers.change(found.id, PeerChange(trusted: true))
    try call.show(changed, as: ["\(changed.label) is trusted."])
  }

  private static let untrust = changing(
    "untrust", "Stop trusting a peer", PeerChange(trusted: false), "is not trusted")
  private static let block = changing(
    "block", "End the pair with a peer, and decline its invitations", PeerChange(blocked: true),
    "is blocked")
  private static let unblock = changing(
    "unblock", "Stop blocking a peer", PeerChange(blocked: false), "is not blocked")

  private static let forget = Command.driving(
    "forget", "Drop a peer's trust, block and address", operands: [peer]
  ) { call in
    let found = try await call.gateway.peers.look(for: call[peer])
    try await call.gateway.peers.forget(found.id)
    let forgotten = try await call.gateway.peers.find(found.id.rawValue) ?? found
    try call.show(forgotten, as: ["\(found.label) is forgotten. Sessions with it go on."])
  }

  private static func changing(
    _ name: String, _ summary: String, _ change: PeerChange, _ result: String
  ) -> Command {
    .driving(name, summary, operands: [peer]) { call in
      let found = try await call.gateway.peers.look(for: call[peer])
      let changed = try await call.gateway.peers.change(found.id, change)
      try call.show(changed, as: ["\(changed.label) \(result)."])
    }
  }
}
