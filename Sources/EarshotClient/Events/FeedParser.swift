/// Turns `text/event-stream` into entries, however the bytes are cut into pieces.
struct FeedParser: Sendable {
  struct Entry: Equatable, Sendable {
    var id: String?
    var name = "message"
    var data: [UInt8] = []
  }

  /// The largest message, with every byte escaped, takes 6 MiB.
  private static let entryLimit = 16 << 20
  private static let (lineFeed, carriageReturn) = (UInt8(ascii: "\n"), UInt8(ascii: "\r"))

  private var unread: ArraySlice<UInt8> = []
  private var line: [UInt8] = []
  private var entry = Entry()
  private var isAfterCarriageReturn = false

  /// Call it only once `next` has returned nil.
  mutating func add(_ bytes: [UInt8]) { unread = bytes[...] }

  /// Nil when more bytes are needed.
  mutating func next() throws(Failure) -> Entry? {
    while !unread.isEmpty {
      if isAfterCarriageReturn, unread.first == Self.lineFeed { unread.removeFirst() }
      let text = unread.prefix { $0 != Self.lineFeed && $0 != Self.carriageReturn }
      line += text
      guard line.count + entry.data.count <= Self.entryLimit else {
        throw .notUnderstood("An event is over \(Self.entryLimit) bytes.")
      }
      unread = unread[text.endIndex...]
      let ending = unread.popFirst()
      isAfterCarriageReturn = ending == Self.carriageReturn
      if ending != nil, let whole = takeLine() { return whole }
    }
    return nil
  }

  private mutating func takeLine() -> Entry? {
    defer { line = [] }
    guard !line.isEmpty else {
      defer { entry = Entry() }
      return entry.data.popLast() == nil ? nil : entry
    }
    let field = line.prefix { $0 != UInt8(ascii: ":") }
    var value = line.dropFirst(field.count + 1)
    if value.first == UInt8(ascii: " ") { value.removeFirst() }
    switch String(decoding: field, as: UTF8.self) {
    case "id" where !value.contains(0): entry.id = String(decoding: value, as: UTF8.self)
    case "event": entry.name = String(decoding: value, as: UTF8.self)
    case "data": entry.data += value + [Self.lineFeed]
    default: break
    }
    return nil
  }
}
