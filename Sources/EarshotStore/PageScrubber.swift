internal import CSQLite

/// Zeroes the unused middle of each b-tree page on its way into the database file.
///
/// `secure_delete` zeroes a row where it lies. But when SQLite balances a tree, it leaves copies of
/// the rows that it moves in the unused part of their old pages, and those outlive a later delete.
/// The layout of a page is in https://sqlite.org/fileformat2.html, section 1.6.
final class PageScrubber {
  static let pageSize = 4096
  /// Overflow and free-list pages start with a page's number. Up to this one its first byte is 0
  /// or 1, and so is never taken for the type of a b-tree page.
  static let maxPageCount = (1 << 25) - 1

  private static let (indexInterior, indexLeaf, tableLeaf): (UInt8, UInt8, UInt8) = (2, 10, 13)
  private static let pointerMapInterval = Int64(pageSize / 5 + 1)

  /// The methods that the file is given, followed by those that it had.
  private let methods = UnsafeMutablePointer<sqlite3_io_methods>.allocate(capacity: 2)

  /// It must be kept until the connection is closed.
  init(attachingTo connection: OpaquePointer?) throws(StoreError) {
    var file: UnsafeMutablePointer<sqlite3_file>?
    sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, &file)
    guard let file, let original = file.pointee.pMethods else { throw .failed("it is not open") }
    methods.initialize(repeating: original.pointee, count: 2)
    methods[0].xWrite = { file, bytes, count, offset in
      guard let write = file?.pointee.pMethods[1].xWrite else { return SQLITE_MISUSE }
      var page = Array(UnsafeRawBufferPointer(start: bytes, count: Int(count)))
      PageScrubber.scrub(&page, at: offset)
      return write(file, page, count, offset)
    }
    file.pointee.pMethods = UnsafePointer(methods)
  }

  deinit { methods.deallocate() }

  /// Leaves a page alone unless it is of a type that holds text.
  static func scrub(_ page: inout [UInt8], at offset: Int64) {
    guard page.count == pageSize else { return }
    let isPointerMap = offset / Int64(pageSize) % pointerMapInterval == 1
    let headerSize: Int
    switch page[0] {
    case indexLeaf, tableLeaf: headerSize = 8
    case indexInterior where !isPointerMap: headerSize = 12
    default: return
    }
    let pointersEnd = headerSize + 2 * page.bigEndian(at: 3, width: 2)
    let cellsStart = page.bigEndian(at: 5, width: 2)
    guard pointersEnd < cellsStart, cellsStart <= pageSize else { return }
    page.replaceSubrange(
      pointersEnd..<cellsStart, with: repeatElement(0, count: cellsStart - pointersEnd))
  }
}

extension [UInt8] {
  func bigEndian(at offset: Int, width: Int) -> Int {
    self[offset..<offset + width].reduce(0) { $0 << 8 | Int($1) }
  }
}
