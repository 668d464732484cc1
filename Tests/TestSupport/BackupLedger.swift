import Foundation

/// Changes a folder and its copy at random, and knows which versions the receiver must still have.
///
/// No two versions have the same content, so a content says which version it is.
package struct BackupLedger: Sendable {
  private static let folders = ["", "a/", "a/b/", "c/"]
  /// `a` and `c` are also folders, so entries change their kind.
  private static let names = ["1.txt", "2.txt", "3", "4.tar.gz", "a", "c"]

  private let source: String
  private let downloads: String
  private let name: String
  package var random: SeededRandom
  private var written: Set<String> = []
  /// All that has been seen at the receiver, and that its owner has not destroyed.
  private var owed: Set<String> = []
  /// What the receiver's owner has written, by path.
  private var own: [String: String] = [:]

  package init(source: String, downloads: String, seed: UInt64) throws {
    (self.source, self.downloads) = (source, downloads)
    name = URL(filePath: source).lastPathComponent
    random = SeededRandom(seed: seed)
    try FileManager.default.createDirectory(atPath: source, withIntermediateDirectories: true)
  }

  /// Every file's text and every symlink's target below `folder`, by path.
  package static func contents(of folder: String) throws -> [String: String] {
    guard FileManager.default.fileExists(atPath: folder) else { return [:] }
    var found: [String: String] = [:]
    for name in try FileManager.default.contentsOfDirectory(atPath: folder) {
      guard !name.hasPrefix(".earshot-") || name == ".earshot-versions" else { continue }
      let path = folder + "/" + name
      if let target = try? FileManager.default.destinationOfSymbolicLink(atPath: path) {
        found[name] = "-> " + target
      } else if let text = try? String(contentsOfFile: path, encoding: .utf8) {
        found[name] = text
      } else {
        for (inner, text) in try contents(of: path) { found[name + "/" + inner] = text }
      }
    }
    return found
  }

  package mutating func changeSource(times: Int) throws {
    for _ in 0..<times {
      let path = source + "/" + randomPath()
      switch Int.random(in: 0..<10, using: &random) {
      case 0: try? FileManager.default.removeItem(atPath: path)
      case 1: utimes(path, nil)
      case 2:
        let target = "gone-\(written.count)"
        written.insert("-> " + target)
        try makeRoom(for: path, under: source)
        symlink(target, path)
      default: try writeVersion(to: path, under: source)
      }
    }
  }

  package mutating func changeCopy(times: Int) throws {
    for _ in 0..<times {
      let before = try Self.contents(of: downloads)
      // A file that is there, or else any path.
      let landed = before.keys.filter { $0.hasPrefix(name + "/") }.sorted()
      guard let existing = landed.randomElement(using: &random) else { return }
      let path = Bool.random(using: &random) ? existing : name + "/" + randomPath()
      if Bool.random(using: &random) {
        try? FileManager.default.removeItem(atPath: downloads + "/" + path)
      } else {
        own[path] = try writeVersion(to: downloads + "/" + path, under: downloads)
      }
      let after = try Self.contents(of: downloads)
      owed.subtract(Set(before.values).subtracting(after.values))
      own = own.filter { after[$0.key] == $0.value }
    }
  }

  /// What must hold at any moment, also right after a crash. Returns what does not.
  package mutating func faults() throws -> [String] {
    let found = try Self.contents(of: downloads)
    defer { owed.formUnion(found.values) }
    return found.filter { !written.contains($0.value) }.map { "\($0.key) is torn" }
      + owed.subtracting(found.values).map { "\($0.prefix(12)) is lost" }
      + own.filter { found[$0.key] != $0.value }.map { "the receiver's \($0.key) is replaced" }
  }

  /// The files of the source that the copy lacks, under their own names or numbered ones.
  package func missing() throws -> [String] {
    let copies = try Self.contents(of: downloads).map {
      [$0.key.replacing(#/ \(\d+\)/#, with: ""), $0.value]
    }
    return try Self.contents(of: source).filter {
      !copies.contains([name + "/" + $0.key, $0.value])
    }
    .map(\.key)
  }

  private mutating func randomPath() -> String {
    Self.folders.randomElement(using: &random)! + Self.names.randomElement(using: &random)!
  }

  /// Most have one size, and all have one date, so neither gives a change away.
  @discardableResult
  private mutating func writeVersion(to path: String, under top: String) throws -> String {
    let length = Int.random(in: 0..<8, using: &random) == 0 ? 400_000 : 100
    let text = String(repeating: String(format: "%09d ", written.count), count: length / 10)
    written.insert(text)
    let isFile =
      (try? FileManager.default.attributesOfItem(atPath: path))?[.type] as? FileAttributeType
      == .typeRegular
    if !isFile || Bool.random(using: &random) { try makeRoom(for: path, under: top) }
    try Data(text.utf8).write(to: URL(filePath: path))
    // At the receiver a new date is what tells an edit from what was delivered.
    if top == source {
      utimes(path, Array(repeating: timeval(tv_sec: 1_700_000_001, tv_usec: 5), count: 2))
    }
    return text
  }

  private func makeRoom(for path: String, under top: String) throws {
    var folder = top
    for name in path.dropFirst(top.count).split(separator: "/").dropLast() {
      folder += "/" + name
      unlink(folder)
      mkdir(folder, 0o755)
    }
    try? FileManager.default.removeItem(atPath: path)
  }
}
