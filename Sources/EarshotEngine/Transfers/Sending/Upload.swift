import EarshotCrypto
import EarshotDomain
import EarshotFiles
import EarshotModels

/// Files as a caller hands them over, piece by piece.
package protocol Upload: Sendable {
  /// Nil at the proper end. It throws if the upload breaks off.
  mutating func next() async throws -> UploadPiece?
}

package enum UploadPiece: Sendable, Equatable {
  /// Starts a file, folder or symlink. The first name of its path is that of the transfer that it is part of.
  case entry(RelativePath, EntryKind, FileAttributes)
  /// More of the file that was started last, or of the only one.
  case bytes(ArraySlice<UInt8>)
}

/// Passes an upload on, and hashes it on the way if a repeat of it may have to be recognised.
struct FingerprintedUpload {
  private var upload: any Upload
  private let hash: SHA256?
  private var length: Int64 = 0

  init(_ upload: any Upload, isWanted: Bool) {
    self.upload = upload
    hash = isWanted ? SHA256() : nil
  }

  mutating func next() async throws -> UploadPiece? {
    try Task.checkCancellation()
    let piece = try await upload.next()
    guard let hash else { return piece }
    switch piece {
    case .entry(let path, let kind, _):
      (length.encoded + path.encoded + kind.encoded).withUnsafeBytes(hash.update)
    case .bytes(let bytes):
      bytes.withUnsafeBytes(hash.update)
      length += Int64(bytes.count)
    case nil: break
    }
    return piece
  }

  /// The same for the same files, however they were cut into pieces.
  func fingerprint() -> [UInt8] { hash?.finish() ?? [] }
}
