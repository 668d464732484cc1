import EarshotClient
import FoundationEssentials

enum MessageCommands {
  private static let words = Operand(
    name: "TEXT", summary: "The message. Without it, standard input is the message",
    isRequired: false, isRepeatable: true)
  private static let unreliable = Option.flag(
    "unreliable", "Send a datagram, which is quick, small, never stored, and may be lost")
  private static let noWait = Option.flag("no-wait", "End once the message is queued")
  private static let search = Option.taking(
    "search", .text(placeholder: "TEXT"), "Show only messages that hold this")
  private static let limit = Option.taking(
    "limit", .text(placeholder: "N"), "How many of the latest to show", standard: "50")

  static let say = Command.driving(
    "say", "Send a message, and wait until it is delivered",
    details: [
      "It invites the peer if need be. A message for a member that is away stays queued, even if "
        + "the command is interrupted. Input that is not UTF-8 goes as a binary message.",
      Acquaintance.rule,
    ], examples: ["earshot say laptop The build is done", "df -h | earshot say team"],
    operands: [Destination.operand, words],
    options: [Destination.recipients, unreliable, noWait, Acquaintance.yes]
  ) { call in
    let content = try await content(of: call)
    let session = try await call.reachSession()
    let recipients = try call.recipients(in: session)
    let mode: Message.Mode = try call.arguments.isSet(unreliable) ? .unreliable : .reliable
    let messages = call.gateway.messages
    var message =
      if let text = String(validating: content, as: UTF8.self) {
        try await messages.send(text, in: session.id, to: recipients, mode: mode)
      } else {
        try await messages.send(Data(content), in: session.id, to: recipients, mode: mode)
      }
    if mode == .reliable, try !call.arguments.isSet(noWait) {
      session.remarkOnAbsence(of: recipients)
      message = try await messages.outcome(of: message.id)
    }
    try call.show(message, as: [])
    if let failures = message.failures(
      naming: try await Names(call.gateway, of: session.members.map(\.id)))
    {
      throw Failure("not_delivered", failures)
    }
  }

  static let history = Command.driving(
    "history", "Show or search a session's messages", operands: [Destination.operand],
    options: [search, limit]
  ) { call in
    let count = try call.arguments.number(of: limit, in: Limits.pageSize) ?? 50
    let page = try await call.gateway.messages.list(
      in: call.existingSession().id, matching: call.arguments.text(of: search),
      page: PageRequest(.end, limit: count))
    let names = try await Names(call.gateway, of: page.items.map(\.from))
    try call.show(page, as: page.items.flatMap { $0.lines(naming: names) })
  }

  private static func content(of call: Invocation) async throws -> [UInt8] {
    let typed = call.arguments[words]
    guard typed.isEmpty else { return Array(typed.joined(separator: " ").utf8) }
    guard !Input.standard.isTerminal else {
      throw UsageError("TEXT is missing. Give the message, or pipe it in.")
    }
    var bytes: [UInt8] = []
    while let piece = try await Input.standard.read() {
      bytes += piece
      guard bytes.count <= Limits.reliableMessageBytes + 1 else {
        throw Failure(
          "message_too_large", "A message takes 1 MiB at most. 'earshot send PEER -' sends a file.")
      }
    }
    // As with $(…), the line break that ends a command's output is not part of the text.
    if bytes.last == UInt8(ascii: "\n"), String(validating: bytes, as: UTF8.self) != nil {
      bytes.removeLast()
    }
    guard !bytes.isEmpty else {
      throw UsageError("The input is empty, so there is nothing to say.")
    }
    return bytes
  }
}
