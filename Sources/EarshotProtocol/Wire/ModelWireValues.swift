import EarshotModels

extension Identifier: WireValue {}
extension PeerID: WireValue {}
extension Session.Kind: WireValue {}
extension Session.EndReason: WireValue {}
extension DisplayName: WireValue {}
extension ServiceType: WireValue {}
extension Direction: WireValue {}
extension Transfer.Kind: WireValue {}
extension ByteStream.State: WireValue {}

extension WireValue where Self: CheckedText {
  package init(from reader: inout WireReader) throws(WireError) {
    let text: String = try reader.read()
    do { try self.init(text) } catch { throw WireError(error.detail) }
  }

  package func write(to writer: inout WireWriter) { text.write(to: &writer) }
}

extension DiscoveryInfo: WireValue {
  package init(from reader: inout WireReader) throws(WireError) {
    var pairs: [String: String] = [:]
    for _ in 0..<(try reader.read(UInt32.self)) {
      let key: String = try reader.read()
      pairs[key] = try reader.read(String.self)
    }
    do { try self.init(pairs) } catch { throw WireError(error.detail) }
  }

  package func write(to writer: inout WireWriter) {
    writer.write(UInt32(pairs.count))
    for (key, value) in pairs.sorted(by: <) { writer.write(key, value) }
  }
}

extension Failure: WireValue {
  /// A peer's words reach people and logs, so they are kept short and harmless.
  package init(from reader: inout WireReader) throws(WireError) {
    let code: String = try reader.read()
    let detail: String = try reader.read()
    guard code.utf8.count <= 64, code.madeVisible == code else {
      throw WireError("a failure's code is not a short word")
    }
    // Escapes lengthen it, so it is cut after them too, or it would change each time it is stored.
    func cut(_ text: String) -> String { String(text.unicodeScalars.prefix(1000)) }
    self.init(code, cut(cut(detail).madeVisible))
  }

  package func write(to writer: inout WireWriter) { writer.write(code, detail) }
}
