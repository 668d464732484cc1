import EarshotClient
import EarshotModels

/// Sends each entry that is typed, while a `Transcript` shows the session's events.
@MainActor
struct Chat {
  private static let bareCommands = ["/quit", "/leave", "/who", "/help"]

  let cli: Invocation
  let view: any ChatView
  let transcript: Transcript
  let takesCommands: Bool
  let givenPIN: PIN?
  let options: MessageOptions

  private var session: SessionID { transcript.session.id }
  /// A PIN that the device has refused is not sent again, since three wrong ones lock the sender out.
  private var pin: PIN? { transcript.hasSeenWrongPIN ? nil : givenPIN }

  static func run(in id: SessionID, pin: PIN?, options: MessageOptions, for cli: Invocation)
    async throws
  {
    let feed = try await cli.gateway.events(in: id)
    let session = try await cli.gateway.sessions.get(id)
    let isScreen = Input.standard.isTerminal && Console.output.isScreen && !cli.wantsJSON
    let view: any ChatView = isScreen ? try ChatScreen() : PlainChat()
    defer { view.close() }
    let transcript = try await Transcript(of: session, for: cli, on: view)
    if isScreen {
      try view.show(["Chat with \(session.title, .bold). \("/help lists the commands.", .dim)"])
      try view.show(transcript.members + session.notices)
    }
    for member in session.skippedMembers { try transcript.note(member.skipNotice) }
    try await transcript.catchUp()
    let chat = Chat(
      cli: cli, view: view, transcript: transcript, takesCommands: isScreen, givenPIN: pin,
      options: options)
    try await withThrowingTaskGroup { group in
      group.addTask { try await transcript.follow(feed) }
      group.addTask { try await chat.sendEntries() }
      defer { group.cancelAll() }
      try await group.next()
    }
  }

  private func sendEntries() async throws {
    while let entry = try await view.nextEntry() {
      guard !entry.isEmpty else { continue }
      do {
        let isCommand = takesCommands && entry.hasPrefix("/") && !entry.contains("\n")
        if isCommand, !entry.hasPrefix("//") {
          guard try await runCommand(entry) else { return }
        } else {
          try await options.applied(to: cli.gateway.messages).with(pin: pin).send(
            String(entry.dropFirst(isCommand ? 1 : 0)), in: session)
        }
      } catch {
        try Task.checkCancellation()
        try view.handleSendError(error)
      }
    }
  }

  /// Runs a slash command. Returns false to close the chat.
  private func runCommand(_ entry: String) async throws -> Bool {
    let command = String(entry.prefix { $0 != " " })
    switch command {
    case _ where entry.words.count > 1 && Self.bareCommands.contains(command):
      throw UsageError("\(command) takes no more words. A message may start with //.")
    case "/quit": return false
    case "/leave" where transcript.session.isHostedHere:
      try transcript.note(
        "This gateway is the host, so leaving ends the group for everyone. To do that, /quit and "
          + "then: earshot leave \(transcript.session.shellArgument)")
    case "/leave": try await cli.gateway.sessions.leave(session)
    case "/who": try view.show(transcript.members)
    case "/help": try transcript.note(ChatCommand.help)
    case "/send":
      let typed = String(entry.dropFirst(command.count).drop { $0 == " " })
      _ = try await item(at: typed).submit(to: cli.gateway, for: session, recipients: nil, pin: pin)
    default:
      let hint = suggestion(for: command, in: Self.bareCommands + ["/send"])
      throw UsageError("There is no command \(command.quoted).\(hint) A message may start with //.")
    }
    return true
  }

  /// Takes a quoted path, as a terminal types for a dropped file, or an unquoted one with spaces.
  private func item(at typed: String) throws -> SendItem {
    let words = ShellWords(typed).words.filter { !$0.isEmpty }
    let path = try cli.arguments.environment.paths.operand(
      Word(words.count == 1 ? words[0] : typed))
    let item = try SendItem(path)
    guard case .onDisk = item else { throw UsageError("Give a file or a folder.") }
    return item
  }
}
