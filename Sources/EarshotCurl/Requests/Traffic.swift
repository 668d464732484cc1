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

  private var announcedStatus = 0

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
