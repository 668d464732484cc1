import EarshotClient

/// One run of a command that drives a gateway.
struct Invocation: Sendable {
  static let commonOptions = [json, dataFolder, url]

  static let json = Option.flag("json", "Print JSON, with the API's own objects")
  private static let dataFolder = Option(
    name: "data-dir", value: .folder, summary: "The data folder of the gateway to drive",
    standard: "~/.local/share/earshot")
  private static let url = Option(
    name: "url", value: .text(placeholder: "URL"),
    summary: "The address of the gateway to drive; EARSHOT_TOKEN holds its token")

  let arguments: Arguments
  let gateway: GatewayClient
  let wantsJSON: Bool

  init(_ arguments: Arguments) throws {
    self.arguments = arguments
    wantsJSON = try arguments.isSet(Self.json)
    let environment = arguments.environment
    let token = try environment.token(in: "EARSHOT_TOKEN")
    let namesFolder = arguments.options[Self.dataFolder] != nil
    guard !namesFolder || arguments.options[Self.url] == nil else {
      throw UsageError("Give either --data-dir or --url.")
    }
    let remote =
      namesFolder
      ? nil : try arguments.value(of: Self.url) { try GatewayClient(url: $0, token: token) }
    gateway =
      try remote
      ?? GatewayClient(
        dataFolder: arguments.path(of: Self.dataFolder) ?? environment.standardDataFolder(),
        token: token)
  }

  /// The value of an operand that is required.
  subscript(operand: Operand) -> String { arguments[operand].first ?? "" }

  func refuseJSON() throws(UsageError) {
    if wantsJSON { throw UsageError("The output is the content itself, so --json has no meaning.") }
  }

  /// Prints a result: as JSON, or as lines for people.
  func show(_ result: some Encodable, as lines: [Line]) throws {
    try wantsJSON ? Console.output.write(json: result) : Console.output.show(lines)
  }

  /// Prints a list. That it is empty is a remark, so that a script can count the lines.
  func show<Item: Codable & Sendable>(
    list items: [Item], heads: [String], ifEmpty remark: Line, row: (Item) -> [Line]
  ) throws {
    let lines = items.isEmpty ? [] : Table.lines(heads: heads, items.map(row))
    try show(Page(items: items), as: lines)
    if items.isEmpty, !wantsJSON { Console.errors.remark(remark) }
  }
}

extension Command {
  /// A command that drives a gateway, and so takes the common options after its own.
  static func driving(
    _ name: String, _ summary: String, details: [String] = [], examples: [String] = [],
    operands: [Operand] = [], options: [Option] = [],
    run: @escaping @Sendable (Invocation) async throws -> Void
  ) -> Command {
    Command(
      name: name, summary: summary, details: details, examples: examples, operands: operands,
      options: options + Invocation.commonOptions
    ) { try await run(Invocation($0)) }
  }
}

/// These have no variables: `EARSHOT_NAME` or `EARSHOT_RELAY` is meant for the gateway, and a
/// forgotten `EARSHOT_YES` would answer questions that were never seen.
extension Option {
  static func flag(_ name: String, letter: Character? = nil, _ summary: String) -> Option {
    Option(name: name, letter: letter, summary: summary, readsEnvironment: false)
  }

  static func taking(
    _ name: String, _ value: ValueKind, _ summary: String, standard: String? = nil,
    isRepeatable: Bool = false
  ) -> Option {
    Option(
      name: name, value: value, summary: summary, standard: standard, isRepeatable: isRepeatable,
      readsEnvironment: false)
  }
}
