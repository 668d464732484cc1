internal import CCurl

/// What passes between libcurl's callbacks and the task that makes a request.
struct Traffic: Sendable {
  /// The part of the request's body that libcurl has yet to take.
  var outgoing: ArraySlice<UInt8> = []
  var hasSentAll = false
  /// Whether libcurl has asked for more of the body than there was, and has paused.
  var isStarved = false
  /// Set once the head of the final answer is whole.
  var status: Int?
  var incoming: [UInt8] = []

  private let isRepeatable: Bool
  private var wasSent = false
  private var announcedStatus = 0

  init(isRepeatable: Bool) { self.isRepeatable = isRepeatable }

  /// When a kept connection ends without an answer, libcurl sends any request again, although the
  /// server may have carried it out (RFC 9110, section 9.2.2).
  mutating func maySend() -> Bool {
    defer { wasSent = true }
    return isRepeatable || !wasSent
  }

  /// Returns what libcurl's read callback is to.
  mutating func fill(_ buffer: UnsafeMutableRawBufferPointer) -> Int {
    isStarved = outgoing.isEmpty && !hasSentAll
    guard !isStarved else { return Int(CURL_READFUNC_PAUSE) }
    let piece = outgoing.prefix(buffer.count)
    piece.withUnsafeBytes { buffer.copyMemory(from: $0) }
    outgoing = outgoing.dropFirst(piece.count)
    return piece.count
  }

  mutating func takeHeadLine(_ line: UnsafeMutableRawBufferPointer) {
    let words = String(decoding: line, as: UTF8.self).split(whereSeparator: \.isWhitespace)
    if words.count > 1, words[0].hasPrefix("HTTP/") {
      announcedStatus = Int(words[1]) ?? 0
    } else if words.isEmpty, announcedStatus >= 200 {
      status = announcedStatus
    }
  }
}
