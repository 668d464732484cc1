import EarshotModels
import EarshotProtocol

/// What a gateway's TXT record says.
struct Claim: Hashable {
  var name: DisplayName
  var info: DiscoveryInfo
  /// Random for each start of a gateway. Empty if the record has none.
  var run: String

  private static let infoPrefix = "i."

  /// What fits an Ethernet frame (RFC 6763, section 6.2). A larger record would not get out at all.
  private static let sizeLimit = 1300

  /// The record's strings, without the info pairs that do not fit.
  func strings(for id: PeerID) -> [[UInt8]] {
    let fixed = ["v=1", "id=\(id)", "name=\(name)", "run=\(run)"]
    let pairs = info.pairs.sorted(by: <).map { "\(Self.infoPrefix)\($0)=\($1)" }
    var size = 0
    return (fixed + pairs).map { Array($0.utf8) }.prefix {
      size += 1 + $0.count
      return size <= Self.sizeLimit
    }
  }

  /// How many info pairs the record leaves out. It takes over a hundred for any to be.
  func omittedPairs(for id: PeerID) -> Int {
    info.pairs.count - strings(for: id).count { $0.starts(with: Self.infoPrefix.utf8) }
  }
}

extension Claim {
  /// Nil unless `strings` are a well-formed record of the gateway `id`.
  init?(strings: [[UInt8]], of id: PeerID) {
    // Keys ignore case, the first of a kind counts, and `=` is optional (RFC 6763, section 6.4).
    var keys: Set<String> = []
    var values: [String: String] = [:]
    var pairs: [String: String] = [:]
    for string in strings {
      let keyBytes = string.prefix { $0 != UInt8(ascii: "=") }
      let key = String(decoding: keyBytes, as: UTF8.self)
      let folded = key.lowercased()
      guard keys.insert(folded).inserted,
        let value = String(validating: string.dropFirst(keyBytes.count + 1), as: UTF8.self)
      else { continue }
      values[folded] = value
      if folded.hasPrefix(Self.infoPrefix) {
        pairs[String(key.dropFirst(Self.infoPrefix.count))] = value
      }
    }
    guard values["v"] != nil, values["id"] == id.rawValue, let name = values["name"] else {
      return nil
    }
    do {
      try self.init(name: DisplayName(name), info: DiscoveryInfo(pairs), run: values["run"] ?? "")
    } catch {
      return nil
    }
  }
}

extension Claim: WireValue {
  init(from reader: inout WireReader) throws(WireError) {
    try self.init(name: reader.read(), info: reader.read(), run: reader.read())
    guard run.utf8.count <= UInt8.max else { throw WireError("a run is too long for a TXT record") }
  }

  func write(to writer: inout WireWriter) { writer.write(name, info, run) }
}
