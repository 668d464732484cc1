import EarshotClient

/// Prints what a link's guests do: as lines for people, or as one line of JSON for each event.
struct GuestReport {
  var names: NameCache
  private(set) var tally = TransferTally()

  private let screen: FooterScreen
  private let wantsJSON: Bool
  /// A program that reads the output needs a line for each file, where a person wants a sum.
  private let sumsUp: Bool
  /// Each guest's transfer lists the same entries, which are reported once.
  private var reportedSkips: Set<Transfer.Skipped> = []

  init(for cli: Invocation, on screen: FooterScreen) {
    self.screen = screen
    names = NameCache(empty: cli.gateway)
    wantsJSON = cli.wantsJSON
    sumsUp = Console.output.isTerminal
  }

  func show(_ invitation: Invitation, isNew: Bool) throws {
    try showJSON(isNew ? .invitationReceived(invitation) : .invitationUpdated(invitation))
    let outcome: String? =
      switch invitation.state {
      case .pending: nil
      case .accepted: "is connected"
      case .declined: "was declined"
      case .cancelled, .failed: "is no longer waiting"
      case .expired: "got no answer in time"
      }
    if let outcome { screen.remark("\(names[invitation.peer], .bold) \(outcome).") }
  }

  func showDeparture(of guest: PeerID) { screen.remark("\(names[guest], .bold) has left.") }

  func show(_ message: Message) throws {
    try wantsJSON ? showJSON(.messageReceived(message)) : screen.show(message.lines(naming: names))
  }

  mutating func note(_ transfer: Transfer) throws {
    for entry in transfer.skippedPaths where reportedSkips.insert(entry).inserted {
      screen.remark(entry.remark)
    }
    guard tally.note(transfer) else { return }
    try showJSON(.transferUpdated(transfer))
    if !sumsUp { try showBursts(all: true) }
  }

  /// Prints the bursts that have gone quiet, and redraws the progress.
  mutating func refresh() throws {
    try showBursts(all: false)
    screen.setProgress(tally.progress(naming: names, width: screen.width))
  }

  /// Prints all that is left. Whatever is unfinished has failed with the link.
  mutating func finish() throws {
    screen.setProgress(nil)
    for var transfer in tally.unfinished {
      (transfer.state, transfer.error) = (.failed, Failure("link_ended", "The link has ended."))
      tally.note(transfer)
    }
    try showBursts(all: true)
  }

  private mutating func showBursts(all: Bool) throws {
    for burst in tally.takeBursts(all: all) {
      if burst.first.state != .completed {
        screen.remark(burst.summary(naming: names))
      } else if !wantsJSON {
        try screen.show([burst.summary(naming: names)])
      }
    }
  }

  private func showJSON(_ event: Event) throws {
    guard wantsJSON else { return }
    try screen.show(json: EventLine(name: event.name.rawValue, subject: event.subject))
  }
}
