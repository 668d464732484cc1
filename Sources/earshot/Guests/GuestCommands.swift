import EarshotClient

enum GuestCommands {
  static let all = [share, receive]

  private static let paths = Operand(
    name: "PATH", value: .file, summary: "A file or folder", isRepeatable: true)
  private static let expires = Option.taking(
    "expires", .text(placeholder: "TIME"), "How long the link lasts, such as 90s, 10m, 2h or 7d",
    byDefault: "1h")
  private static let yes = Option.flag("yes", letter: "y", "Let in everyone who has the link")
  private static let address = Option.taking(
    "address", .text(placeholder: "ADDRESS"), "The address of the computer to put in the QR code",
    byDefault: "the likeliest")
  private static let qr = Option.taking(
    "qr", .choice(of: GuestLinkBanner.QRMode.self),
    "Draw the QR code without colours, for a dark or light background, or not at all",
    byDefault: "auto")
  private static let options = [expires, yes, address, qr]

  private static let details = [
    "The phone needs only a browser, on the same network. Each guest gives a name, and is let in "
      + "once you have compared its six-digit code. Guests can send files and text.",
    "It runs until the link expires or Ctrl-C ends it. The link is the first line of the output.",
  ]

  private static let share = Command.client(
    "share", "Offer files and folders to a phone, by a QR code", details: details,
    examples: ["earshot share photos/ notes.pdf", "earshot share slides.pdf --yes --expires 2h"],
    operands: [paths], options: options
  ) { try await run($0, sharing: items(of: $0)) }

  private static let receive = Command.client(
    "receive", "Take files and text from a phone, by a QR code",
    details: details + ["Other gateways and LocalSend devices can send without this command."],
    examples: ["earshot receive", "earshot receive --expires 10m"], options: options
  ) { try await run($0, sharing: []) }

  private static func run(_ cli: Invocation, sharing items: [SendItem]) async throws {
    let arguments = cli.arguments
    let request = GuestLinkRequest(
      lifetime: try arguments.value(of: expires) { try $0.asLifetime() } ?? .seconds(3600),
      accept: try arguments.isSet(yes) ? .all : .ask, items: items)
    let banner = GuestLinkBanner(
      mode: try arguments.choice(of: qr) ?? .auto, address: try arguments.value(of: address) { $0 })
    // Nobody watches a link whose terminal has closed, so SIGHUP ends it too.
    try await InterruptHandler.cancelling(onHangUp: true) {
      try await GuestLinkJob.run(request, announcedBy: banner, for: cli)
    }
  }

  private static func items(of cli: Invocation) async throws -> [SendItem] {
    let words = cli.arguments.operands[paths] ?? []
    let list: SendList
    do {
      list = try SendList(words, resolver: cli.arguments.environment.paths)
    } catch let failure as Failure where failure.code == "path_not_found" && words.count > 1 {
      // Without a gateway there is no hint, and the missing path is still the error to report.
      guard (try? await cli.gateway.peers.find(words[0].text)) != nil else { throw failure }
      throw Failure(failure.code, "\(failure) To send to a peer: earshot send PEER PATH")
    }
    for entry in list.skipped { Console.errors.remark(entry.remark) }
    guard !list.items.isEmpty else { throw Failure("not_sent", "Nothing is left to share.") }
    if let stream = list.items.first(where: { $0.path == nil }) {
      throw UsageError(
        "\(stream.name.quoted) can be read only once, and a link may have many guests. "
          + "Save it to a file first.")
    }
    return list.items
  }
}
