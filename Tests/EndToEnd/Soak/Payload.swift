import Foundation
import TestSupport

/// A file or folder to send. Its name is unique, and its bytes are slices of one random buffer.
struct Payload: Sendable {
  enum Method: CaseIterable { case fileByPath, folderByPath, upload, form }

  private static let randomBuffer = {
    var random = SeededRandom(seed: 0)
    return random.data(count: 16 << 20)
  }()

  let name: String
  let method: Method
  /// By their paths, which start with `name`.
  let files: [String: Data]

  init(_ name: String, _ method: Method, using random: inout SeededRandom) {
    self.name = name
    self.method = method
    // The largest pass a checkpoint, and so resume from the middle after a kill.
    let sizes = [0...0, 1...1000, 1...100_000, 1...100_000, 1...2_000_000, 1...2_000_000]
    let isLarge = Int.random(in: 0..<12, using: &random) == 0
    let size = Int.random(
      in: isLarge ? 9_000_000...12_000_000 : sizes.randomElement(using: &random) ?? 0...0,
      using: &random)
    let paths =
      method == .fileByPath || method == .upload
      ? [name] : (0..<Int.random(in: 1...30, using: &random)).map { "\(name)/\($0 % 3)/\($0)" }
    files = paths.reduce(into: [:]) { files, path in
      files[path] = Self.bytes(size / paths.count, using: &random)
    }
  }

  /// A single file.
  init(_ name: String, holding content: Data) {
    (self.name, method, files) = (name, .upload, [name: content])
  }

  static func bytes(_ count: Int, using random: inout SeededRandom) -> Data {
    let start = Int.random(in: 0...randomBuffer.count - count, using: &random)
    return randomBuffer[start..<start + count]
  }

  /// As `multipart/form-data`.
  func form(boundary: String) -> Data {
    files.sorted { $0.key < $1.key }.reduce(into: Data()) { form, file in
      form += Data("--\(boundary)\r\n".utf8)
      form += Data("Content-Disposition: form-data; filename=\"\(file.key)\"\r\n\r\n".utf8)
      form += file.value
      form += Data("\r\n".utf8)
    } + Data("--\(boundary)--\r\n".utf8)
  }

  /// Whether `folder` holds an exact copy of this payload.
  func isWhole(in folder: String) throws -> Bool {
    let top = "\(folder)/\(name)"
    let inner = files[name] == nil ? try FileManager.default.subpathsOfDirectory(atPath: top) : []
    let found = ([name] + inner.map { "\(name)/\($0)" }).reduce(into: [:]) { found, path in
      found[path] = FileManager.default.contents(atPath: "\(folder)/\(path)")
    }
    return found == files
  }
}
