import EarshotSystem
import Glibc

/// How a name on the disk differs from the one that was wanted.
package struct NameVariant: Hashable, Sendable {
  /// 2 for `report (2).pdf`.
  package var copy: Int
  package var spelling: FileName.Spelling

  package init(copy: Int = 1, spelling: FileName.Spelling = .exact) {
    self.copy = copy
    self.spelling = spelling
  }

  package func name(for wanted: FileName, isFolder: Bool) -> FileName {
    wanted.variant(copy: copy, spelling: spelling, isFolder: isFolder)
  }
}

/// The names to try for a new file or folder, until the disk takes one.
package struct NameSearch {
  /// Past this many the number is random, or a flood of equal names would take quadratic time.
  private static let countedCopies = 1000

  private let wanted: FileName
  private let isFolder: Bool
  package private(set) var variant = NameVariant()

  package init(for wanted: FileName, isFolder: Bool) {
    self.wanted = wanted
    self.isFolder = isFolder
  }

  package var name: FileName { variant.name(for: wanted, isFolder: isFolder) }

  package mutating func skipTakenName() {
    variant.copy =
      variant.copy < Self.countedCopies
      ? variant.copy + 1 : .random(in: Self.countedCopies..<1 << 30)
  }

  /// Advances to the next name if `error` may have been caused by the name, and otherwise rethrows
  /// it. File systems refuse names with all sorts of codes: exfat-fuse says `ENOENT`.
  package mutating func recover(from error: SystemError) throws(SystemError) {
    switch error.code {
    case EEXIST, ENOTEMPTY: skipTakenName()
    case ENOTDIR where isFolder, ELOOP where isFolder: skipTakenName()
    case ENOSPC, EDQUOT, EROFS, EMFILE, ENFILE, ENOMEM: throw error
    default:
      guard let stricter = FileName.Spelling(rawValue: variant.spelling.rawValue + 1) else {
        throw error
      }
      variant.spelling = stricter
    }
  }

  /// For a search that only opens: whether `error`, which came of the present name, ends it with
  /// nothing found. Spellings past `ascii`, such as `_build` for `build`, are more often other folders.
  package func isExhausted(by error: SystemError) -> Bool {
    error.code == ENOENT && variant.spelling >= .ascii
  }

  /// Calls `make` with each name in turn, and returns its first successful result.
  package mutating func first<Made>(
    _ make: (FileName) throws(SystemError) -> Made
  ) throws(SystemError) -> Made {
    while true {
      do { return try make(name) } catch { try recover(from: error) }
    }
  }
}

extension Folder {
  /// Opens the folder that stands for `wanted`, and makes it first if it is missing. The same name
  /// always leads to the same folder, also where the disk refuses it or a file has taken it.
  package func makeFolder(for wanted: FileName, permissions: UInt16 = 0o777) throws(SystemError)
    -> (name: FileName, folder: Folder)
  {
    var search = NameSearch(for: wanted, isFolder: true)
    let folder = try search.first { name throws(SystemError) in
      try makeFolder(name, permissions: permissions)
    }
    return (search.name, folder)
  }

  /// Opens the folder that `makeFolder(for:)` has made. Nil if there is none.
  package func findFolder(for wanted: FileName) throws(SystemError)
    -> (name: FileName, folder: Folder)?
  {
    var search = NameSearch(for: wanted, isFolder: true)
    while true {
      do {
        return (search.name, try folder(search.name))
      } catch {
        if search.isExhausted(by: error) { return nil }
        try search.recover(from: error)
      }
    }
  }
}
