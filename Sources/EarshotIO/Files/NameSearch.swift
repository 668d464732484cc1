import EarshotProtocol
import Glibc

/// The names to try for a new file or folder, until the disk takes one.
package struct NameSearch {
  /// Past this many, counting on would make a flood of equal names take quadratic time.
  private static let countedCopies = 1000

  private let wanted: FileName
  private let isFolder: Bool
  private var copy = 1
  private var spellings = FileName.Spelling.allCases[...]

  package init(for wanted: FileName, isFolder: Bool) {
    self.wanted = wanted
    self.isFolder = isFolder
  }

  package var name: FileName {
    wanted.variant(copy: copy, spelling: spellings.first ?? .ascii, isFolder: isFolder)
  }

  package mutating func skipTakenName() {
    copy = copy < Self.countedCopies ? copy + 1 : .random(in: Self.countedCopies..<1 << 30)
  }

  /// Moves on if the name was at fault, and otherwise throws `error` again.
  package mutating func recover(from error: SystemError) throws(SystemError) {
    switch error.code {
    case EEXIST, ENOTEMPTY: skipTakenName()
    case ENOTDIR where isFolder, ELOOP where isFolder: skipTakenName()
    case EINVAL, EILSEQ, ENAMETOOLONG:
      guard spellings.count > 1 else { throw error }
      spellings.removeFirst()
    default: throw error
    }
  }

  /// Calls `make` with one name after another, and returns what it made of the first that works.
  package mutating func first<Made>(
    _ make: (FileName) throws(SystemError) -> Made
  ) throws(SystemError) -> Made {
    while true {
      do { return try make(name) } catch { try recover(from: error) }
    }
  }
}
