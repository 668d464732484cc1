import EarshotFiles
import EarshotModels
import EarshotSystem
import Glibc

/// The paths of one `earshot send` or `earshot share`, all checked before anyone is invited.
///
/// Among several, one that cannot be sent is left out and listed, as in a folder, since `*` brings
/// whatever is there. A name that does not exist is a typing error, and stops the command.
struct SendList: Sendable {
  private(set) var items: [SendItem] = []
  private(set) var skipped: [Transfer.Skipped] = []
  /// They apply within each folder, and by name to the paths themselves if there are several.
  let exclusions: Exclusions
  /// Whether each is to bring an earlier copy up to date.
  var isUpdate = false

  /// `peer` is the word before the paths, which only improves the hint.
  init(
    _ words: [Word], after peer: String? = nil, inputName: String = "stdin",
    excluding exclusions: Exclusions = .none, resolver: PathResolver
  ) throws {
    self.exclusions = exclusions
    for word in words {
      guard word.text != "-" else {
        guard words.count == 1 || !FilePath("-").exists else {
          throw UsageError("- is both standard input and a file here. Write ./* or ./- for files.")
        }
        items.append(.stream(.standard, name: inputName))
        continue
      }
      let path = try resolver.operand(word)
      if access(path.cString, F_OK) != 0, [ENOENT, ENOTDIR].contains(errno), !path.exists {
        let cause = SystemError("send \(word.text.quoted)", code: ENOENT)
        let hint = peer.map { Self.orderHint(peer: $0, paths: words) } ?? ""
        throw Failure("path_not_found", "\(cause).\(hint)")
      }
      if words.count > 1, isExcluded(path) { continue }
      if words.count > 1, let reason = Self.reasonToSkip(path) {
        skipped.append(Transfer.Skipped(path: word.text, reason: reason.rawValue))
      } else {
        items.append(try SendItem(path, isAlone: words.count == 1))
      }
    }
  }

  private func isExcluded(_ path: FilePath) -> Bool {
    guard let name = path.lastName else { return false }
    return exclusions.matchesAtAnyDepth(
      name, isFolder: (try? FileStatus(path: path))?.kind == .folder)
  }

  private static func reasonToSkip(_ path: FilePath) -> SkippedList.Reason? {
    let status: FileStatus
    do {
      status = try FileStatus(path: path)
    } catch {
      return [ENOENT, ENOTDIR, ELOOP].contains(error.code) ? .symlink : .unreadable
    }
    if status.kind == .special, !path.isOwnDescriptor, !hasEnd(path) { return .special }
    return access(path.cString, R_OK) == 0 ? nil : .unreadable
  }

  /// A socket cannot be read, and a character device may never end.
  private static func hasEnd(_ path: FilePath) -> Bool {
    var status = stat()
    return stat(path.cString, &status) == 0 && [S_IFIFO, S_IFBLK].contains(status.st_mode & S_IFMT)
  }

  /// For the order of cp and scp: `send notes.txt laptop`.
  private static func orderHint(peer: String, paths: [Word]) -> String {
    let exists = { (word: Word) in FilePath(bytes: word.bytes).exists }
    guard exists(Word(peer)), let last = paths.last, !exists(last) else { return "" }
    let words = [String(last.text.prefix { $0 != ":" }), peer] + paths.filter(exists).map(\.text)
    let line = words.prefix(6).map(\.shellEscaped) + (words.count > 6 ? ["…"] : [])
    return " The peer comes first. Did you mean: earshot send \(line.joined(separator: " "))"
  }
}
