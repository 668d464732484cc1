import EarshotFiles
import EarshotModels
import EarshotRuntime
import EarshotStore
import EarshotSystem
import Glibc

/// Where a gateway keeps its key, token and database. It is held by one gateway at a time.
package final class DataFolder: Sendable {
  package let path: String
  /// Versions up to 0.2.0 lock only this, and clients look at its lock to see if a gateway runs here.
  let directory: Folder
  /// A directory's lock stays on one computer, but NFS passes a file's on to its server.
  /// The kernel drops both when the process ends, however that happens.
  private let lockFile: Locked<File?>

  package init(path: String) throws(Failure) {
    self.path = path
    directory = try Self.explaining(path) { () throws(SystemError) in
      let directory = try Folder(making: path, permissions: 0o700)
      guard directory.isWritable else { throw SystemError("write to it") }
      return directory
    }
    func inUse(by holder: String) -> Failure {
      Failure(
        "data_folder_in_use",
        "The data folder \(path) is in use by \(holder). "
          + "Stop that one, or give this one its own --data-dir.")
    }
    guard Self.lock(directory) else { throw inUse(by: "another gateway") }
    let file = try Self.explaining(path) { [directory] () throws(SystemError) in
      try Self.lockedFile(in: directory)
    }
    guard let file else { throw inUse(by: "another gateway, on a computer that shares the folder") }
    lockFile = Locked(file)
    // Starting takes a little room too. `Gateway.start` takes the ballast again.
    Ballast(folder: directory).release()
  }

  /// Frees the folder for another gateway.
  func close() {
    lockFile.withLock { $0 = nil }
    directory.close()
  }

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
    let draft = FileName(fitting: ".\(name).new")
    try Self.explaining(path) { () throws(SystemError) in
      try directory.remove(draft)
      let file = try directory.makeFile(draft)
      try file.write(contents, at: 0)
      try file.sync()
      try systemCall("write \(name)") {
        renameat(directory.descriptor, draft.text, directory.descriptor, name)
      }
      try directory.sync()
    }
  }

  func openDatabase(runtime: Runtime) throws(Failure) -> Database {
    let name = "earshot.db"
    // SQLite would make it readable by everyone, and gives its journal the same mode.
    try Self.explaining(path) { () throws(SystemError) in
      let flags = O_WRONLY | O_CREAT | O_CLOEXEC
      _ = Glibc.close(
        try systemCall("write \(name)") { openat(directory.descriptor, name, flags, 0o600) })
    }
    do {
      return try Database(path: "\(path)/\(name)", runtime: runtime)
    } catch {
      let logSize = (try? FileStatus(path: "\(path)/\(name)-wal"))?.size ?? 0
      let room =
        error == .diskFull ? " Nothing is lost, and \((logSize >> 20) + 2) MiB will do." : ""
      throw Failure("database_unusable", "Cannot open \(path)/\(name). \(error)\(room)")
    }
  }

  /// The first mebibyte of a file or pipe, which is more than any key or chain takes.
  package static func contents(of path: String) throws(Failure) -> [UInt8] {
    func unreadable() -> Failure {
      let error = SystemError("read \(path)")
      return Failure("file_unreadable", "\(error). Check its name and mode.")
    }
    guard let stream = fopen(path, "re") else { throw unreadable() }
    defer { fclose(stream) }
    let buffer = RawBuffer(size: 1 << 20)
    let count = fread(buffer.bytes.baseAddress, 1, buffer.bytes.count, stream)
    guard ferror(stream) == 0 else { throw unreadable() }
    return withExtendedLifetime(buffer) { Array(buffer[0..<count]) }
  }

  /// Clients hold a shared lock for an instant, to see whether a gateway runs, so it tries again.
  private static func lock(_ directory: Folder) -> Bool {
    for _ in 0..<10 {
      if flock(directory.descriptor, LOCK_EX | LOCK_NB) == 0 { return true }
      usleep(10_000)
    }
    return false
  }

  /// Nil if another process has the lock. It is a POSIX lock, since an NFS server would not see
  /// a conflict between its own `flock` and a client's.
  private static func lockedFile(in directory: Folder) throws(SystemError) -> File? {
    let file = try directory.fileMadeIfMissing(FileName(fitting: "lock"))
    if lockf(file.descriptor, F_TLOCK, 0) == 0 { return file }
    guard errno == EAGAIN || errno == EACCES else { throw SystemError("lock a file in it") }
    return nil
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
