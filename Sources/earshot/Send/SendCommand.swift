import EarshotClient
import EarshotFiles

enum SendCommand {
  private static let paths = Operand(
    name: "PATH", value: .file, summary: "A file or folder; - is standard input", isRepeatable: true
  )
  private static let name = Option.taking(
    "as", .text(placeholder: "NAME"), "The file name for standard input", byDefault: "stdin")
  private static let exclude = Option.taking(
    "exclude", .text(placeholder: "PATTERN"),
    "Leave out names such as '*.tmp', or paths within a folder such as build/cache",
    isRepeatable: true)
  private static let update = Option.flag(
    "update", "Bring the copy from last time up to date, and send only what has changed")
  static let noWait = Option.flag("no-wait", "End once the transfers are queued")

  static let command = Command.client(
    "send", "Send files and folders, and wait until they are there",
    details: [
      "It invites the peer if need be, and exits 0 only once everything is on the other disk. "
        + "Ctrl-C cancels what has not arrived. Special files, symlinks that lead out of their folder, "
        + "and dangling links among several paths are left out with a warning; anything else "
        + "that is left out makes it exit 1.",
      "--update deletes nothing. The peer keeps what it replaces for 30 days in .earshot-versions. "
        + "A file that was changed there stays, and the new one lands beside it.",
      "What goes to several members is summed up at the end, with a command that retries the failed.",
      "To a LocalSend device all paths go as one offer, which waits for the person there.",
      FirstContact.rule,
    ],
    examples: [
      "earshot send laptop photos/ notes.txt",
      "earshot send --update nas ~/Photos",
      "earshot send nas site --exclude .git --exclude '*.log'",
      "pg_dump shop | earshot send nas - --as shop.sql",
    ], operands: [Destination.operand, paths],
    options: [
      Destination.recipients, name, update, exclude, noWait, PINOption.option, FirstContact.yes,
    ]
  ) { cli in
    let pin = try cli.pin()
    let list = try list(of: cli)
    for entry in list.skipped { Console.errors.remark(entry.remark) }
    guard !list.items.isEmpty else { throw Failure("not_sent", "Nothing is left to send.") }
    let waits = try !cli.arguments.isSet(noWait)
    let session = try await cli.openSession(waiting: waits)
    let job = try await SendJob(cli, in: session, to: cli.recipients(in: session))
    try await InterruptHandler.cancelling { try await job.send(list, pin: pin, waiting: waits) }
  }

  private static func list(of cli: Invocation) throws -> SendList {
    let given = cli.arguments[paths]
    let name = cli.arguments.text(of: name)
    guard given.count(where: { $0 == "-" }) <= 1 else { throw UsageError("Give - only once.") }
    guard name == nil || given.contains("-") else {
      throw UsageError("--as names standard input, so give - as a PATH.")
    }
    var list = try SendList(
      cli.arguments.operands[paths] ?? [], after: cli[Destination.operand],
      inputName: name ?? "stdin", excluding: exclusions(of: cli),
      resolver: cli.arguments.environment.paths)
    list.isUpdate = try cli.arguments.isSet(update)
    var names: Set<String> = []
    if list.isUpdate, let twice = list.items.first(where: { !names.insert($0.name).inserted }) {
      throw UsageError(
        "--update: Two paths are named \(twice.name.quoted), and would replace each other. "
          + "Send a folder that holds both.")
    }
    return list
  }

  private static func exclusions(of cli: Invocation) throws(UsageError) -> Exclusions {
    let words = cli.arguments.given(exclude).map(\.word)
    guard words.allSatisfy(\.isUTF8) else {
      throw UsageError("--exclude: A pattern must be UTF-8. Write * for the bytes that are not.")
    }
    do { return try Exclusions(words.map(\.text)) } catch {
      throw UsageError("--exclude: \(error)")
    }
  }
}
