import EarshotModels

/// One step from an object or array to a value inside it.
enum PathStep: CodingKey {
  case field(String)
  case element(Int)

  init(stringValue: String) { self = .field(stringValue) }

  init(intValue: Int) { self = .element(intValue) }

  var stringValue: String {
    switch self {
    case .field(let name): name
    case .element(let index): String(index)
    }
  }

  var intValue: Int? {
    if case .element(let index) = self { index } else { nil }
  }
}

extension [PathStep] {
  /// The value that these steps lead to, as the start of a sentence: `The field "to[1]"`.
  var subject: String {
    let path = reduce(into: "") { path, step in
      switch step {
      case .field(let name): path += path.isEmpty ? name : ".\(name)"
      case .element(let index): path += "[\(index)]"
      }
    }
    return isEmpty ? "The JSON document" : "The field \(path.quoted)"
  }
}
