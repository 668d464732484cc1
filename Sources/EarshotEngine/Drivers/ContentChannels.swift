import EarshotDomain
import EarshotEncoding
import EarshotModels

// The connections over which drivers move bulk data. Their methods run on the thread of the
// transfer or stream, so encryption does not hold up the network thread.

/// Where the sender writes one transfer's content.
package protocol ContentSink: Sendable {
  /// What the receiver takes.
  var features: ContentFeatures { get }
  /// Names the transfer, and returns the position from which the receiver wants it.
  mutating func open(_ id: TransferID) async throws -> ContentPosition
  /// A piece may wait in a buffer until `flush`.
  mutating func write(_ piece: ContentPiece) async throws
  mutating func flush() async throws
  mutating func nextReply() async throws -> ContentReply
  func close()
}

/// Where the receiver reads one transfer's content.
package protocol ContentSource: Sendable {
  /// What the sender knows of. With `amendments`, it would learn of a file that is left out here.
  var features: ContentFeatures { get }
  /// Returns which transfer the content belongs to.
  func open() async throws -> TransferID
  /// Tells the sender how much is synced here. The first call tells it where to start.
  func acknowledge(_ position: ContentPosition) async throws
  /// Answers a `list`.
  func answer(with verdicts: [Verdict]) async throws
  /// The bytes of a `data` piece are put in `buffer`.
  mutating func next(into buffer: UnsafeMutableRawBufferPointer) async throws -> ContentPiece
  func close()
  /// The file's digest does not match. Returns whether the sender will send it again.
  func willResendAfterMismatch() async -> Bool
}

/// The defaults suit a device, which sends plain files and no update.
extension ContentSource {
  package var features: ContentFeatures { [] }
  package func answer(with verdicts: [Verdict]) async throws {
    throw FormatError("a device has sent a list")
  }
  package func willResendAfterMismatch() async -> Bool { false }
}

/// Content is a sequence of entries. A file's entry is followed by its data and its `endOfFile`.
package enum ContentPiece {
  case entry(ContentEntry)
  case data(UnsafeRawBufferPointer)
  /// That many of the file's bytes are zeros that take no room.
  case hole(Int)
  /// With the digest of the whole file, whatever part of it this connection has carried.
  /// Nil only from a device that gives none.
  case endOfFile(FileDigest?)
  case amendment(ContentAmendment)
  case end

  // These three are only for an update.
  case list(EntryList)
  case unchanged(UnchangedEntries)
  /// A file has a new date, permissions or tag, and the content that the receiver holds. It is
  /// counted with the `unchanged` that follows.
  case touched(ContentEntry)
}

package enum ContentReply {
  /// How much the receiver has synced.
  case synced(ContentPosition)
  case verdicts([Verdict])
}

/// What a sink or source throws when its connection breaks. The transfer resumes over another,
/// where any other error, such as a disk's, fails it for good.
package struct ContentInterrupted: Error {
  package let cause: any Error

  package init(by cause: any Error) { self.cause = cause }
}

/// One connection of a stream. Data flows to the reader, and offsets flow back.
package protocol StreamLink: AnyObject, Sendable {
  /// An empty chunk is the end of the stream.
  func send(chunks: [[UInt8]]) async throws(Failure)
  func receiveChunk() async throws(Failure) -> [UInt8]
  /// The reader has taken this many bytes. The first offset on a link asks for the rest.
  func send(offset: Int64) async throws(Failure)
  func receiveOffset() async throws(Failure) -> Int64
  func close()
}
