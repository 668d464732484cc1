import EarshotClient

/// Sends what is typed, while a transcript shows what happens.
@MainActor
struct Chat {
  let call: Invocation
  let view: any ChatView
  let transcript: Transcript
  let takesCommands: Bool

  private var session: SessionID { transcript.session.id }

  static func run(in id: SessionID, for call: Invocation) async throws {
    let feed = try await call.gateway.events(in: id)
    let session = try await call.gateway.sessions.get(id)
    let isScreen = Input.standard.isTerminal && Console.output.isScreen && !call.wantsJSON
    let view: any ChatView = isScreen ? try ChatScreen() : PlainChat()
    defer { view.close() }
    let transcript = try await Transcript(of: session, for: call, on: view)
    if isScreen {
      try view.show(["Chat with \(session.title, .bold). \("/help lists the commands.", .dim)"])
      try view.show(transcript.members)
    }
    try await transcript.catchUp()
    let chat = Chat(call: call, view: view, transcript: transcript, takesCommands: isScreen)
    try await withThrowingTaskGroup { group in
      group.addTask { try await transcript.follow(feed) }
      group.addTask { try await chat.speak() }
      defer { group.cancelAll() }
      try await group.next()
    }
  }

  private func speak() async throws {
    while let entry = try await view.nextEntry() {
      guard !entry.isEmpty else { continue }
      do {
        let isCommand = takesCommands && entry.hasPrefix("/") && !entry.contains("\n")
        if isCommand, !entry.hasPrefix("//") {
          guard try await obey(entry) else { return }
        } else {
          try await call.gateway.messages.send(
            String(entry.dropFirst(isCommand ? 1 : 0)), in: session)
        }
      } catch {
        try Task.checkCancellation()
        try view.giveBack(because: error)
      }
    }
  }

  /// Tells whether the chat goes on.
  private func obey(_ entry: String) async throws -> Bool {
    let command = String(entry.prefix { $0 != " " })
    switch command {
    case "/quit": return false
    case "/leave": try await call.gateway.sessions.leave(session)
    case "/who": try view.show(transcript.members)
    case "/help": try transcript.note(ChatCommand.help)
    case "/send":
      let typed = String(entry.dropFirst(command.count).drop { $0 == " " })
      _ = try await parcel(at: typed).handOver(to: call.gateway, for: session, recipients: nil)
    default:
      let hint = suggestion(for: command, in: ["/quit", "/leave", "/who", "/help", "/send"])
      throw UsageError("There is no command \(command.quoted).\(hint) A message may start with //.")
    }
    return true
  }

  /// A terminal quotes the path of a file that is dropped on it, and a person does not.
  private func parcel(at typed: String) throws -> Parcel {
    let words = ShellWords(typed).words.filter { !$0.isEmpty }
    let parcel = try Parcel(
      path: words.count == 1 ? words[0] : typed, in: call.arguments.environment)
    guard case .stored = parcel else { throw UsageError("Give a file or a folder.") }
    return parcel
  }
}
