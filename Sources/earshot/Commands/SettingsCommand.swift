import EarshotClient

enum SettingsCommand {
  private static let onOrOff = ValueKind.choice(["on", "off"])

  private static let name = Option.taking(
    "name", .text(placeholder: "NAME"), "The name that peers see")
  private static let advertising = Option.taking(
    "advertising", onOrOff, "Whether peers can find and invite this gateway")
  private static let browsing = Option.taking("browsing", onOrOff, "Whether it looks for peers")
  private static let accept = Option.taking(
    "accept", .choice(of: AcceptPolicy.self),
    "Ask about invitations from peers that are not trusted, decline them, or accept all")
  private static let info = Option.taking(
    "info", .text(placeholder: "KEY=VALUE"), "Set a pair of the discovery info", isRepeatable: true)
  private static let removeInfo = Option.taking(
    "remove-info", .text(placeholder: "KEY"), "Remove a pair of it", isRepeatable: true)
  private static let relay = Option.taking(
    "relay", .text(placeholder: "LINK"),
    "A relay link; off for none; - to read it from standard input, where ps cannot show it")

  static let command = Command.driving(
    "settings", "Show or change the gateway's settings",
    details: ["Changes are saved. The output holds the relay link, secret included."],
    examples: ["earshot settings --name kitchen --advertising off"],
    options: [name, advertising, browsing, accept, info, removeInfo, relay]
  ) { call in
    let change = try await change(asked: call)
    let own =
      try await change == SettingsChange() ? call.gateway.settings() : call.gateway.change(change)
    func line(_ setting: String, _ value: String) -> (label: String, value: Line?) {
      (
        setting,
        "\(value)\(own.locked.contains(setting) ? " (fixed by an option of serve)" : "", .dim)"
      )
    }
    try call.show(
      own,
      as: Table.facts([
        line("name", own.name.text), line("advertising", own.advertising ? "on" : "off"),
        line("browsing", own.browsing ? "on" : "off"), line("accept", own.accept.rawValue),
        line("info", own.info.pairs.map { "\($0)=\($1)" }.sorted().joined(separator: ", ")),
        line("relay", own.relay?.link ?? "off"), ("", own.relay?.summary),
      ]))
  }

  private static func change(asked call: Invocation) async throws -> SettingsChange {
    let arguments = call.arguments
    func switched(_ option: Option) throws -> Bool? {
      arguments.given(option).isEmpty ? nil : try arguments.isSet(option)
    }
    var change = SettingsChange(
      name: try arguments.value(of: name, DisplayName.init(_:)),
      advertising: try switched(advertising), browsing: try switched(browsing),
      accept: try arguments.choice(of: accept))
    switch arguments.text(of: relay) {
    case nil: break
    case "off", "": change.relay = .some(nil)
    case "-": change.relay = String(decoding: try await Input.standard.read() ?? [], as: UTF8.self)
    case let link?: change.relay = link
    }
    let added = try arguments.values(of: info) { try $0.asInfoPair }
    let removed = arguments.given(removeInfo).map(\.text)
    if !added.isEmpty || !removed.isEmpty {
      let kept = try await call.gateway.settings().info.pairs.filter { !removed.contains($0.key) }
      change.info = try DiscoveryInfo(kept.merging(added) { $1 })
    }
    return change
  }
}
