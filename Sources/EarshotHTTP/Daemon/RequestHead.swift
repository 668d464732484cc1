internal import CMicroHTTPD
import EarshotModels
import Glibc

/// A request's first line and headers, copied out of the library and decoded.
struct RequestHead: Sendable {
  let method: Method
  let path: [[UInt8]]
  let query: Query
  let headers: Headers
  let isHTTP10: Bool

  private let startsAtRoot: Bool

  init(
    of connection: OpaquePointer, method: UnsafePointer<CChar>, target: UnsafePointer<CChar>,
    version: UnsafePointer<CChar>
  ) {
    let target = bytes(at: target)
    self.method = Method(String(cString: method))
    startsAtRoot = target.first == UInt8(ascii: "/")
    path = target.split(separator: UInt8(ascii: "/")).map(percentDecoded)
    isHTTP10 = strcmp(version, "HTTP/1.0") == 0
    query = Query(
      values(earshot_mhd_query, of: connection).map {
        (String(decoding: percentDecoded($0.name), as: UTF8.self), percentDecoded($0.value))
      })
    headers = Headers(
      received: values(earshot_mhd_headers, of: connection).map {
        (String(decoding: $0.name, as: UTF8.self), String(decoding: $0.value, as: UTF8.self))
      })
  }

  /// Nil for a chunked body.
  var bodyLength: Int64? {
    guard headers["Transfer-Encoding"] == nil else { return nil }
    return headers["Content-Length"].flatMap { Int64($0) } ?? 0
  }

  /// What the library lets through, although a proxy in front of it might read it otherwise.
  var flaw: Problem? {
    let lengths = headers.all("Content-Length")
    let encodings = headers.all("Transfer-Encoding")
    let hosts = headers.all("Host").count
    let advice: String? =
      if !startsAtRoot {
        "Give a path that starts with a slash."
      } else if hosts > 1 || (hosts == 0 && !isHTTP10) {
        "Send exactly one Host header."
      } else if lengths.count + encodings.count > 1 {
        "Send one Content-Length or one Transfer-Encoding header, and no more."
      } else if encodings.contains(where: { $0.lowercased() != "chunked" }) {
        "The only Transfer-Encoding understood is chunked."
      } else if lengths.contains(where: { Int64($0) ?? -1 < 0 }) {
        "Give Content-Length as a number of bytes."
      } else {
        nil
      }
    return advice.map { .invalid("malformed_request", "The request is malformed. \($0)") }
  }
}

private typealias Field = (name: [UInt8], value: [UInt8])

private func bytes(at text: UnsafePointer<CChar>?) -> [UInt8] {
  text.map { Array(UnsafeRawBufferPointer(start: $0, count: strlen($0))) } ?? []
}

private func values(_ kind: MHD_ValueKind, of connection: OpaquePointer) -> [Field] {
  var fields: [Field] = []
  withUnsafeMutablePointer(to: &fields) { fields in
    _ = MHD_get_connection_values(
      connection, kind,
      { fields, _, name, value in
        fields?.assumingMemoryBound(to: [Field].self).pointee
          .append((bytes(at: name), bytes(at: value)))
        return earshot_mhd_yes
      }, fields)
  }
  return fields
}

/// A `%` that starts no escape stands for itself, as it does in a browser.
private func percentDecoded(_ text: some Collection<UInt8>) -> [UInt8] {
  var decoded: [UInt8] = []
  var rest = Array(text)[...]
  while let byte = rest.popFirst() {
    let digits =
      byte == UInt8(ascii: "%")
      ? rest.prefix(2).compactMap { Character(Unicode.Scalar($0)).hexDigitValue } : []
    if digits.count == 2 {
      decoded.append(UInt8(digits[0] << 4 | digits[1]))
      rest = rest.dropFirst(2)
    } else {
      decoded.append(byte)
    }
  }
  return decoded
}
