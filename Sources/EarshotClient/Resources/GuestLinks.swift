import FoundationEssentials

extension GatewayClient {
  /// Secret addresses at which a phone's browser can exchange files and text with the gateway.
  ///
  /// Whoever opens a link sends an `Invitation` whose `guestLink` names it. A link lasts until it
  /// expires or is deleted, or the gateway stops. No event tells of that. A 0.2.0 gateway refuses
  /// these calls with `unknown_route`.
  public struct GuestLinks: Sendable {
    let api: APITransport

    /// Makes a link. `paths` and `pathsData` name files and folders on the gateway's disk, as for
    /// `Transfers.send`, and go to each guest who is let in.
    public func create(
      expiresIn lifetime: Duration = .seconds(3600), accept: GuestLink.Accept = .ask,
      paths: [String] = [], pathsData: [Data] = []
    ) async throws -> GuestLink {
      let wanted = NewGuestLink(
        expiresIn: lifetime / .seconds(1), accept: accept, paths: paths.isEmpty ? nil : paths,
        pathsData: pathsData.isEmpty ? nil : pathsData)
      return try await api.response(to: .post("guest-links").with(json: wanted))
    }

    public func list() async throws -> [GuestLink] { try await api.all(.get("guest-links")) }

    public func get(_ id: GuestLinkID) async throws -> GuestLink {
      try await api.response(to: .get("guest-links", id))
    }

    /// Ends the link, its guests' pairs and their unfinished transfers.
    public func delete(_ id: GuestLinkID) async throws {
      _ = try await api.open(.delete("guest-links", id))
    }

    /// An SVG document with the QR code of the link's `url`, or of another of its `urls`.
    public func qrCodeSVG(of id: GuestLinkID, urlIndex: Int? = nil) async throws -> String {
      let exchange = try await api.begin(.get("guest-links", id, "qr.svg").with("url", urlIndex))
      return String(decoding: try await exchange.body(), as: UTF8.self)
    }
  }
}
