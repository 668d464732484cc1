import EarshotEngine
import EarshotFiles
import EarshotModels
import Glibc

/// Turns `multipart/form-data` (RFC 7578) into files, however the bytes are cut into pieces.
struct MultipartParser: Sendable {
  private enum State {
    /// Before the first boundary.
    case preamble
    /// After a boundary: a part's headers follow, or the `--` that ends the body.
    case headers
    case file
    /// In a part that stands for a folder, a symlink, or a file input that was left empty.
    case emptyPart
    case epilogue
  }

  private static let headersLimit = 16 * 1024
  private static let lineBreak = Array("\r\n".utf8)

  private let delimiter: [UInt8]
  /// The bytes not yet parsed. The initial line break makes the first boundary look like the
  /// others.
  private var unread = lineBreak[...]
  private var state = State.preamble

  init(boundary: [UInt8]) { delimiter = Self.lineBreak + "--".utf8 + boundary }

  /// Nil if the body is of another type.
  static func boundary(in contentType: String?) throws(Failure) -> [UInt8]? {
    let header = HeaderValue(Array((contentType ?? "").utf8)[...])
    guard header.main == "multipart/form-data" else { return nil }
    guard let boundary = header["boundary"], (1...200).contains(boundary.count) else {
      throw malformed("its Content-Type names no boundary")
    }
    return boundary
  }

  /// Call it only once `next` has returned nil.
  mutating func add(_ bytes: [UInt8]) { unread = (Array(unread) + bytes)[...] }

  /// Nil when more bytes are needed.
  mutating func next() throws(Failure) -> UploadPiece? {
    while true {
      if state == .epilogue {
        unread = []
        return nil
      }
      if state == .headers {
        guard let headers = try takeHeaders() else { return nil }
        if let entry = try begin(headers) { return entry }
        continue
      }
      let end = unread.firstIndex(ofBytes: delimiter)
      // The last bytes may be the start of a boundary.
      let content = end.map { unread[..<$0] } ?? unread.dropLast(delimiter.count - 1)
      unread = unread.dropFirst(content.count)
      if !content.isEmpty, state == .file { return .bytes(content) }
      guard content.isEmpty || state == .preamble else {
        throw Self.malformed("a part has content, but no file name, or is a folder or symlink")
      }
      guard end != nil else { return nil }
      unread = unread.dropFirst(delimiter.count)
      state = .headers
    }
  }

  func checkEnded() throws(Failure) {
    guard state == .epilogue else { throw Self.malformed("it ends before its last boundary") }
  }

  private mutating func takeHeaders() throws(Failure) -> ArraySlice<UInt8>? {
    if unread.starts(with: "--".utf8) {
      state = .epilogue
      unread = []
      return nil
    }
    let blankLine = Self.lineBreak + Self.lineBreak
    guard let end = unread.prefix(Self.headersLimit).firstIndex(ofBytes: blankLine) else {
      guard unread.count < Self.headersLimit else {
        throw Self.malformed("a part's headers never end")
      }
      return nil
    }
    defer { unread = unread[(end + blankLine.count)...] }
    return unread[..<end]
  }

  private mutating func begin(_ headers: ArraySlice<UInt8>) throws(Failure) -> UploadPiece? {
    let lines = headers.split { Self.lineBreak.contains($0) }
    func value(of name: String) -> ArraySlice<UInt8>? {
      let start = name.lowercased() + ":"
      return lines.first {
        String(decoding: $0.prefix(start.count), as: UTF8.self).lowercased() == start
      }?.dropFirst(start.count)
    }
    guard let disposition = value(of: "Content-Disposition").map(HeaderValue.init) else {
      throw Self.malformed("a part has no Content-Disposition")
    }
    guard let given = disposition.fileName else {
      let name = String(decoding: disposition["name"] ?? [], as: UTF8.self)
      throw .invalid(
        "unknown_field",
        "The form field \(name.quoted) is not a file. Send only files, and name recipients with ?to=."
      )
    }
    state = .emptyPart
    guard !given.isEmpty else { return nil }
    let path = try Self.path(from: given)
    let kind: EntryKind =
      if let target = value(of: FileAttributes.symlinkHeader) {
        .symlink(try Self.target(from: target, ofSymlink: path))
      } else {
        given.last == FileName.separator ? .folder : .file
      }
    if kind == .file { state = .file }
    let attributes = try FileAttributes {
      value(of: $0).map { String(decoding: $0, as: UTF8.self) }
    }
    return .entry(path, kind, attributes)
  }

  private static func target(from header: ArraySlice<UInt8>, ofSymlink path: RelativePath)
    throws(Failure) -> SymlinkTarget
  {
    let text = header.drop { $0 == UInt8(ascii: " ") }.percentDecoded()
    guard let target = SymlinkTarget(text, from: RelativePath(path.names.dropFirst())) else {
      throw .invalid(
        "invalid_symlink",
        "The symlink \(path.text.quoted) must lie in a folder and lead to a place within it. Give a "
          + "relative target, with .. only at its start.")
    }
    return target
  }

  /// Browsers and shells write `/photos/a.jpg` and `./photos/a.jpg` for `photos/a.jpg`.
  private static func path(from given: [UInt8]) throws(Failure) -> RelativePath {
    let names = given.split(separator: FileName.separator).filter { !$0.elementsEqual(".".utf8) }
    guard !names.isEmpty,
      let path = RelativePath(joined: Array(names.joined(separator: [FileName.separator])))
    else {
      throw .invalid(
        "invalid_file_name",
        "\(String(decoding: given, as: UTF8.self).quoted) cannot be a file's path. Give names of "
          + "up to \(FileName.longest) bytes, with no .. among them.")
    }
    return path
  }

  private static func malformed(_ flaw: String) -> Failure {
    .invalid("invalid_form", "The multipart body cannot be read: \(flaw). Send it as curl -F does.")
  }
}

extension ArraySlice<UInt8> {
  fileprivate func firstIndex(ofBytes wanted: [UInt8]) -> Int? {
    withUnsafeBytes { bytes in
      guard let start = bytes.baseAddress else { return nil }
      var offset = 0
      while bytes.count - offset >= wanted.count,
        let found = memchr(
          start + offset, Int32(wanted[0]), bytes.count - offset - wanted.count + 1)
      {
        offset = UnsafeRawPointer(found) - start
        if memcmp(found, wanted, wanted.count) == 0 { return startIndex + offset }
        offset += 1
      }
      return nil
    }
  }
}
