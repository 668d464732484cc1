import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol
import EarshotStore
import FoundationEssentials

/// Carries committed messages to their recipients, in order, until each has a receipt or fails.
@Network
final class Outbox {
  /// The sending to one peer over one link.
  private final class Channel {
    var window = SendWindow()
    var isReading = false
  }

  /// Deadlines are days off and by the wall clock, which timers do not follow through a suspend.
  private static let longestSleep = Duration.seconds(3600)

  var onChange: (Message) -> Void = { _ in }

  private let me: PeerID
  private let links: Links
  private let database: Database
  private let expiry = Alarm()
  private var channels: [PeerID: Channel] = [:]
  private var queuedBytes: [PeerID: Int] = [:]
  /// Writes that the store has refused, as on a full disk. No backlog is sent while there are any.
  private var unsaved: [() -> Void] = []
  private let retry = Alarm()

  init(of me: PeerID, sessions: Sessions, links: Links, database: Database) {
    self.me = me
    self.links = links
    self.database = database
    links.onChange { [unowned self] peer, change in
      channels[peer] = if case .up = change { Channel() } else { nil }
      sendBacklog(to: peer)
    }
    links.on(Receipt.self) { [unowned self] in receive($1, from: $0) }
    sessions.onParting { [unowned self] in hurry($0) }
    sessions.settlePartings = { [unowned self] in await failOverdue() }
    sessions.onErase { [unowned self] _ in recount() }
    recount()
    Task { await failOverdue() }
  }

  func hasRoom(for envelope: Envelope, to peer: PeerID) -> Bool {
    queuedBytes[peer, default: 0] + DeliveryTable.size(of: envelope)
      <= Limits.undeliveredBytesPerPeer
  }

  /// Takes a message whose commit has just been reported, so calls come in the outbox's order.
  func dispatch(_ envelope: Envelope, at position: Int64, to peer: PeerID) {
    queuedBytes[peer, default: 0] += DeliveryTable.size(of: envelope)
    if channels[peer]?.window.admit(fresh: envelope, at: position) == true {
      links.send(ReliableMessage(envelope), to: peer)
    } else {
      sendBacklog(to: peer)
    }
  }

  private func sendBacklog(to peer: PeerID) {
    guard let channel = channels[peer], channel.window.wantsBacklog, !channel.isReading,
      unsaved.isEmpty
    else {
      return
    }
    channel.isReading = true
    // Read in turn with the writes, so that each message is either in this page or dispatched after it.
    database.write { [window = channel.window] in
      try DeliveryTable(connection: $0).backlog(for: peer, after: window.cursor, room: window.room)
    } then: { [self] result in
      guard channels[peer] === channel else { return }
      switch result {
      case .success(let backlog):
        channel.isReading = false
        channel.window.admit(backlog: backlog.messages, isAll: backlog.isAll)
        for message in backlog.messages { links.send(ReliableMessage(message.envelope), to: peer) }
      case .failure(let problem):
        Log.error("Cannot read the outbox: \(problem)")
        Task {
          await pause(for: .seconds(1))
          channel.isReading = false
          sendBacklog(to: peer)
        }
      }
    }
  }

  private func receive(_ receipt: Receipt, from peer: PeerID) {
    guard let sent = channels[peer]?.window[receipt.message] else { return }
    channels[peer]?.window.settle(receipt.message)
    save("a receipt") { [me] in
      try DeliveryTable(connection: $0).settle(sent, from: me, to: peer, error: receipt.refusal)
    } then: { [self] in
      $0.map(show)
    }
    sendBacklog(to: peer)
  }

  /// Tries until the store takes it.
  private func save<Value: Sendable>(
    _ what: String, _ work: @escaping Database.Work<Value>,
    then use: @escaping @Network (Value) -> Void
  ) {
    database.write(work) { [self] result in
      switch result {
      case .success(let value): use(value)
      case .failure(let problem):
        unsaved.append { self.save(what, work, then: use) }
        guard !retry.isSet else { return }
        Log.error("Cannot save \(what) yet: \(problem)")
        retry.set(after: .seconds(2)) { [weak self] in self?.saveAgain() }
      }
    }
  }

  private func saveAgain() {
    for attempt in unsaved { attempt() }
    unsaved = []
    // It reports after those, by when it is known whether any is left.
    database.write { _ in
    } then: { [self] _ in
      for peer in channels.keys { sendBacklog(to: peer) }
    }
  }

  private func show(_ change: DeliveryTable.Change) {
    queuedBytes[change.peer, default: 0] -= change.bytesFreed
    onChange(change.message)
  }

  private func hurry(_ parting: Parting) {
    save("a parting") { [deadline = Date.now + parting.grace] connection in
      for peer in parting.peers {
        try DeliveryTable(connection: connection)
          .hurry(to: peer, in: parting.session, by: deadline, cause: parting.cause)
      }
    } then: {
      Task { await self.failOverdue() }
    }
  }

  private func failOverdue() async {
    var delay = Self.longestSleep
    do {
      while true {
        let (changes, next) = try await database.write {
          try DeliveryTable(connection: $0).failOverdue()
        }
        for change in changes { show(change) }
        guard changes.isEmpty else { continue }
        if let next { delay = min(delay, .seconds(next.timeIntervalSinceNow)) }
        break
      }
    } catch {
      Log.error("Cannot expire messages: \(error)")
      delay = .seconds(10)
    }
    expiry.set(after: delay) { [weak self] in Task { await self?.failOverdue() } }
  }

  private func recount() {
    database.write {
      try DeliveryTable(connection: $0).queuedBytes()
    } then: { [self] result in
      if case .success(let counted) = result { queuedBytes = counted }
    }
  }
}
