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

  private let sessions: Sessions
  private let links: Links
  private let database: Database
  private let emit: (Event) -> Void
  private var uncommittedBytes: [PeerID: Int] = [:]

  init(sessions: Sessions, links: Links, database: Database, emit: @escaping (Event) -> Void) {
    self.sessions = sessions
    self.links = links
    self.database = database
    self.emit = emit
    links.on(ReliableMessage.self) { [unowned self] in try receive($1.envelope, from: $0) }
    links.on(UnreliableMessage.self) { peer, frame in
      guard sessions.refusal(of: peer, in: frame.envelope.session) == nil else { return }
      emit(
        .messageReceived(Message(frame.envelope, from: peer, mode: .unreliable, receivedAt: .now)))
    }
  }

  private func receive(_ envelope: Envelope, from peer: PeerID) throws(WireError) {
    let refusal = sessions.refusal(of: peer, in: envelope.session)
    // A message that was stored before its sender left is still owed its receipt; nothing else is.
    if let refusal, !sessions.hasEverHeld(peer, envelope.session) {
      links.send(Receipt(for: envelope.id, refusal: refusal), to: peer)
      return
    }
    let size = DeliveryTable.size(of: envelope)
    guard uncommittedBytes[peer, default: 0] + size <= Self.uncommittedLimit else {
      throw WireError("messages come faster than their receipts allow")
    }
    uncommittedBytes[peer, default: 0] += size

    let now = Date.now
    database.write { connection -> Outcome in
      let table = MessageTable(connection: connection)
      if refusal == nil, try table.insert(envelope, from: peer, receivedAt: now) != nil {
        return .stored
      }
      return try table.sender(of: envelope.id) == peer ? .hadAlready : .refused(refusal ?? .idTaken)
    } then: { [self] result in
      uncommittedBytes[peer] = uncommittedBytes[peer].flatMap { $0 > size ? $0 - size : nil }
      var refusal: Failure?
      switch result {
      case .success(.stored):
        emit(.messageReceived(Message(envelope, from: peer, mode: .reliable, receivedAt: now)))
      case .success(.hadAlready):
        break
      case .success(.refused(let cause)):
        refusal = cause
      case .failure(let problem):
        Log.error("Cannot save a message from \(peer.short): \(problem)")
        refusal = Failure(problem.code, "The recipient could not store it. \(problem.detail)")
      }
      links.send(Receipt(for: envelope.id, refusal: refusal), to: peer)
    }
  }
}

extension Failure {
  fileprivate static let idTaken = Failure(
    "refused", "The recipient has another sender's message with this ID. Send it again.")
}
