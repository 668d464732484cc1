import EarshotClient

enum SendCommand {
  private static let paths = Operand(
    name: "PATH", value: .file, summary: "A file or folder; - is standard input", isRepeatable: true
  )
  private static let name = Option.taking(
    "as", .text(placeholder: "NAME"), "The file name for standard input", standard: "stdin")
  private static let noWait = Option.flag("no-wait", "End once the transfers are queued")

  static let command = Command.driving(
    "send", "Send files and folders, and wait until they are there",
    details: [
      "It invites the peer if need be, and exits 0 only once everything is on the other disk. "
        + "Ctrl-C cancels what has not arrived. Symlinks and special files in a folder are left out "
        + "with a warning; anything else that is left out makes it exit 1.",
      Acquaintance.rule,
    ],
    examples: [
      "earshot send laptop photos/ notes.txt", "pg_dump shop | earshot send nas - --as shop.sql",
    ], operands: [Destination.operand, paths],
    options: [Destination.recipients, name, noWait, Acquaintance.yes]
  ) { call in
    let parcels = try parcels(of: call)
    let session = try await call.reachSession()
    let shipment = try await Shipment(call, in: session, to: call.recipients(in: session))
    let waits = try !call.arguments.isSet(noWait)
    try await Interruption.cancelling { try await shipment.send(parcels, waiting: waits) }
  }

  /// All are checked before anyone is invited.
  private static func parcels(of call: Invocation) throws -> [Parcel] {
    let given = call.arguments[paths]
    let name = call.arguments.text(of: name)
    guard given.count(where: { $0 == "-" }) <= 1 else { throw UsageError("Give - only once.") }
    guard name == nil || given.contains("-") else {
      throw UsageError("--as names standard input, so give - as a PATH.")
    }
    return try given.map {
      $0 == "-"
        ? .flow(.standard, name: name ?? "stdin")
        : try Parcel(path: $0, in: call.arguments.environment)
    }
  }
}
