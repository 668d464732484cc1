import EarshotModels
import Glibc

/// Shell patterns for what to leave out of a folder, read as in a `.gitignore` file.
///
/// A pattern with a slash at its start or inside is a path from the top, and any other a name at any
/// depth. One that ends in a slash matches only folders. `**` stands for any number of folders.
package struct Exclusions: Hashable, Sendable {
  private struct Pattern: Hashable {
    /// Each is a pattern for one name, as a C string, or nil for `**`.
    let parts: [[CChar]?]
    let isForFolders: Bool
  }

  /// So that `?` matches a character of several bytes. Safe to share because it never changes.
  private nonisolated(unsafe) static let utf8 = newlocale(1 << LC_CTYPE, "C.UTF-8", nil)

  package static let none = Exclusions()

  package private(set) var texts: [String] = []
  private var patterns: [Pattern] = []

  private init() {}

  package init(_ texts: [String]) throws(Failure) {
    guard texts.count <= Limits.excludePatterns else {
      throw .invalid(
        "invalid_pattern", "Give at most \(Limits.excludePatterns) patterns of what to exclude.")
    }
    self.texts = texts
    patterns = try texts.map(Self.pattern)
  }

  /// `path` starts inside the folder. Ask about a folder before its contents, which go with it.
  package func matches(_ path: RelativePath, isFolder: Bool) -> Bool {
    Self.matches(path, isFolder: isFolder, oneOf: patterns)
  }

  /// For a name outside the folder, to which the patterns that start at its top do not apply.
  package func matchesAtAnyDepth(_ name: FileName, isFolder: Bool) -> Bool {
    Self.matches(
      RelativePath([name]), isFolder: isFolder, oneOf: patterns.filter { $0.parts[0] == nil })
  }

  private static func matches(_ path: RelativePath, isFolder: Bool, oneOf patterns: [Pattern])
    -> Bool
  {
    guard !patterns.isEmpty else { return false }
    let earlier = uselocale(Self.utf8)
    defer { uselocale(earlier) }
    let names = path.names.map(\.cString)
    return patterns.contains { (isFolder || !$0.isForFolders) && Self.matches($0.parts, names) }
  }

  /// It goes back only to the latest `**`, so no pattern takes more steps than parts times names.
  private static func matches(_ parts: [[CChar]?], _ names: [[CChar]]) -> Bool {
    var (part, name) = (0, 0)
    var retry: (part: Int, name: Int)?
    while name < names.count {
      if part < parts.count, parts[part] == nil {
        part += 1
        retry = (part, name + 1)
      } else if part < parts.count, let glob = parts[part], fnmatch(glob, names[name], 0) == 0 {
        (part, name) = (part + 1, name + 1)
      } else if let place = retry {
        (part, name) = place
        retry = (part, name + 1)
      } else {
        return false
      }
    }
    return part == parts.count
  }

  private static func pattern(_ text: String) throws(Failure) -> Pattern {
    let pieces = text.utf8.split(separator: FileName.separator)
    let names = pieces.filter { !$0.elementsEqual(".".utf8) }
    guard !names.isEmpty, text.utf8.count <= Limits.excludePatternBytes, !text.utf8.contains(0),
      !names.contains(where: { $0.elementsEqual("..".utf8) })
    else {
      throw .invalid(
        "invalid_pattern",
        "\(text.quoted) is no pattern. Give a name such as *.tmp, or a path within the folder such as "
          + "build/cache, of at most \(Limits.excludePatternBytes) bytes.")
    }
    guard !hasWideCharacterInBrackets(text) else {
      throw .invalid(
        "invalid_pattern",
        "In \(text.quoted), brackets may list only ASCII characters. Give a pattern for each, or "
          + "write \\[ for a bracket itself.")
    }
    let isPath = pieces.count > 1 || text.utf8.first == FileName.separator
    let parts = names.map {
      $0.elementsEqual("**".utf8) ? nil : $0.map(CChar.init(truncatingIfNeeded:)) + [0]
    }
    return Pattern(
      parts: isPath ? parts : [nil] + parts, isForFolders: text.utf8.last == FileName.separator)
  }

  /// glibc would match any byte of such a character, and so leave out names that nobody meant.
  private static func hasWideCharacterInBrackets(_ text: String) -> Bool {
    var (isEscaped, isInside, hasWide) = (false, false, false)
    for scalar in text.unicodeScalars {
      if isInside, !scalar.isASCII { hasWide = true }
      if !isEscaped, scalar == "]", hasWide { return true }
      if !isEscaped, scalar == "[" || scalar == "]" { isInside = scalar == "[" }
      isEscaped = !isEscaped && scalar == "\\"
    }
    return false
  }
}
