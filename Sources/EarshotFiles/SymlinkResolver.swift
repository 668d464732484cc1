/// Reads the symlinks of one folder, and gives each the `SymlinkTarget` that it can be sent with.
///
/// It looks at nothing outside that folder.
struct SymlinkResolver {
  private typealias Step = ArraySlice<UInt8>
  private static let up = Array("..".utf8)[...]

  private let top: Folder
  /// Linux follows no more in one path either.
  private var symlinksLeft = 40

  init(within top: Folder) { self.top = top }

  /// Nil if the link leads out. A `..` after a name is worked out here, so `a/../b` becomes `b`.
  mutating func target(of link: TreeWalk.Item) -> SymlinkTarget? {
    guard let text = try? link.parent.target(ofSymlink: link.name) else { return nil }
    if let target = SymlinkTarget(text, from: link.path) { return target }
    let home = Array(link.path.names.dropLast())
    guard let steps = Self.steps(of: text), let lastUp = steps.lastIndex(of: Self.up),
      let turn = folder(after: steps[...lastUp], from: home)
    else { return nil }
    let shared = home.sharedPrefixLength(with: turn[...])
    let plain =
      Array(repeating: Self.up, count: home.count - shared) + turn[shared...].map { $0.bytes[...] }
      + steps[(lastUp + 1)...]
    return SymlinkTarget(
      plain.isEmpty ? Array(".".utf8) : Array(plain.joined(separator: [FileName.separator])),
      from: link.path)
  }

  /// Nil for an absolute target.
  private static func steps(of text: [UInt8]) -> [Step]? {
    guard text.first != FileName.separator else { return nil }
    return text.split(separator: FileName.separator).filter { !$0.elementsEqual(".".utf8) }
  }

  /// The real folder that the steps lead to. Nil if there is none, or if they pass outside.
  private mutating func folder(after steps: ArraySlice<Step>, from start: [FileName]) -> [FileName]?
  {
    var path = start
    for step in steps {
      guard let next = step == Self.up ? parent(of: path) : enter(step, from: path) else {
        return nil
      }
      path = next
    }
    return path
  }

  private func parent(of path: [FileName]) -> [FileName]? { path.isEmpty ? nil : path.dropLast() }

  private mutating func enter(_ step: Step, from path: [FileName]) -> [FileName]? {
    guard let name = FileName(step), let parent = try? top.passing(through: path) else {
      return nil
    }
    if (try? parent.status(of: name))?.kind == .folder { return path + [name] }
    guard symlinksLeft > 0, let text = try? parent.target(ofSymlink: name),
      let steps = Self.steps(of: text)
    else { return nil }
    symlinksLeft -= 1
    return folder(after: steps[...], from: path)
  }
}
