import EarshotEngine
import EarshotHTTP
import EarshotIO
import EarshotModels
import Glibc

/// Received content as an answer. It is always an attachment, of a type that no browser runs.
struct Download {
  /// So that `<img>` can show them. SVG is missing on purpose: it can hold scripts.
  private static let pictureTypes = [
    "png": "image/png", "jpg": "image/jpeg", "jpeg": "image/jpeg", "gif": "image/gif",
    "webp": "image/webp", "avif": "image/avif", "bmp": "image/bmp",
  ]

  let name: String
  let content: ReceivedContent

  func response(to request: Request) throws -> Response {
    switch content {
    case .file(let file, let status):
      return try response(file, status, to: request)
    case .folder(let archive):
      return Response(
        headers: Self.headers(name: name + ".tar", type: "application/x-tar"),
        body: .produced(length: nil) { writer in
          while let piece = try await archive.read() { try await writer.write(piece) }
        })
    }
  }

  private func response(_ file: File, _ status: FileStatus, to request: Request) throws -> Response
  {
    let ending = name.lastIndex(of: ".").map { name[$0...].dropFirst().lowercased() }
    let type = ending.flatMap { Self.pictureTypes[$0] } ?? "application/octet-stream"
    let version = "\"\(status.size)-\(status.changed.seconds).\(status.changed.nanoseconds)\""
    var response = Response(headers: Self.headers(name: name, type: type))
    response.headers["Accept-Ranges"] = "bytes"
    response.headers["ETag"] = version

    var range = 0..<status.size
    // Only GET has ranges (RFC 9110, section 14.2): HEAD tells the size of the whole.
    let takesRange = request.method == .get && request.headers["If-Range"] ?? version == version
    switch ByteRange(takesRange ? request.headers["Range"] : nil, ofSize: status.size) {
    case .whole:
      break
    case .part(let part):
      range = part
      response.status = 206
      response.headers["Content-Range"] =
        "bytes \(part.lowerBound)-\(part.upperBound - 1)/\(status.size)"
    case .beyondEnd:
      var refusal = Response(
        Problem(
          status: 416, code: "range_not_satisfiable", title: "Range Not Satisfiable",
          detail: "The file has \(status.size) bytes. Ask for a range within them."))
      refusal.headers["Content-Range"] = "bytes */\(status.size)"
      return refusal
    }
    let descriptor = try systemCall("open a file") { fcntl(file.descriptor, F_DUPFD_CLOEXEC, 0) }
    response.body = .file(FileRange(owning: descriptor, range: range))
    return response
  }

  /// The exact name (RFC 8187), and a plain one for clients that read only that.
  private static func headers(name: String, type: String) -> Headers {
    let plain = name.unicodeScalars.map { scalar in
      (" "..."~").contains(scalar) && !"\"\\%".unicodeScalars.contains(scalar)
        ? String(scalar) : "_"
    }
    return [
      "Content-Type": type,
      "Content-Disposition":
        "attachment; filename=\"\(plain.joined())\"; filename*=UTF-8''\(name.utf8.percentEncoded)",
    ]
  }
}
