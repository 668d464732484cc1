import EarshotModels

/// What a transfer can hold.
package enum EntryKind: Hashable, Sendable {
  case file, folder
  case symlink(SymlinkTarget)

  package init(_ kind: Transfer.Kind) { self = kind == .file ? .file : .folder }

  package var target: SymlinkTarget? { if case .symlink(let target) = self { target } else { nil } }
}
