import EarshotClient
import EarshotModels
import FoundationEssentials

enum SayCommand {
  private static let words = Operand(
    name: "TEXT", summary: "The message. Without it, standard input is the message",
    isRequired: false, isRepeatable: true, isFreeText: true)
  private static let unreliable = Option.flag(
    "unreliable", "Send a datagram, which is quick, small, never stored, and may be lost")
  private static let noWait = Option.flag("no-wait", "End once the message is queued")

  static let command = Command.client(
    "say", "Send a message, and wait until it is delivered",
    details: [
      "It invites the peer if need be. A message for a member that is away stays queued, even if "
        + "the command is interrupted. Input that is not UTF-8 goes as a binary message.",
      "Give options before PEER. Put text that holds a word like -y in quotes, or after --.",
      FirstContact.rule,
    ], examples: ["earshot say laptop The build is done", "df -h | earshot say team"],
    operands: [Destination.operand, words],
    options: [Destination.recipients, unreliable] + MessageOptions.all + [
      noWait, PINOption.option, FirstContact.yes,
    ]
  ) { cli in
    let pin = try cli.pin()
    let options = try MessageOptions(cli.arguments)
    let content = try await content(of: cli)
    let waits = try !cli.arguments.isSet(noWait)
    let mode: Message.Mode = try cli.arguments.isSet(unreliable) ? .unreliable : .reliable
    let session = try await cli.openSession(waiting: waits && mode == .reliable)
    let recipients = try cli.recipients(in: session)
    let messages = options.applied(to: cli.gateway.messages).with(pin: pin)
    // Only events tell how an unstored message fares, so their feed opens before it is sent.
    let followsFeed = !options.stores && mode == .reliable && waits
    let updates =
      followsFeed
      ? try await cli.gateway.events([.messageUpdated, .sessionDeleted], in: session.id) : nil
    var message =
      if let text = String(validating: content, as: UTF8.self) {
        try await messages.send(text, in: session.id, to: recipients, mode: mode)
      } else {
        try await messages.send(Data(content), in: session.id, to: recipients, mode: mode)
      }
    let isInSharedHistory = session.history == .shared && message.to == nil && options.ttl == nil
    let viaOthers = isInSharedHistory ? ", also by way of others" : ""
    let caveat = "Ctrl-C ends the wait, and the message still goes\(viaOthers)."
    let absences = Absences(
      in: session, of: recipients, at: cli.gateway,
      caveat: session.kind == .group && options.stores ? caveat : nil)
    if mode == .reliable, waits {
      let watch = absences.announce()
      defer { watch.cancel() }
      let phone = try await cli.gateway.peers.partner(in: session)?.announceWaitForReading()
      defer { phone?.cancel() }
      if let updates {
        message = try await outcome(ofUnstored: message, in: updates)
      } else {
        message = try await messages.outcome(of: message.id)
      }
    } else {
      try await absences.noteNamesakes()
    }
    try cli.show(message, as: [])
    if let failures = message.failures(
      naming: try await NameCache(cli.gateway, of: session.members.map(\.id)))
    {
      let advice = PINOption.advice(
        for: message.errors?.values.first, command: "earshot say --pin PIN PEER TEXT")
      throw Failure("not_delivered", failures + (advice.map { " \($0)" } ?? ""))
    }
  }

  private static func outcome(ofUnstored sent: Message, in updates: GatewayClient.Events)
    async throws -> Message
  {
    var latest = sent
    var feed = updates.makeAsyncIterator()
    while latest.delivery?.values.contains(.queued) == true {
      switch try await feed.next(isolation: #isolation) {
      case .event(.sessionDeleted)?:
        throw Failure("not_delivered", "The session was erased before the message was delivered.")
      case .event(let event)?:
        if let message = event.message, message.id == sent.id { latest = message }
      case .interrupted?:
        throw Failure(
          "connection_lost",
          "The gateway went away. The message was not stored, and may not have arrived.")
      case .reset?:
        throw Failure(
          "not_delivered", "Events were missed, so it is not known whether the message arrived.")
      case .resumed?: continue
      case nil: throw CancellationError()
      }
    }
    return latest
  }

  private static func content(of cli: Invocation) async throws -> [UInt8] {
    let typed = cli.arguments[words]
    // The shell has removed any quotes, so `use -y` cannot be told from `"$text" -y`.
    if typed.count > 1 || typed.first?.words.count == 1 {
      for option in cli.arguments.optionsBesideText {
        Console.errors.remark(
          "\(option) is taken as an option, and the text is \(cli[words].quoted).")
      }
    }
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
