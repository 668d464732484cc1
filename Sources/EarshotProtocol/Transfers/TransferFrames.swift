import EarshotModels

// What the two ends of a transfer tell each other on the control link. Each frame states how
// things stand, so any of them may be lost or repeated. docs/protocol-transfers.md has the rules.

/// From the sender: this transfer exists, and is not settled.
package struct TransferOffer: Frame, Equatable {
  package static let type: UInt8 = 48

  package var id: TransferID
  package var session: SessionID
  package var summary: TransferSummary
  package var pause: PauseSwitch

  package init(id: TransferID, session: SessionID, summary: TransferSummary, pause: PauseSwitch) {
    self.id = id
    self.session = session
    self.summary = summary
    self.pause = pause
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(
      id: reader.read(), session: reader.read(), summary: reader.read(), pause: reader.read())
  }

  package func write(to writer: inout WireWriter) { writer.write(id, session, summary, pause) }
}

/// From either end: how the transfer stands there.
package struct TransferStatus: Frame, Equatable {
  package static let type: UInt8 = 49

  package var id: TransferID
  /// `outgoing` from the sender, and `incoming` from the receiver.
  package var direction: Direction
  package var standing: TransferStanding

  package init(id: TransferID, direction: Direction, standing: TransferStanding) {
    self.id = id
    self.direction = direction
    self.standing = standing
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(id: reader.read(), direction: reader.read(), standing: reader.read())
  }

  package func write(to writer: inout WireWriter) { writer.write(id, direction, standing) }

  /// Whether an end at which the transfer is settled or unknown has to say so.
  ///
  /// The receiver has the last word, since only it knows whether the files have landed.
  package var wantsAnswer: Bool { direction == .outgoing || standing.outcome == nil }
}

/// From the receiver: how many bytes have arrived. The sender's own count would include those
/// that wait in buffers, and so reach 100% early.
package struct TransferProgress: Frame, Equatable {
  package static let type: UInt8 = 50

  package var id: TransferID
  package var bytes: Int64

  package init(id: TransferID, bytes: Int64) {
    self.id = id
    self.bytes = bytes
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(id: reader.read(), bytes: reader.readCount())
  }

  package func write(to writer: inout WireWriter) { writer.write(id, bytes) }
}
