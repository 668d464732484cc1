import EarshotHTTP
import EarshotModels

/// The query parameters that several resources share.
extension Query {
  /// `?limit=` with `?after=` or `?before=`.
  func page() throws(Problem) -> PageRequest {
    let sizes = Limits.pageSize
    let limit = try value(
      "limit", expected: "a whole number from \(sizes.lowerBound) to \(sizes.upperBound)"
    ) { Int($0).flatMap { sizes.contains($0) ? $0 : nil } }
    var page =
      switch (try value("after"), try value("before")) {
      case (nil, nil): PageRequest(.start)
      case (let id?, nil): PageRequest(.after(id.trimmed))
      case (nil, "end"): PageRequest(.end)
      case (nil, let id?): PageRequest(.before(id.trimmed))
      case (_?, _?): throw Self.invalid("after", "cannot go with \"before\". Give one of them.")
      }
    if let limit { page.limit = limit }
    return page
  }

  /// `?wait=`.
  func wait(byDefault standard: Duration = .zero) throws(Problem) -> Duration {
    try seconds("wait") ?? standard
  }

  func seconds(_ name: String) throws(Problem) -> Duration? {
    let longest = 86_400
    return try value(name, expected: "a number of seconds from 0 to \(longest)") {
      Double($0).flatMap { (0...Double(longest)).contains($0) ? Duration.seconds($0) : nil }
    }
  }

  /// `?state=`.
  func state<State: RawRepresentable<String> & CaseIterable>() throws(Problem) -> State? {
    try value(
      "state", expected: "one of \(State.allCases.map(\.rawValue).joined(separator: ", "))",
      State.init(rawValue:))
  }

  /// False unless it is given. `?update` alone is `?update=true`.
  func flag(_ name: String) throws(Problem) -> Bool {
    let spellings = ["true": true, "1": true, "": true, "false": false, "0": false]
    return try value(name, expected: "true or false") { spellings[$0.lowercased()] } ?? false
  }

  /// `?batch=`.
  func batch() throws(Problem) -> BatchID? {
    try value(
      "batch", expected: "a transfer's \"batch\", or a new ID of that form", BatchID.init(typed:))
  }

  /// For a deletion, which would take more than was meant if a parameter were misspelt.
  func refuseAll(but known: String...) throws(Problem) {
    guard let other = names.first(where: { !known.contains($0) }) else { return }
    throw Self.invalid(other, "is unknown here. Give only \(known.joined(separator: ", ")).")
  }

  /// `?session=`.
  func session() throws(Problem) -> SessionID? {
    try value("session", expected: "the ID of a session", SessionID.init(typed:))
  }

  /// The repeated `?to=`; nil means every other member.
  ///
  /// Any parameter but those in `known` is refused, since a misspelt `to` would send to everybody.
  func recipients(besides known: Set<String> = []) throws(Problem) -> [String]? {
    if let other = names.first(where: { $0 != "to" && !known.contains($0) }) {
      throw Self.invalid(other, "is unknown. Name recipients with \"to\".")
    }
    return names.contains("to") ? try all("to") : nil
  }
}
