import EarshotClient
import EarshotModels

enum PeerCommands {
  static let all = [list, add, trust, untrust, block, unblock, forget]

  static let peer = Operand(
    name: "PEER", value: .known([.peer], placeholder: "PEER"),
    summary: "A peer's name, its ID or the start of its ID")
  private static let address = Operand(
    name: "ADDRESS", summary: "HOST or HOST:PORT, with the other gateway's peer port")
  private static let fullIDs = Option.flag("full", "Show whole IDs")

  private static let list = Command.client(
    "peers", "List the peers in sight, and those that are known", options: [fullIDs]
  ) { cli in
    let isFull = try cli.arguments.isSet(fullIDs)
    let peers = try await cli.gateway.browsePeers()
    let isApp = cli.gateway.actsAsApp
    let names = try await NameCache(cli.gateway, of: peers.flatMap(\.via))
    try cli.show(
      list: peers, headers: ["NAME", "ID", "STATE", "ROUTE", "NOTES"],
      ifEmpty: isApp
        ? "No peer in sight runs this app."
        : "No peers are in sight. 'earshot doctor' may tell why."
    ) { peer in
      let block = peer.blockedThrough.map { "blocked through \($0.short)" } ?? "blocked"
      let apps = (peer.apps ?? []).map(\.text).joined(separator: " and ")
      let groups = peer.groups.map(\.title.quoted).listed(atMost: 3)
      let notes =
        [
          peer.deviceKind, peer.encrypted ? nil : "not encrypted", peer.trusted ? "trusted" : nil,
          peer.blocked ? block : nil, apps.isEmpty ? nil : "runs \(apps)",
          groups.isEmpty ? nil : "hosts \(groups)",
        ].compactMap(\.self) + peer.info.pairs.map { "\($0)=\($1)" }.sorted()
      let route = [
        routeName(peer.route, via: peer.via, naming: names),
        peer.rttMs.map { "\(Int(min($0, 1e9).rounded(.up))) ms" },
      ]
      let state: Line =
        peer.state != .notConnected
        ? Line(state: peer.state) : peer.found ? "nearby" : "\("away", .dim)"
      return [
        "\(peer.name, .bold)", "\(isFull ? peer.id.rawValue : peer.id.short)", state,
        "\(route.compactMap(\.self).joined(separator: ", "))", "\(notes.joined(separator: ", "))",
      ]
    }
    if peers.contains(where: { !$0.groups.isEmpty }) {
      cli.suggest([NextStep("groups", "list the groups that can be joined")])
    }
    guard peers.isEmpty, !isApp, !cli.wantsJSON else { return }
    Console.errors.remark(
      "For a phone: 'earshot receive', 'earshot share PATH', or 'earshot settings --localsend on'.")
  }

  private static let add = Command.client(
    "add", "Meet a peer by address, where discovery does not reach",
    examples: ["earshot add 192.0.2.7"], operands: [address]
  ) { cli in
    let peer = try await cli.gateway.peers.add(address: cli[address])
    try cli.show(peer, as: ["Met \(peer.label). Its address is remembered."])
  }

  private static let trust = Command.client(
    "trust", "Accept a peer's invitations without asking",
    details: [
      "A peer that has never shared a session with this gateway needs its full ID, or --yes."
    ],
    operands: [peer], options: [FirstContact.yes]
  ) { cli in
    let found = try await cli.gateway.resolvePeer(cli[peer])
    guard try await cli.isVerified(found, named: cli[peer]) else {
      throw Failure.neverMet(found, "Invite it first and compare the code")
    }
    let changed = try await cli.gateway.peers.change(found.id, PeerChange(trusted: true))
    try cli.show(changed, as: ["\(changed.label) is trusted."])
  }

  private static let untrust = changing(
    "untrust", "Stop trusting a peer", PeerChange(trusted: false), "is not trusted")
  private static let block = changing(
    "block", "End the pair with a peer, and decline its invitations", PeerChange(blocked: true),
    "is blocked")
  private static let unblock = changing(
    "unblock", "Stop blocking a peer", PeerChange(blocked: false), "is not blocked")

  private static let forget = Command.client(
    "forget", "Drop a peer's trust, block and address",
    details: [
      "If it is away, its name then means any other key of that name, as after a reinstall."
    ],
    examples: ["earshot forget k3v7x2ab"], operands: [peer]
  ) { cli in
    let found = try await cli.gateway.resolvePeer(cli[peer])
    try await cli.gateway.peers.forget(found.id)
    let forgotten = try await cli.gateway.peers.find(found.id.rawValue) ?? found
    try cli.show(forgotten, as: ["\(found.label) is forgotten. Sessions with it go on."])
  }

  private static func changing(
    _ name: String, _ summary: String, _ change: PeerChange, _ result: String
  ) -> Command {
    .client(name, summary, operands: [peer]) { cli in
      let found = try await cli.gateway.resolvePeer(cli[peer])
      let changed = try await cli.gateway.peers.change(found.id, change)
      try cli.show(changed, as: ["\(changed.label) \(result)."])
    }
  }
}
