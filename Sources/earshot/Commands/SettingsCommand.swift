import EarshotClient
import EarshotModels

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
  private static let forwarding = Option.taking(
    "forwarding", onOrOff, "Whether it carries traffic between fellow members of a group")
  private static let sendLimit = Option.taking(
    "send-limit", .text(placeholder: "RATE"),
    "The most to send or forward of files and streams, such as 2M or 20Mbit; off for no limit")
  private static let localsend = Option.taking(
    "localsend", onOrOff, "Whether it exchanges files and text with the LocalSend app")
  private static let localsendPin = Option.taking(
    "localsend-pin", .text(placeholder: "PIN"),
    "What LocalSend devices must give to send here; off for none")

  static let command = Command.client(
    "settings", "Show or change the gateway's settings",
    details: ["Changes are saved. The output holds the relay link's secret, and the PIN."],
    examples: [
      "earshot settings --name kitchen --advertising off", "earshot settings --localsend on",
    ],
    options: [
      name, advertising, browsing, accept, info, removeInfo, relay, forwarding, sendLimit,
      localsend, localsendPin,
    ]
  ) { cli in
    let change = try await change(asked: cli)
    let own =
      try await change == SettingsChange() ? cli.gateway.settings() : cli.gateway.change(change)
    func line(_ setting: String, _ value: String) -> (label: String, value: Line?) {
      (
        setting,
        "\(value)\(own.locked.contains(setting) ? " (fixed by an option of serve)" : "", .dim)"
      )
    }
    let bridge = own.localsend.flatMap { line("localsend", $0 ? "on" : "off").value }
    let forwards = own.forwarding.flatMap { line("forwarding", $0 ? "on" : "off").value }
    let pin = own.localsendPin.flatMap { line("localsendPin", "with the PIN \($0)").value }
    let link = own.isOfApp ? nil : line("relay", own.relay?.link ?? "off").value
    try cli.show(
      own,
      as: TextTable.keyValues([
        line("name", own.name.text), line("advertising", own.advertising ? "on" : "off"),
        line("browsing", own.browsing ? "on" : "off"), line("accept", own.accept.rawValue),
        line("info", own.info.pairs.map { "\($0)=\($1)" }.sorted().joined(separator: ", ")),
        ("relay", link), ("", own.relay?.summary),
        ("forwarding", forwards), ("send limit", own.sendLimit.map { "\($0.asSize)/s" }),
        ("localsend", bridge), ("", pin),
      ]))
  }

  private static func change(asked cli: Invocation) async throws -> SettingsChange {
    let arguments = cli.arguments
    var change = SettingsChange(
      name: try arguments.value(of: name, DisplayName.init(_:)),
      advertising: try arguments.boolean(of: advertising),
      browsing: try arguments.boolean(of: browsing),
      accept: try arguments.choice(of: accept))
    change.forwarding = try arguments.boolean(of: forwarding)
    change.sendLimit = try arguments.value(of: sendLimit) { try $0.asSendLimit() }
    change.localsend = try arguments.boolean(of: localsend)
    change.localsendPin = try arguments.value(of: localsendPin) { text -> PIN? in
      ["off", ""].contains(text) ? nil : try PIN(text)
    }
    switch arguments.text(of: relay)?.trimmed {
    case nil: break
    case "off", "": change.relay = .some(nil)
    case "-": change.relay = String(decoding: try await Input.standard.read() ?? [], as: UTF8.self)
    case let link?: change.relay = link
    }
    let added = try arguments.values(of: info) { try $0.asInfoPair }
    let removed = arguments.given(removeInfo).map(\.text.trimmed)
    if !added.isEmpty || !removed.isEmpty {
      let kept = try await cli.gateway.settings().info.pairs.filter {
        !removed.contains($0.key.trimmed)
      }
      change.info = try DiscoveryInfo(kept.merging(added) { $1 })
    }
    return change
  }
}
