import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol
import EarshotStore
import FoundationEssentials

/// Takes messages from peers. A reliable one is announced and acknowledged only once it is on disk.
@Network
final class Inbox {
  private enum Outcome: Sendable {
    case stored
    case hadAlready
    case refused(Failure)
  }

  /// A sender may have one window on its way, and another from a link that has been replaced.
  private static let uncommittedLimit = 3 * (SendWindow.byteLimit + Limits.reliableMessageBytes)

  private let crypto: any Cryptography
  private var allowance: DiskAllowance
  private let sessions: Sessions
  private let links: Links
  private let database: Database
  private let emit: (Event) -> Void
  private var uncommittedBytes: [PeerID: Int] = [:]
  private var unrecordedRefusals: [PeerID: [RefusalTable.Refusal]] = [:]

  init(
    identity: Identity, folder: DataFolder, sessions: Sessions, links: Links, database: Database,
    emit: @escaping (Event) -> Void
  ) {
    crypto = identity
    allowance = DiskAllowance(on: folder.directory)
    self.sessions = sessions
    self.links = links
    self.database = database
    self.emit = emit
    links.on(ReliableMessage.self) { [unowned self] in try receive($1.envelope, from: $0) }
    links.on(UnreliableMessage.self) { peer, frame in
      guard sessions.refusal(of: peer, in: frame.envelope.session) == nil,
        frame.envelope.id.isFrom(peer, using: identity)
      else { return }
      emit(
        .messageReceived(Message(frame.envelope, from: peer, mode: .unreliable, receivedAt: .now)))
    }
  }

  private func receive(_ envelope: Envelope, from peer: PeerID) throws(WireError) {
    let isOwn = envelope.id.isFrom(peer, using: crypto)
    let refusal =
      isOwn
      ? sessions.refusal(of: peer, in: envelope.session) ?? lackOfRoom(for: envelope) : .idTaken
    // A member's message may have been stored before the reason to refuse it arose, and is then
    // still owed its receipt. A stranger's costs no look at the database.
    if let refusal, !sessions.hasEverHeld(peer, envelope.session) {
      links.send(Receipt(for: envelope.id, refusal: refusal), to: peer)
      return
    }
    let size = DeliveryTable.size(of: envelope)
    guard uncommittedBytes[peer, default: 0] + size <= Self.uncommittedLimit else {
      throw WireError("messages come faster than their receipts allow")
    }
    uncommittedBytes[peer, default: 0] += size

    commit(envelope, from: peer, unless: refusal) { [self] refusal in
      uncommittedBytes[peer] = uncommittedBytes[peer].flatMap { $0 > size ? $0 - size : nil }
      links.send(Receipt(for: envelope.id, refusal: refusal), to: peer)
    }
  }

  private func commit(
    _ envelope: Envelope, from peer: PeerID, unless refusal: Failure?,
    then answer: @escaping @Network (Failure?) -> Void
  ) {
    if let refusal { remember([.init(message: envelope.id, cause: refusal)], of: peer) }
    let earlier = refusal == nil ? unrecordedRefusals.removeValue(forKey: peer) ?? [] : []
    let now = Date.now
    database.write { connection -> Outcome in
      let refusals = RefusalTable(connection: connection)
      try refusals.record(earlier, of: peer)
      let refusal = try refusal ?? refusals.cause(of: envelope.id, from: peer)
      let table = MessageTable(connection: connection)
      if refusal == nil, try table.insert(envelope, from: peer, receivedAt: now) != nil {
        return .stored
      }
      return try table.sender(of: envelope.id) == peer ? .hadAlready : .refused(refusal ?? .idTaken)
    } then: { [self] result in
      switch result {
      case .success(.stored):
        emit(.messageReceived(Message(envelope, from: peer, mode: .reliable, receivedAt: now)))
        answer(nil)
      case .success(.hadAlready):
        answer(nil)
      case .success(.refused(let cause)):
        answer(cause)
      case .failure(let problem):
        Log.error("Cannot save a message from \(peer.short): \(problem)")
        remember(earlier, of: peer)
        refuseUnlessStored(envelope.id, from: peer, because: problem, then: answer)
      }
    }
  }

  /// A repeat of a stored message fails too, if it was to record refusals on a disk that is full.
  private func refuseUnlessStored(
    _ id: MessageID, from peer: PeerID, because problem: Problem,
    then answer: @escaping @Network (Failure?) -> Void
  ) {
    let cause = Failure(problem.code, "The recipient could not store it. \(problem.detail)")
    remember([.init(message: id, cause: cause)], of: peer)
    database.write {
      try MessageTable(connection: $0).sender(of: id) == peer
    } then: {
      answer($0 == .success(true) ? nil : cause)
    }
  }

  private func remember(_ refusals: [RefusalTable.Refusal], of peer: PeerID) {
    unrecordedRefusals[peer, default: []] += refusals
    let excess = unrecordedRefusals[peer, default: []].count - RefusalTable.keptPerPeer
    unrecordedRefusals[peer]?.removeFirst(max(0, excess))
  }

  private func lackOfRoom(for envelope: Envelope) -> Failure? {
    do {
      try allowance.spend(Int64(DeliveryTable.size(of: envelope)))
      return nil
    } catch {
      return Failure(
        "disk_full", "The recipient's disk is nearly full. Send it again once there is room.")
    }
  }
}

extension Failure {
  fileprivate static let idTaken = Failure(
    "refused", "The message's ID is not its sender's own.")
}
