import EarshotClient

enum GatewayCommands {
  static let all = [status, doctor, open]

  private static let print = Option.flag("print", "Print the link, which holds the token, instead")

  private static let status = Command.driving(
    "status", "Show who this gateway is, and how it stands"
  ) { call in
    let gateway = call.gateway
    let own = try await gateway.settings()
    guard !call.wantsJSON else { return try call.show(own, as: []) }
    let peers = try await gateway.peers.list()
    let sessions = try await gateway.sessions.list().count { $0.state == .open }
    let invitations = try await gateway.invitations.list(state: .pending)
      .count { $0.direction == .incoming }
    let transfers = try await gateway.transfers.unsettled().count
    let facts = Table.facts([
      ("Peer ID", "\(own.id)"),
      ("Dashboard", "\(try gateway.dashboard().url)"),
      ("Downloads", "\(own.downloads)"),
      ("Visible", own.advertising ? "yes, on port \(own.port)" : "\("no", .yellow)"),
      ("Service", own.service == .standard ? nil : "\(own.service)"),
      ("Relay", own.relay?.summary),
      (
        "Peers",
        "\(peers.count(where: \.found)) in sight, \(peers.count { $0.state == .connected }) connected"
      ),
      ("Sessions", "\(sessions) open"),
      (
        "Invitations",
        invitations == 0 ? nil : "\(invitations, .yellow) to answer: 'earshot accept'"
      ),
      ("Transfers", transfers == 0 ? nil : "\(transfers) under way"),
    ])
    try Console.output.show(
      ["Earshot \(own.version) is running as \(own.name, .bold).", ""] + facts)
  }

  private static let doctor = Command.driving(
    "doctor", "Say what is wrong, and what to do about it",
    details: ["It exits 1 if a check finds an error, and 0 if there are only warnings."]
  ) { call in
    let diagnostics = try await call.gateway.diagnostics()
    let checks = diagnostics.checks.flatMap { check in
      let advice = check.advice?.wrapped(to: max(40, Console.output.columns - 24)) ?? []
      return [[Line(state: check.status), "\(check.topic.rawValue)", "\(check.summary)"]]
        + advice.map { ["", "", "\($0, .dim)"] as [Line] }
    }
    let interfaces = diagnostics.interfaces.map { interface -> [Line] in
      let addresses = interface.addresses.joined(separator: ", ")
      return ["\(interface.name)", "\(interface.multicast ? "yes" : "no")", "\(addresses)"]
    }
    let network = Table.lines(heads: ["INTERFACE", "MULTICAST", "ADDRESSES"], interfaces)
    try call.show(diagnostics, as: Table.lines(checks) + (interfaces.isEmpty ? [] : [""] + network))
    let errors = diagnostics.checks.count { $0.status == .error }
    guard errors == 0 else {
      throw Failure("unhealthy", "The checks found \(errors.counting("error")).")
    }
  }

  private static let open = Command.driving(
    "open", "Open the dashboard in a browser",
    details: ["It starts $BROWSER, or else xdg-open. With no display it prints the link."],
    options: [print]
  ) { call in
    _ = try await call.gateway.settings()
    let (url, token) = try call.gateway.dashboard()
    let link = dashboardLink(to: url, token: token)
    let environment = call.arguments.environment
    let hasDisplay = environment["DISPLAY"] ?? environment["WAYLAND_DISPLAY"] != nil
    guard try !call.arguments.isSet(print), !call.wantsJSON,
      let browser = environment["BROWSER"] ?? (hasDisplay ? "xdg-open" : nil)
    else { return try call.show(["url": link], as: ["\(link)"]) }
    // Every user can read a program's arguments, so the browser does not get the token that way.
    try launchBrowser(browser.split(separator: " ").map(String.init) + [url])
    try Console.output.show(["Opening \(url)"])
    Console.errors.remark("\("If it asks for the token, 'earshot open --print' has it.", .dim)")
  }
}
