import EarshotClient

enum ChatCommand {
  static let help =
    "/send PATH sends a file or folder, /who lists the members, /leave ends the session, and /quit "
    + "or Ctrl-D closes the chat and keeps the session. To start a message with a slash, type two."

  static let command = Command.driving(
    "chat", "Chat with a peer or a group",
    details: [
      "It invites the peer if need be. " + help,
      "Away from a terminal, or with --json, each line of input is a message and nothing else.",
      Acquaintance.rule,
    ], operands: [Destination.operand], options: [Acquaintance.yes]
  ) { call in
    let session = try await call.reachSession()
    guard session.state == .open else {
      throw Failure(
        "session_ended", "That session has ended. 'earshot history' shows its messages.")
    }
    try await Interruption.cancelling { try await Chat.run(in: session.id, for: call) }
  }
}
