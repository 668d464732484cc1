import EarshotHTTP
import EarshotIO
import EarshotModels
import FoundationEssentials

/// Serves the dashboard from its folder, and passes on each request that names no file there.
struct DashboardFiles: Middleware {
  private typealias Content = (bytes: [UInt8], tag: String)

  private static let missing = Problem.notFound(
    "dashboard_missing",
    "The dashboard's files were not found. Install Earshot again; the API works without them.")

  private static let policy = [
    "default-src 'none'", "script-src 'self'", "style-src 'self'", "img-src 'self' blob:",
    "font-src 'self'", "connect-src 'self'", "worker-src 'self'", "manifest-src 'self'",
    "base-uri 'none'", "form-action 'none'", "frame-ancestors 'none'",
  ].joined(separator: "; ")

  private static let types = [
    "html": "text/html; charset=utf-8", "css": "text/css; charset=utf-8",
    "js": "text/javascript; charset=utf-8", "txt": "text/plain; charset=utf-8",
    "json": "application/json", "webmanifest": "application/manifest+json",
    "svg": "image/svg+xml", "png": "image/png", "ico": "image/x-icon", "woff2": "font/woff2",
  ]

  private let folder: String?
  private let reader = Worker(named: "dashboard")

  init(in folder: String?) { self.folder = folder }

  /// The API's own description lies among the dashboard's files.
  var openAPI: Endpoint {
    Endpoint(.get, "\(apiPrefix)/openapi.json") { _ in
      guard let file = await read("openapi.json") else { throw Self.missing }
      return Self.response(file, type: "application/json")
    }
  }

  @Network func respond(to request: Request, next: Handler) async throws -> Response {
    let path = request.path.isEmpty ? ["index.html"] : request.path
    guard path.first != "api", path.allSatisfy(Self.isPlainName),
      let type = path.last?.split(separator: ".").last.flatMap({ Self.types[String($0)] })
    else { return try await next(request) }

    guard let file = await read(path.joined(separator: "/")) else {
      guard request.path.isEmpty else { return try await next(request) }
      throw Self.missing
    }
    guard request.method == .get || request.method == .head else {
      return .methodNotAllowed(for: request, allowed: [.get, .head])
    }
    return Self.response(file, type: type)
  }

  private static func response(_ file: Content, type: String) -> Response {
    Response(
      headers: [
        "Content-Type": type, "ETag": file.tag, "Cache-Control": "no-cache",
        "Content-Security-Policy": policy, "Referrer-Policy": "no-referrer",
      ], body: .bytes(file.bytes))
  }

  /// The tag comes from the content, since packages give every version of a file the same date.
  private func read(_ name: String) async -> Content? {
    guard let folder else { return nil }
    return await reader.run {
      FileManager.default.contents(atPath: "\(folder)/\(name)").map(Array.init).map {
        ($0, "\"\(SHA256.digest($0).prefix(12).hex)\"")
      }
    }
  }

  /// A decoded segment may hold a slash or be `..`, and neither may lead out of the folder.
  private static func isPlainName(_ segment: String) -> Bool {
    segment.utf8.first != UInt8(ascii: ".")
      && !segment.utf8.contains { $0 == UInt8(ascii: "/") || $0 == 0 }
  }
}
