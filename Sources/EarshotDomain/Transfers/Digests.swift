package struct SHA256Digest: Equatable, Sendable {
  package let bytes: [UInt8]

  package init(_ bytes: [UInt8]) {
    precondition(bytes.count == 32)
    self.bytes = bytes
  }
}

/// The 128-bit XXH3 of a file. It finds faults of disks and of resuming many times faster than
/// SHA-256. It is no defence against tampering, which TLS is.
package struct Checksum: Equatable, Sendable {
  package let high: UInt64
  package let low: UInt64

  package init(high: UInt64, low: UInt64) {
    self.high = high
    self.low = low
  }
}

/// What a sender gives for the receiver to check a file by.
package enum FileDigest: Equatable, Sendable {
  case sha256(SHA256Digest)
  case checksum(Checksum)
}
