import EarshotClient
import EarshotQR

/// What is printed for a new guest link: its QR code, its URLs and its terms.
struct GuestLinkBanner: Sendable {
  enum QRMode: String, CaseIterable {
    case auto, dark, light, off
  }

  let mode: QRMode
  /// The host whose URL goes into the QR code; nil for the link's first.
  let address: String?

  /// The URL alone goes to standard output, for scripts.
  func show(_ link: GuestLink, for cli: Invocation) throws {
    let url = try url(of: link)
    guard !cli.wantsJSON else {
      return try Console.output.write(json: EventLine(name: "link", subject: link))
    }
    let console = Console.errors
    // These come first, so that on a small terminal they scroll away instead of the QR code.
    let others = link.urls.filter { $0 != url }
    if !others.isEmpty {
      console.remark("\("The same link at other addresses, for --address:", .dim)")
      for other in others { console.remark("  \(other, .dim)") }
    }
    let notes = notes(on: link, at: url)
    let rows = (notes + ["\(url)"]).reduce(1) { $0 + ($1.width - 1) / console.columns + 1 }
    drawCode(of: url, leaving: rows)
    try Console.output.show(["\(url, .bold)"])
    for note in notes { console.remark(note) }
  }

  private func url(of link: GuestLink) throws -> String {
    guard let address else { return link.url }
    let wanted = address.lowercased().filter { !"[]".contains($0) }
    if let url = link.urls.first(where: { Self.host(of: $0) == wanted }) { return url }
    let hosts = link.urls.map(Self.host).joined(separator: ", ")
    throw UsageError("--address: Give one of \(hosts), not \(address.quoted).")
  }

  private func notes(on link: GuestLink, at url: String) -> [Line] {
    let step = mode == .off ? "Open the link" : "Scan the code"
    var notes: [Line] = [
      "\(step) with a phone. It works until \(link.expiresAt.asClockTime), or until Ctrl-C."
    ]
    if !link.encrypted {
      notes.append("\("Not encrypted", .yellow): others on this network can read what is sent.")
    }
    if link.accept == .all { notes.append("Everyone who has the link is let in.") }
    if ["127.0.0.1", "::1", "localhost"].contains(Self.host(of: url)) {
      notes.append("\("No network", .yellow): only a browser on this computer can open the link.")
    }
    return notes
  }

  /// `rows` is how many lines must stay visible below the drawing.
  private func drawCode(of url: String, leaving rows: Int) {
    let console = Console.errors
    guard mode != .off, let code = QRCode(url) else { return }
    let style: QRDrawing.Style =
      mode == .light ? .onLight : mode == .auto && console.hasColour ? .coloured : .onDark
    let drawing = QRDrawing(
      code, style: style, rows: console.rows.map { $0 - rows } ?? 100, columns: console.columns)
    guard drawing.width <= console.columns else {
      return console.remark("The QR code needs a terminal of \(drawing.width) columns.")
    }
    if mode == .auto, style == .onDark {
      console.remark("On a light background, add --qr light.")
    }
    console.print(String(drawing.text.dropLast()))
  }

  /// In lower case, and without the brackets of an IPv6 address.
  private static func host(of url: String) -> String {
    let authority = url.lowercased().split(separator: "/").dropFirst().first ?? ""
    return String(
      authority.hasPrefix("[")
        ? authority.dropFirst().prefix { $0 != "]" } : authority.prefix { $0 != ":" })
  }
}
