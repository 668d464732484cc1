import EarshotFiles
import EarshotModels
import EarshotSystem
import Glibc

/// Makes absolute paths of what people give.
struct PathResolver {
  let environment: Environment

  /// A file to read. A name that exists is taken as it is, since `*` may have brought it: one that
  /// is called `~` must not send the home folder.
  func operand(_ word: Word) throws -> FilePath {
    let literal = FilePath(bytes: word.bytes)
    return try absolute(literal.exists ? literal : expandingHome(in: tidied(word)))
  }

  /// The value of an option or variable. It may name a folder that is yet to be made, so what looks
  /// like `ShellSyntax` is refused, unless something of that name is there already. An option has
  /// usually passed through a shell, so it is checked less strictly than a variable.
  func setting(_ word: Word, isOfVariable: Bool) throws -> FilePath {
    let given = tidied(word)
    let isRelative = !expandingHome(in: given).isAbsolute
    for (index, component) in given.components.enumerated() {
      let name = String(decoding: component, as: UTF8.self)
      let isStart = index == 0 && isRelative
      // 0.2.0 made folders called `$HOME` by mistake, so such a path is refused even if it exists.
      let isSuspect = isStart && name.first.map("$%~`\"'".contains) == true
      guard let syntax = ShellSyntax(inPathComponent: name, isStart: isStart),
        isOfVariable || isSuspect || syntax == .url || ShellSyntax(inText: name) == .variable
      else { continue }
      let start = try absolute(
        expandingHome(in: FilePath(bytes: given.bytes[..<component.endIndex])))
      guard isSuspect || !start.exists else { continue }
      throw UsageError(
        "\(given.quoted) holds \(syntax.rawValue). Write the path out plainly; it may start with ~/. "
          + "If you do mean \(start.quoted), it must exist, and be given by its absolute path.")
    }
    return try absolute(expandingHome(in: given))
  }

  /// Like `setting`, for a path that must be UTF-8 because the API or the log shows it.
  func textSetting(_ word: Word, isOfVariable: Bool = false) throws -> String {
    let path = try setting(word, isOfVariable: isOfVariable)
    guard let text = path.text else {
      throw UsageError(
        "\(path.quoted) is not UTF-8, which this path must be. Give a symlink to it instead.")
    }
    return text
  }

  /// Nil if the variable is not set.
  func textSetting(in variable: String) throws(UsageError) -> String? {
    do {
      return try environment.word(variable).map { try textSetting($0, isOfVariable: true) }
    } catch {
      throw UsageError("\(variable): \(error)")
    }
  }

  /// Without the blanks at its ends, unless they are part of a name that exists. It looks only if
  /// there are any, since the disk may hang.
  private func tidied(_ word: Word) -> FilePath {
    let (path, trimmed) = (FilePath(bytes: word.bytes), FilePath(bytes: word.trimmed.bytes))
    return path.bytes != trimmed.bytes && expandingHome(in: path).exists ? path : trimmed
  }

  /// Resolves `~` and `~user`, which no shell does in `--option=~/x` or in a unit file.
  private func expandingHome(in path: FilePath) -> FilePath {
    guard path.bytes.first == UInt8(ascii: "~"), let first = path.components.first,
      let home = home(of: String(decoding: first.dropFirst(), as: UTF8.self))
    else { return path }
    return FilePath(bytes: home.bytes + path.bytes.dropFirst(first.count))
  }

  private func home(of user: String) -> Word? {
    if user.isEmpty, let home = environment.word("HOME"), home.text.hasPrefix("/") { return home }
    let entry = user.isEmpty ? getpwuid(getuid()) : getpwnam(user)
    return entry?.pointee.pw_dir.map { Word(cString: $0) }
  }

  private func absolute(_ path: FilePath) throws -> FilePath {
    guard !path.bytes.isEmpty else { throw UsageError("Give a path. This one is empty.") }
    let base = path.isAbsolute ? [] : try FilePath(".").resolved().components
    // ".." stays: after a symbolic link, only the kernel knows where it leads.
    let names = (base + path.components).filter { !$0.elementsEqual(".".utf8) }
    return FilePath(bytes: [FileName.separator] + names.joined(separator: [FileName.separator]))
  }
}

extension Environment {
  var paths: PathResolver { PathResolver(environment: self) }
}
