/// The `text/event-stream` format.
package enum ServerSentEvent {
  /// Clients skip it; it keeps proxies from closing a quiet connection.
  package static let heartbeat = Array(":\n\n".utf8)

  /// `data` is one line, as compact JSON is.
  package static func encode(id: String?, name: String, data: [UInt8]) -> [UInt8] {
    let fields = (id.map { "id: \($0)\n" } ?? "") + "event: \(name)\ndata: "
    var event: [UInt8] = []
    event.reserveCapacity(fields.utf8.count + data.count + 2)
    event += fields.utf8
    event += data
    event += "\n\n".utf8
    return event
  }
}

extension Response {
  package static func eventStream(_ produce: @escaping Producer) -> Response {
    Response(
      headers: [
        "Content-Type": "text/event-stream",
        "Cache-Control": "no-store",
        // nginx would otherwise hold events back until a buffer is full.
        "X-Accel-Buffering": "no",
      ], body: .produced(length: nil, produce))
  }
}
