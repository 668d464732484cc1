import EarshotIO
import EarshotModels
import EarshotStore
import Glibc

/// Where a gateway keeps its key, token and database. It is held by one gateway at a time.
package final class DataFolder: Sendable {
  package let path: String
  let directory: Folder
  /// The kernel drops the lock on it when the process ends, however that happens.
  private let descriptor: Int32

  init(path: String) throws(Failure) {
    self.path = path
    descriptor = try Self.explaining(path) { () throws(SystemError) in
      try Self.make(path)
      try systemCall("write to it") { access(path + "/", R_OK | W_OK | X_OK) }
      return try systemCall("open it") { open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) }
    }
    directory = try Self.explaining(path) { () throws(SystemError) in try Folder(path: path) }
    guard Self.lock(descriptor) else {
      throw Failure(
        "data_folder_in_use",
        "The data folder \(path) is in use by another gateway. "
          + "Stop that one, or give this one its own --data-dir.")
    }
  }

  deinit { close(descriptor) }

  /// The contents of a file that only the owner may read. `make` supplies them if there is none.
  package func secret(named name: String, orMake make: () -> [UInt8]) throws(Failure) -> [UInt8] {
    guard access("\(path)/\(name)", F_OK) != 0 else {
      return try Self.contents(of: "\(path)/\(name)")
    }
    let contents = make()
    try replace(name, with: contents)
    return contents
  }

  /// Writes a file that only the owner may read. A crash leaves the old one or the new, whole.
  package func replace(_ name: String, with contents: [UInt8]) throws(Failure) {
    let draft = ".\(name).new"
    try Self.explaining(path) { () throws(SystemError) in
      let file = try create(draft, flags: O_TRUNC)
      defer { close(file) }
      let written = try systemCall("write \(name)") { write(file, contents, contents.count) }
      guard written == contents.count else { throw SystemError("write \(name)", code: ENOSPC) }
      try systemCall("write \(name)") { fsync(file) }
      try systemCall("write \(name)") { renameat(descriptor, draft, descriptor, name) }
      try systemCall("write \(name)") { fsync(descriptor) }
    }
  }

  func openDatabase() throws(Failure) -> Database {
    let name = "earshot.db"
    // SQLite would make it readable by everyone, and gives its journal the same mode.
    close(try Self.explaining(path) { () throws(SystemError) in try create(name, flags: 0) })
    do {
      return try Database(path: "\(path)/\(name)")
    } catch {
      throw Failure("database_unusable", "Cannot open \(path)/\(name). \(error)")
    }
  }

  /// The first mebibyte of a file or pipe, which is more than any key or chain takes.
  static func contents(of path: String) throws(Failure) -> [UInt8] {
    do {
      let file = try systemCall("read \(path)") { open(path, O_RDONLY | O_CLOEXEC) }
      defer { close(file) }
      var contents: [UInt8] = []
      var piece = [UInt8](repeating: 0, count: 16 * 1024)
      while contents.count < 1 << 20 {
        let count = try systemCall("read \(path)") { read(file, &piece, piece.count) }
        guard count > 0 else { break }
        contents += piece.prefix(count)
      }
      return contents
    } catch {
      throw Failure("file_unreadable", "\(error). Check its name and mode.")
    }
  }

  private func create(_ name: String, flags: Int32) throws(SystemError) -> Int32 {
    try systemCall("write \(name)") {
      openat(descriptor, name, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0o600)
    }
  }

  /// Clients hold a shared lock for an instant, to see whether a gateway runs, so it tries again.
  private static func lock(_ descriptor: Int32) -> Bool {
    for _ in 0..<10 {
      if flock(descriptor, LOCK_EX | LOCK_NB) == 0 { return true }
      usleep(10_000)
    }
    return false
  }

  private static func make(_ path: String) throws(SystemError) {
    var prefix = path.hasPrefix("/") ? "" : "."
    for part in path.split(separator: "/") {
      prefix += "/\(part)"
      if access(prefix, F_OK) != 0, mkdir(prefix, 0o700) != 0, errno != EEXIST {
        throw SystemError("make \(prefix)")
      }
    }
  }

  private static func explaining<Value>(
    _ path: String, _ work: () throws(SystemError) -> Value
  ) throws(Failure) -> Value {
    do {
      return try work()
    } catch {
      throw Failure(
        "data_folder_unusable",
        "The data folder \(path) is not usable. \(error). Mend that, or choose another --data-dir.")
    }
  }
}
