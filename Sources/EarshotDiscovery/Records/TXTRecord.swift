import EarshotEncoding
import EarshotModels

/// What a gateway's TXT record says.
struct TXTRecord: Hashable {
  var name: DisplayName
  var info: DiscoveryInfo
  /// Random for each start of a gateway. Empty if the record has none.
  var runID: String
  var apps: [AppName] = []
  var listsGroups = false

  private static let infoPrefix = "i."
  private static let appPrefix = "a."

  /// What fits an Ethernet frame (RFC 6763, section 6.2). A larger record would not get out at all.
  private static let sizeLimit = 1300

  /// The record's strings, without the info pairs that do not fit.
  func strings(for id: PeerID) -> [[UInt8]] {
    let fixed =
      ["v=1", "id=\(id)", "name=\(name)", "run=\(runID)"] + (listsGroups ? ["groups"] : [])
      + apps.map { Self.appPrefix + $0.text }
    let pairs = info.pairs.sorted(by: <).map { "\(Self.infoPrefix)\($0)=\($1)" }
    var size = 0
    return (fixed + pairs).map { Array($0.utf8) }.prefix {
      size += 1 + $0.count
      return size <= Self.sizeLimit
    }
  }

  /// How many info pairs do not fit the record. Without apps, a hundred pairs always fit.
  func omittedPairs(for id: PeerID) -> Int {
    info.pairs.count - strings(for: id).count { $0.starts(with: Self.infoPrefix.utf8) }
  }
}

extension TXTRecord {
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
      try self.init(name: DisplayName(name), info: DiscoveryInfo(pairs), runID: values["run"] ?? "")
    } catch {
      return nil
    }
    let names = keys.filter { $0.hasPrefix(Self.appPrefix) }.map {
      $0.dropFirst(Self.appPrefix.count)
    }
    apps = AppName.listing(names.compactMap { try? AppName(String($0)) })
    listsGroups = keys.contains("groups")
  }
}

extension TXTRecord: BinaryCodable {
  init(from reader: inout BinaryReader) throws(FormatError) {
    (name, runID) = try (reader.read(), reader.read())
    let pairs = try zip(reader.read([String].self), reader.read([String].self))
    do { info = try DiscoveryInfo(Dictionary(pairs) { $1 }) } catch {
      throw FormatError(error.detail)
    }
    (apps, listsGroups) = try (reader.read(), reader.read())
    guard runID.utf8.count <= UInt8.max else {
      throw FormatError("a run is too long for a TXT record")
    }
  }

  func write(to writer: inout BinaryWriter) {
    let pairs = info.pairs.sorted(by: <)
    writer.write(name, runID, pairs.map(\.key), pairs.map(\.value), apps, listsGroups)
  }
}
