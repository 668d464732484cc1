import EarshotIO

/// One version of a file, from start to end.
final class FileReading {
  static let pieceSize = 256 << 10

  private let file: File
  private let original: FileStatus
  private var offset: Int64 = 0

  var size: Int64 { original.size }

  init(_ file: File) throws(SystemError) {
    self.file = file
    original = try file.status()
  }

  /// Nil at the end. The last piece is held back if the file has changed, so no mix is delivered.
  func next() throws(SystemError) -> [UInt8]? {
    guard offset < size else { return nil }
    let piece = try file.read(upTo: Int(min(size - offset, Int64(Self.pieceSize))), at: offset)
    offset += Int64(piece.count)
    guard !piece.isEmpty else { throw .changed }
    if offset == size {
      let now = try file.status()
      guard now.size == original.size, now.modified == original.modified else { throw .changed }
    }
    return piece
  }
}
