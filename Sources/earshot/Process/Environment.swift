import EarshotClient
import EarshotIO
import FoundationEssentials
import Glibc

/// The process's variables, and the places that follow from them.
struct Environment: Sendable {
  private let variables = ProcessInfo.processInfo.environment

  /// An empty variable counts as unset, since that is what `NAME=` in a unit or compose file means.
  subscript(name: String) -> String? { variables[name].flatMap { $0.isEmpty ? nil : $0 } }

  /// Resolves `~` too, which no shell does in `--option=~/x` or in a unit file.
  func absolutePath(_ path: String) throws -> String {
    guard !path.isEmpty else { throw UsageError("Give a path. This one is empty.") }
    var parts = path.split(separator: "/")
    if !path.hasPrefix("/") {
      let base = parts.first == "~" ? try home() : try workingFolder()
      parts = base.split(separator: "/") + parts.dropFirst(parts.first == "~" ? 1 : 0)
    }
    // ".." stays: after a symbolic link, only the kernel knows where it leads.
    return "/" + parts.filter { $0 != "." }.joined(separator: "/")
  }

  /// The XDG specification has a relative `XDG_DATA_HOME` ignored.
  func standardDataFolder() throws -> String {
    let chosen = self["XDG_DATA_HOME"].flatMap { $0.hasPrefix("/") ? $0 : nil }
    return try absolutePath("\(chosen ?? "~/.local/share")/earshot")
  }

  /// Tokens have no option, because `ps` shows options to every user.
  func token(in variable: String) throws(UsageError) -> String? {
    guard let text = self[variable] else { return nil }
    guard let token = text.asToken else {
      throw UsageError("\(variable): A token takes 1 to 512 ASCII characters, with no spaces.")
    }
    return token
  }

  private func home() throws -> String {
    if let home = self["HOME"], home.hasPrefix("/") { return home }
    guard let home = getpwuid(getuid())?.pointee.pw_dir else {
      throw UsageError("This user has no home folder. Set HOME, or give an absolute path.")
    }
    return String(cString: home)
  }

  private func workingFolder() throws(SystemError) -> String {
    guard let path = getcwd(nil, 0) else { throw SystemError("find the working folder") }
    defer { free(path) }
    return String(cString: path)
  }
}
