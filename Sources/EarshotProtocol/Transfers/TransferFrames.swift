import EarshotDomain
import EarshotEncoding
import EarshotModels

// The frames of a `TransferNotice`, on the control link. docs/protocol-transfers.md has the rules.

extension TransferOffer: ControlFrame {
  package static let type: UInt8 = 48

  package init(from reader: inout BinaryReader) throws(FormatError) {
    try self.init(
      id: reader.read(), session: reader.read(), summary: reader.read(), pause: reader.read(),
      content: reader.readAppended(), batch: reader.readAppended())
    if let details: TransferSummary.Details = try reader.readAppended() {
      summary.details = details
    }
  }

  package func write(to writer: inout BinaryWriter) {
    writer.write(id, session, summary, pause, content, batch, Optional(summary.details))
  }
}

extension TransferStatus: ControlFrame {
  package static let type: UInt8 = 49

  package init(from reader: inout BinaryReader) throws(FormatError) {
    try self.init(
      id: reader.read(), direction: reader.read(), shared: reader.read(),
      landed: reader.readAppended())
    if let details: TransferSummary.Details = try reader.readAppended() {
      landed?.details = details
    }
  }

  package func write(to writer: inout BinaryWriter) {
    writer.write(id, direction, shared, landed, landed?.details)
  }
}

extension TransferProgress: ControlFrame {
  package static let type: UInt8 = 50

  package init(from reader: inout BinaryReader) throws(FormatError) {
    try self.init(id: reader.read(), bytes: reader.readCount())
  }

  package func write(to writer: inout BinaryWriter) { writer.write(id, bytes) }
}
