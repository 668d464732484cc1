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

  private let links: Links
  private let database: Database
  private let expiry = Alarm()
  private var channels: [PeerID: Channel] = [:]
  private var queuedBytes: [PeerID: Int] = [:]

  init(sessions: Sessions, links: Links, database: Database) {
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
    guard let channel = channels[peer], channel.window.wantsBacklog, !channel.isReading else {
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
    guard channels[peer]?.window.settle(receipt.message) == true else { return }
    database.write { connection in
      try MessageTable(connection: connection).position(of: receipt.message).flatMap {
        try DeliveryTable(connection: connection).settle($0, to: peer, error: receipt.refusal)
      }
    } then: { [self] result in
      switch result {
      case .success(let change): change.map(show)
      // The message stays queued, and the next link brings the receipt again.
      case .failure(let problem): Log.error("Cannot save a receipt: \(problem)")
      }
    }
    sendBacklog(to: peer)
  }

  private func show(_ change: DeliveryTable.Change) {
    queuedBytes[change.peer, default: 0] -= change.bytesFreed
    onChange(change.message)
  }

  private func hurry(_ parting: Parting) {
    database.save("the outbox") { [deadline = Date.now + parting.grace] connection in
      for peer in parting.peers {
        try DeliveryTable(connection: connection)
          .hurry(to: peer, in: parting.session, by: deadline, cause: parting.cause)
      }
    }
    Task { await failOverdue() }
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
