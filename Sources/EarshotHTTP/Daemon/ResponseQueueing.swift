internal import CMicroHTTPD
import EarshotRuntime
import EarshotSystem
import Glibc

/// Handing a response to the library.
extension Response {
  /// Call it in a callback only. False if the library refuses the response.
  func queue(on connection: OpaquePointer, writer: ResponseWriter?) -> Bool {
    guard let response = makeBody(writer: writer) else {
      Log.error("\(SystemError("make an HTTP response"))")
      return false
    }
    defer { MHD_destroy_response(response) }
    for (name, value) in headers.fields {
      // Passing the strings themselves would copy the short ones to the heap.
      _ = name.withCString { name in
        value.withCString { MHD_add_response_header(response, name, $0) }
      }
    }
    return MHD_queue_response(connection, UInt32(status), response) == earshot_mhd_yes
  }

  /// Serializes the response with `Connection: close`, to be written without libmicrohttpd.
  func serialized(withBody: Bool = true) -> [UInt8] {
    let content: [UInt8] = if case .bytes(let bytes) = body { bytes } else { [] }
    var headers = headers
    headers["Date"] = Self.date()
    headers["Content-Length"] = "\(content.count)"
    headers["Connection"] = "close"
    let lines =
      ["HTTP/1.1 \(status) \(String(cString: MHD_get_reason_phrase_for(UInt32(status))))"]
      + headers.fields.map { "\($0.name): \($0.value)" } + ["", ""]
    return Array(lines.joined(separator: "\r\n").utf8) + (withBody ? content : [])
  }

  /// The names are English, since the process never leaves the C locale.
  private static func date() -> String {
    var now = time(nil)
    var parts = tm()
    gmtime_r(&now, &parts)
    var text = [UInt8](repeating: 0, count: 32)
    let count = strftime(&text, text.count, "%a, %d %b %Y %T GMT", &parts)
    return String(decoding: text[..<Int(count)], as: UTF8.self)
  }

  private func makeBody(writer: ResponseWriter?) -> OpaquePointer? {
    switch body {
    case .bytes(let bytes):
      return bytes.withUnsafeBytes {
        MHD_create_response_from_buffer(
          $0.count, UnsafeMutableRawPointer(mutating: $0.baseAddress), earshot_mhd_copy)
      }
    case .produced(let length, _):
      return writer.flatMap { Self.makeBody(length: length, from: $0) }
    case .upgrade(let takeOver):
      return Self.makeUpgrade(takeOver)
    }
  }

  private static func makeBody(length: Int64?, from writer: ResponseWriter) -> OpaquePointer? {
    let context = Unmanaged.passRetained(writer)
    // A chunked body goes through the connection's own memory, and leaves this block unused.
    let blockSize = length == nil ? 8 << 10 : 128 << 10
    let response = MHD_create_response_from_callback(
      length.map(UInt64.init) ?? earshot_mhd_size_unknown, blockSize,
      { context, _, buffer, capacity in
        guard let writer: ResponseWriter = object(at: context) else {
          return earshot_mhd_end_with_error
        }
        switch writer.drain(into: UnsafeMutableRawBufferPointer(start: buffer, count: capacity)) {
        case .bytes(let count): return count
        case .finished: return earshot_mhd_end_of_stream
        case .broken: return earshot_mhd_end_with_error
        }
      }, context.toOpaque(),
      { context in context.map { Unmanaged<ResponseWriter>.fromOpaque($0) }?.release() })
    if response == nil { context.release() }
    return response
  }

  /// The handler gets the duplicate, and the library is told to close its own socket, which frees
  /// all the memory that it holds for the connection.
  private static func makeUpgrade(_ takeOver: Upgrade) -> OpaquePointer? {
    // `HTTPTransaction` keeps the response, and so `takeOver`, until the library is done with it.
    MHD_create_response_for_upgrade(
      { context, library, _, early, earlyCount, _, handle in
        let connection: HTTPConnection? = object(at: earshot_mhd_socket_context(library))
        connection?.isUpgraded = true
        let upgrade: Upgrade? = object(at: context)
        let early = Array(UnsafeRawBufferPointer(start: early, count: earlyCount))
        earshot_mhd_close_upgraded(handle)
        guard let connection, let upgrade, let socket = upgrade.socket.withLock({ $0.take() })
        else { return }
        // The library turns Nagle's algorithm back on as it lets go.
        socket.sendWithoutDelay()
        connection.context.runtime.spawn { await upgrade.takeOver(socket, early) }
      }, Unmanaged.passUnretained(takeOver).toOpaque())
  }
}
