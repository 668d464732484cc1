import EarshotDomain
import EarshotEncoding
import EarshotModels
import EarshotRuntime
import EarshotSystem
import FoundationEssentials

/// Takes messages from peers. A reliable one is announced and acknowledged only once it is on disk.
@Network
final class Inbox {
  private enum Outcome: Sendable {
    case stored(position: Int64)
    case hadAlready
    case refused(Failure)
  }

  /// An honest sender stays below it, even with a full `SendWindow` on a link that was replaced.
  static let uncommittedLimit = 3 * (SendWindow.byteLimit + Limits.reliableMessageBytes)
  /// A member can bring in new keys without end. So past this many flows, an inbox drops what it
  /// remembers of former members.
  static let maxTrackedFlows = 4 * Limits.groupMembers

  private let context: EngineContext
  private let sessions: SessionRegistry
  private let unstored: UnstoredInbox
  private let drivers: Drivers
  private var freeSpace: FreeSpaceGuard
  private var uncommittedBytes = Tally<Flow>()
  /// They are written to the `RefusalTable` with the flow's next message that is stored.
  private(set) var unrecordedRefusals: [Flow: [RefusalTable.Refusal]] = [:]

  init(
    _ context: EngineContext, folder: DataFolder, sessions: SessionRegistry,
    unstored: UnstoredInbox, drivers: Drivers
  ) {
    self.context = context
    self.sessions = sessions
    self.unstored = unstored
    self.drivers = drivers
    freeSpace = FreeSpaceGuard(on: folder.directory)
  }

  func receive(_ envelope: Envelope, mode: Message.Mode, from peer: PeerID) {
    let now = context.runtime.date
    let refusal = sessions.access.refusal(of: envelope, from: peer, at: now)
    if mode == .reliable {
      store(envelope, from: peer, unless: refusal ?? diskFullFailure(for: envelope))
    } else if refusal == nil {
      context.emit(.messageReceived(Message(envelope, from: peer, mode: mode, receivedAt: now)))
    }
  }

  /// For a reliable message. If it was stored earlier, it gets its receipt all the same.
  func refuse(_ envelope: Envelope, from peer: PeerID, because refusal: Failure) {
    store(envelope, from: peer, unless: refusal)
  }

  private func store(_ envelope: Envelope, from peer: PeerID, unless refusal: Failure?) {
    let driver = drivers[peer]
    // A former member's message may have been stored before it left, and then still gets its
    // receipt. A stranger's is refused without a look at the database.
    if let refusal, !sessions.access.mayHaveBeenMember(peer, of: envelope.session) {
      return driver.acknowledge(envelope.id, refusal: refusal, to: peer)
    }
    let size = envelope.quotaBytes
    let flow = context.flow(with: peer, in: envelope.session)
    guard uncommittedBytes[flow] + size <= Self.uncommittedLimit else {
      return drivers.primary.disconnect(
        peer, because: .protocolViolation(FormatError.outrunsReceipts))
    }
    uncommittedBytes[flow] += size

    commit(envelope, in: flow, unless: refusal) { [self] refusal in
      uncommittedBytes[flow] -= size
      driver.acknowledge(envelope.id, refusal: refusal, to: peer)
    }
  }

  private func commit(
    _ envelope: Envelope, in flow: Flow, unless refusal: Failure?,
    then answer: @escaping @Network (Failure?) -> Void
  ) {
    let peer = flow.peer
    unstored.reserveSlot(in: flow)
    // An expired message needs no record, since its sender does not offer it again.
    if let refusal, refusal != .expired {
      remember([.init(message: envelope.id, cause: refusal)], in: flow)
    }
    let earlier = refusal == nil ? unrecordedRefusals.removeValue(forKey: flow) ?? [] : []
    let now = context.runtime.date
    context.database.write { connection -> Outcome in
      let refusals = RefusalTable(connection: connection)
      try refusals.record(earlier, in: flow)
      let refusal = try refusal ?? refusals.cause(of: envelope.id, from: peer)
      let table = MessageTable(connection: connection)
      if refusal == nil, let position = try table.insert(envelope, from: peer, receivedAt: now) {
        return .stored(position: position)
      }
      return try table.sender(of: envelope.id) == peer ? .hadAlready : .refused(refusal ?? .idTaken)
    } then: { [self] result in
      unstored.fillSlot(in: flow) {
        guard case .success(.stored(let position)) = result else { return }
        context.journal.announce(
          received: Message(envelope, from: peer, mode: .reliable, receivedAt: now), at: position,
          to: flow.app)
        context.report(.messageStored)
      }
      switch result {
      case .success(.stored), .success(.hadAlready):
        answer(nil)
      case .success(.refused(let cause)):
        answer(cause)
      case .failure(let failure):
        Log.error("Cannot save a message from \(peer.short): \(failure)")
        remember(earlier, in: flow)
        refuseUnlessStored(envelope.id, in: flow, because: failure, then: answer)
      }
    }
  }

  /// The write for a duplicate can fail too, since it also records earlier refusals. That message
  /// is stored already, and must be acknowledged.
  private func refuseUnlessStored(
    _ id: MessageID, in flow: Flow, because failure: Failure,
    then answer: @escaping @Network (Failure?) -> Void
  ) {
    let cause = Failure(failure.code, "The recipient could not store it. \(failure.detail)")
    remember([.init(message: id, cause: cause)], in: flow)
    context.database.write {
      try MessageTable(connection: $0).sender(of: id) == flow.peer
    } then: {
      answer($0 == .success(true) ? nil : cause)
    }
  }

  private func remember(_ refusals: [RefusalTable.Refusal], in flow: Flow) {
    if unrecordedRefusals[flow] == nil, unrecordedRefusals.count >= Self.maxTrackedFlows {
      unrecordedRefusals = unrecordedRefusals.filter {
        !sessions.sessions(with: $0.key.peer).isEmpty
      }
    }
    unrecordedRefusals[flow, default: []] += refusals
    let excess = unrecordedRefusals[flow, default: []].count - RefusalTable.keptPerFlow
    unrecordedRefusals[flow]?.removeFirst(max(0, excess))
  }

  private func diskFullFailure(for envelope: Envelope) -> Failure? {
    do {
      try freeSpace.spend(Int64(envelope.quotaBytes))
      return nil
    } catch {
      return Failure(
        "disk_full", "The recipient's disk is nearly full. Send it again once there is room.")
    }
  }
}

extension FormatError {
  static let outrunsReceipts = FormatError("messages come faster than their receipts allow")
}

extension Failure {
  static let idTaken = Failure(
    "refused", "The message's ID is not its sender's own.")
}
