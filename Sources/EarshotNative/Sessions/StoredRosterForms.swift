import EarshotEncoding
import EarshotModels
import EarshotProtocol
import EarshotStore

// What `RosterTable` stores. These forms are apart from those on the wire, so either can change
// alone.

extension RosterEntry: Storable {
  package init(stored reader: inout BinaryReader) throws(FormatError) {
    switch try reader.read(UInt8.self) {
    case 0:
      var admission = try Admission(
        key: reader.read(), name: reader.read(), nonce: reader.read(), sponsor: reader.read())
      (admission.signature, admission.sponsorSignature) = try (reader.read(), reader.read())
      self = .admission(admission)
    case 1:
      self = .departure(try reader.readStored())
    case 2:
      var removal = try Removal(join: reader.read())
      removal.signature = try reader.read()
      self = .removal(removal)
    default:
      throw FormatError("a roster entry is of an unknown kind")
    }
  }

  package func store(in writer: inout BinaryWriter) {
    switch self {
    case .departure(let departure): writer.write(UInt8(1), Stored(departure))
    case .removal(let removal): writer.write(UInt8(2), removal.join, removal.signature)
    case .admission(let entry):
      writer.write(
        UInt8(0), entry.key, entry.name, entry.nonce, entry.sponsor, entry.signature,
        entry.sponsorSignature)
    }
  }
}

extension Session.EndReason: Storable {}
extension Session.Joining: Storable {}
extension Session.Talk: Storable {}

extension GroupRules: Storable {
  package init(stored reader: inout BinaryReader) throws(FormatError) {
    try self.init(version: reader.read(), joining: reader.readStored(), talk: reader.readStored())
    signature = try reader.read()
  }

  package func store(in writer: inout BinaryWriter) {
    writer.write(version, Stored(joining), Stored(talk), signature)
  }
}

extension Departure: Storable {
  package init(stored reader: inout BinaryReader) throws(FormatError) {
    try self.init(join: reader.read(), reason: reader.readStored(), sponsored: reader.read())
    signature = try reader.read()
  }

  package func store(in writer: inout BinaryWriter) {
    writer.write(join, Stored(reason), sponsored, signature)
  }
}
