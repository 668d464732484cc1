import EarshotClient
import EarshotModels

/// One run of a client command: its arguments, and the gateway that it calls.
struct Invocation: Sendable {
  static let commonOptions = [json, dataFolder, url, app]

  static let json = Option.flag("json", "Print JSON, with the API's own objects")
  private static let dataFolder = Option(
    name: "data-dir", value: .folder, summary: "The data folder of the gateway to drive",
    byDefault: "~/.local/share/earshot")
  private static let url = Option(
    name: "url", value: .text(placeholder: "URL"),
    summary: "The address of the gateway to drive; EARSHOT_TOKEN holds its token")
  static let app = Option(
    name: "app", value: .known([.app], placeholder: "NAME"),
    summary: "Act as this app, which has its own peers, invitations and sessions")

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
    let owner =
      try remote
      ?? GatewayClient(
        dataFolder: arguments.path(of: Self.dataFolder)
          ?? StandardFolders(environment: environment).data(),
        token: token)
    // An empty `--app` overrides `EARSHOT_APP`.
    gateway =
      try arguments.value(of: Self.app) { $0.isEmpty ? owner : try owner.acting(as: $0) } ?? owner
  }

  /// The value of an operand; empty if it was not given.
  subscript(operand: Operand) -> String { arguments[operand].joined(separator: " ") }

  func refuseJSON() throws(UsageError) {
    if wantsJSON { throw UsageError("The output is the content itself, so --json has no meaning.") }
  }

  /// Prints a result: as JSON, or as lines for people.
  func show(_ result: some Encodable, as lines: [Line]) throws {
    try wantsJSON ? Console.output.write(json: result) : Console.output.show(lines)
  }

  /// Prints a list. `ifEmpty` goes to standard error, so that a script can count the lines.
  func show<Item: Codable & Sendable>(
    list items: [Item], headers: [String], ifEmpty remark: Line, row: (Item) -> [Line]
  ) throws {
    let lines = items.isEmpty ? [] : TextTable.lines(headers: headers, items.map(row))
    try show(Page(items: items), as: lines)
    if items.isEmpty, !wantsJSON { Console.errors.remark(remark) }
  }
}

extension Arguments {
  /// Overrides `--app` and `EARSHOT_APP`.
  mutating func actAsOwner() {
    options[Invocation.app] = [SourcedValue(word: Word(""), source: Invocation.app.spelling)]
  }
}

extension Command {
  /// A command that calls a running gateway. It takes `Invocation.commonOptions` after its own.
  static func client(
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

/// These options of client commands do not read the environment: `EARSHOT_NAME` or `EARSHOT_RELAY` is
/// meant for the gateway, and a forgotten `EARSHOT_YES` would skip prompts unnoticed.
extension Option {
  static func flag(_ name: String, letter: Character? = nil, _ summary: String) -> Option {
    Option(name: name, letter: letter, summary: summary, readsEnvironment: false)
  }

  static func taking(
    _ name: String, _ value: ValueKind, _ summary: String, byDefault: String? = nil,
    isRepeatable: Bool = false
  ) -> Option {
    Option(
      name: name, value: value, summary: summary, byDefault: byDefault, isRepeatable: isRepeatable,
      readsEnvironment: false)
  }
}
