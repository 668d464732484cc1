import EarshotEngine
import EarshotFiles
import EarshotGuests
import EarshotHTTP
import EarshotModels
import EarshotQR
import EarshotRuntime

struct GuestLinkResource {
  let gateway: Gateway
  let options: APIOptions

  var endpoints: [Endpoint] {
    [
      Endpoint(.post, "/guest-links", create),
      Endpoint(.get, "/guest-links") { try .json($0.query.page().page(of: links.all)) },
      Endpoint(.get, "/guest-links/{id}") { try .json(links.get($0.parameter("id"))) },
      Endpoint(.delete, "/guest-links/{id}") {
        try await links.delete($0.parameter("id"))
        return .noContent
      },
      Endpoint(.get, "/guest-links/{id}/qr.svg", qrCode),
    ]
  }

  @Network private var links: GuestLinks {
    get throws {
      guard let driver = gateway.driver(GuestDriver.self) else {
        throw Problem.conflict("not_supported", "This gateway takes no guests.")
      }
      return driver.links
    }
  }

  @Network private func create(_ request: Request) async throws -> Response {
    let wanted = try await request.json(ifEmpty: NewGuestLink())
    let paths =
      (wanted.paths ?? []).map { FilePath($0) }
      + (wanted.pathsData ?? []).map { FilePath(bytes: $0) }
    guard paths.count <= Limits.guestLinkPaths else {
      throw Problem.invalid(
        "too_many_paths",
        "A link takes up to \(Limits.guestLinkPaths) paths. Share the folder that holds them.")
    }
    let (sender, access) = (gateway.transfers.sender, options.pathAccess(of: request))
    for path in paths { try await sender.checkSendable(path, access: access) }
    let shared = SharedPaths(paths) { path, pair throws(Failure) in
      _ = try await sender.send(
        path: path, access: access, to: .init(session: pair.rawValue, recipients: nil, key: nil))
    }
    let link = try await links.create(
      expiresIn: wanted.expiresIn, accept: wanted.accept ?? .ask, sharing: shared)
    return try .created(link, in: "/guest-links")
  }

  @Network private func qrCode(_ request: Request) throws -> Response {
    let link = try links.get(request.parameter("id"))
    let url = try request.query.value("url", expected: "0 to \(link.urls.count - 1)") { text in
      Int(text).flatMap { link.urls.indices.contains($0) ? link.urls[$0] : nil }
    }
    guard let code = QRCode(url ?? link.url) else {
      throw Problem.internalError("internal_error", "The link is too long for a QR code.")
    }
    return .text(code.svg, type: "image/svg+xml")
  }
}
