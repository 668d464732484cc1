/// A page of measurements in Prometheus's text format.
package struct Metrics: Sendable {
  package private(set) var text = ""

  package init() {}

  package var response: Response { .text(text, type: "text/plain; version=0.0.4; charset=utf-8") }

  /// A number that goes up and down.
  package mutating func gauge(_ name: String, _ help: String, _ value: some Numeric) {
    add(name, "gauge", help, [("", "\(value)")])
  }

  package mutating func gauge(
    _ name: String, _ help: String, by label: String, _ values: [String: some Numeric]
  ) {
    add(name, "gauge", help, Self.samples(label, values))
  }

  /// A number that only grows. Its name ends in `_total`.
  package mutating func counter(_ name: String, _ help: String, _ value: some Numeric) {
    add(name, "counter", help, [("", "\(value)")])
  }

  package mutating func counter(
    _ name: String, _ help: String, by label: String, _ values: [String: some Numeric]
  ) {
    add(name, "counter", help, Self.samples(label, values))
  }

  private typealias Sample = (labels: String, value: String)

  private mutating func add(_ name: String, _ type: String, _ help: String, _ samples: [Sample]) {
    text += "# HELP \(name) \(help)\n# TYPE \(name) \(type)\n"
    for sample in samples { text += "\(name)\(sample.labels) \(sample.value)\n" }
  }

  private static func samples(_ label: String, _ values: [String: some Numeric]) -> [Sample] {
    values.sorted { $0.key < $1.key }.map { ("{\(label)=\"\(escaped($0.key))\"}", "\($0.value)") }
  }

  private static func escaped(_ value: String) -> String {
    value.unicodeScalars.map { scalar in
      switch scalar {
      case "\\", "\"": "\\\(scalar)"
      case "\n": "\\n"
      default: String(scalar)
      }
    }.joined()
  }
}
