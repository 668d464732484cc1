import EarshotDomain
import EarshotEncoding

/// What a gateway understands beyond the protocol of 0.2.0. Each `Hello` has its sender's.
package struct Capabilities: OptionSet, Sendable {
  /// It reads `Unsupported`.
  package static let unsupportedFrame = Capabilities(rawValue: 1 << 0)
  /// Content may differ from its offer, and it reads `TransferStatus.landed`.
  package static let amendedContent = Capabilities(rawValue: 1 << 1)

  /// It reads `AppList`, and the app of an invitation and of a roster.
  package static let apps = Capabilities(rawValue: 1 << 2)
  /// It reads `UnstoredMessage` and `UnstoredReceipt`.
  package static let unstoredMessages = Capabilities(rawValue: 1 << 3)
  /// It reads `GroupList`, requests to join, and the roster of a hosted group.
  package static let hostedGroups = Capabilities(rawValue: 1 << 4)
  /// It can be a member of a group whose history is shared.
  package static let sharedHistory = Capabilities(rawValue: 1 << 5)
  /// It reads neighbour lists, and takes links whose purpose is `tunnel`.
  package static let forwarding = Capabilities(rawValue: 1 << 6)
  /// It checks a file by a `Checksum`, and ends those that it sends with one.
  package static let checksums = Capabilities(rawValue: 1 << 7)
  /// It reads entries that are symlinks.
  package static let symlinks = Capabilities(rawValue: 1 << 8)
  /// It reads `ContentHole`.
  package static let sparseFiles = Capabilities(rawValue: 1 << 9)
  /// It reads the frames of an update, and an offer that says it is one.
  package static let updates = Capabilities(rawValue: 1 << 10)

  /// All that this version has.
  package static let supported: Capabilities = [
    .unsupportedFrame, .amendedContent, .apps, .unstoredMessages, .hostedGroups, .sharedHistory,
    .forwarding, .checksums, .symlinks, .sparseFiles, .updates,
  ]

  package let rawValue: UInt64

  package init(rawValue: UInt64) { self.rawValue = rawValue }

  package var contentFeatures: ContentFeatures {
    let needs: [(feature: ContentFeatures, capability: Capabilities)] = [
      (.amendments, .amendedContent), (.checksums, .checksums), (.symlinks, .symlinks),
      (.holes, .sparseFiles), (.updates, .updates),
    ]
    return ContentFeatures(needs.filter { contains($0.capability) }.map(\.feature))
  }
}

extension Capabilities: BinaryCodable {
  package init(from reader: inout BinaryReader) throws(FormatError) {
    var record = try reader.readRecord()
    self.init(rawValue: try record.read())
  }

  package func write(to writer: inout BinaryWriter) { writer.writeRecord(rawValue) }
}
