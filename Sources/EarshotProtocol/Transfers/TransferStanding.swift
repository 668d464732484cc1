import EarshotModels

/// What the two ends of a transfer agree on, in whatever order they hear of each other's changes.
package struct TransferStanding: WireValue, Equatable {
  package var pause: PauseSwitch
  /// Nil until the transfer is settled.
  package var outcome: TransferOutcome?

  package init(pause: PauseSwitch = .init(), outcome: TransferOutcome? = nil) {
    self.pause = pause
    self.outcome = outcome
  }

  /// Whether bytes are to flow, given a link.
  package var isActive: Bool { outcome == nil && !pause.isOn }

  /// Takes in what the end that sees the transfer as `direction` says of it.
  package mutating func merge(_ theirs: TransferStanding, from direction: Direction) {
    if outcome == nil { pause.merge(theirs.pause) }
    if case .completed = theirs.outcome {
      // Files that have landed stay, even if the sender gave up before it heard of that.
      if direction == .incoming, outcome?.state != .completed { outcome = theirs.outcome }
    } else if outcome == nil {
      outcome = theirs.outcome
    }
  }

  package init(from reader: inout WireReader) throws(WireError) {
    try self.init(pause: reader.read(), outcome: reader.read())
  }

  package func write(to writer: inout WireWriter) { writer.write(pause, outcome) }
}

/// A switch that both ends may flip while apart. It counts its flips, and the higher count wins.
package struct PauseSwitch: WireValue, Equatable {
  private var flips: Int64 = 0

  package init() {}

  package var isOn: Bool {
    get { !flips.isMultiple(of: 2) }
    set { if newValue != isOn { flips += 1 } }
  }

  package mutating func merge(_ other: PauseSwitch) { flips = max(flips, other.flips) }

  package init(from reader: inout WireReader) throws(WireError) {
    // Whatever count a peer names, flipping it further must give one that can be read back.
    flips = try reader.read()
    guard flips >= 0 else { throw WireError("a pause count is negative") }
    flips = min(flips, (1 << 60) + flips % 2)
  }

  package func write(to writer: inout WireWriter) { writer.write(flips) }
}

package enum TransferOutcome: WireValue, Equatable {
  /// With the digest of a file; a folder has none.
  case completed(SHA256Digest?)
  case cancelled
  case failed(Failure)

  package var state: Transfer.State {
    switch self {
    case .completed: .completed
    case .cancelled: .cancelled
    case .failed: .failed
    }
  }

  package var digest: SHA256Digest? {
    if case .completed(let digest) = self { digest } else { nil }
  }

  package var failure: Failure? {
    if case .failed(let failure) = self { failure } else { nil }
  }

  package init(from reader: inout WireReader) throws(WireError) {
    switch try reader.read(UInt8.self) {
    case 0: self = .completed(try reader.read())
    case 1: self = .cancelled
    case 2: self = .failed(try reader.read())
    default: throw WireError("a transfer's outcome is of no known kind")
    }
  }

  package func write(to writer: inout WireWriter) {
    switch self {
    case .completed(let digest): writer.write(UInt8(0), digest)
    case .cancelled: writer.write(UInt8(1))
    case .failed(let failure): writer.write(UInt8(2), failure)
    }
  }
}

package struct SHA256Digest: WireValue, Equatable {
  package let bytes: [UInt8]

  package init(_ bytes: [UInt8]) {
    precondition(bytes.count == 32)
    self.bytes = bytes
  }

  package init(from reader: inout WireReader) throws(WireError) {
    bytes = Array(try reader.take(32))
  }

  package func write(to writer: inout WireWriter) { writer.bytes += bytes }
}
