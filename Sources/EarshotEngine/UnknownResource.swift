import EarshotModels

extension Failure {
  /// `kind` is the singular of a resource's name, such as `session`.
  package static func unknown(_ kind: String, _ id: String) -> Failure {
    .notFound("unknown_\(kind)", "There is no \(kind) \(id.quoted) here. Check the ID.")
  }
}
