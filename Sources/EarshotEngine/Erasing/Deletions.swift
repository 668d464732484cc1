import EarshotModels
import EarshotRuntime
import EarshotStore

/// Deletes messages and settled transfers from this gateway's history, as thoroughly as a session.
@Network
package final class Deletions {
  /// Tells the feed of that app, or for nil of the owner, to drop the events about these.
  package var reportToFeed: @Network (Set<SendID>, Set<InvitationID>, AppName?) -> Void = {
    _, _, _ in
  }

  private let context: EngineContext
  private let sessions: SessionRegistry
  private let peers: PeerRegistry
  private let invitations: InvitationRegistry
  private let transfers: TransferStore
  private let kept: KeptContent
  private let eraser: Eraser

  init(
    _ context: EngineContext, sessions: SessionRegistry, peers: PeerRegistry,
    invitations: InvitationRegistry, transfers: TransferStore, kept: KeptContent, eraser: Eraser
  ) {
    self.context = context
    self.sessions = sessions
    self.peers = peers
    self.invitations = invitations
    self.transfers = transfers
    self.kept = kept
    self.eraser = eraser
  }

  /// One that is still queued is withdrawn.
  package func deleteMessage(_ text: String) async throws(Failure) {
    guard let id = MessageID(typed: text),
      let envelope = try await context.database.read({ connection in
        let table = MessageTable(connection: connection)
        return try table.position(of: id).flatMap(table.envelope)
      })
    else { throw .unknown("message", text) }
    guard envelope.seal == nil else { throw .historyShared }
    try await delete([.init(kind: .messages, session: envelope.session, condition: "id = \(id)")])
  }

  /// Without `last`, it deletes all that have come so far.
  package func deleteMessages(in text: String, through last: String?) async throws(Failure) {
    let session = try sessions.record(text)
    guard session.history == .own else { throw .historyShared }
    let end = try await context.database.read { connection in
      try last.map { last in
        let typed = MessageID(typed: last)?.rawValue ?? last
        let position: Int64? = try connection.value(
          "SELECT position FROM messages WHERE id = \(typed) AND session = \(session.id)")
        guard let position else { throw Failure.unknown("message", last) }
        return position
      }
    }
    try await delete([
      .init(kind: .messages, session: session.id, condition: "position <= \(end ?? .max)")
    ])
  }

  package func deleteTransfer(_ text: String) async throws(Failure) {
    // An outcome that a list shows already may take a moment to be announced.
    if let id = TransferID(typed: text), transfers[id]?.record.isSettled == true {
      await transfers.waitUntilSettled(id, atMost: .seconds(30))
    }
    guard let record = try await transfers.record(text) else { throw .unknown("transfer", text) }
    guard record.isSettled else {
      throw Failure(
        "transfer_unsettled", "The transfer is still \(record.state.rawValue). Cancel it first.")
    }
    try await delete([
      .init(kind: .transfers, session: record.session, condition: "id = \(record.id)")
    ])
  }

  /// Of the transfers in the app's view, it deletes those that `filter` lets through and are settled.
  package func deleteTransfers(_ filter: TransferFilter, of app: AppName?) async throws(Failure) {
    let inView = sessions.store.all.filter {
      $0.app == app && (filter.session == nil || filter.session == $0.id)
    }
    try await delete(
      inView.map { .init(kind: .transfers, session: $0.id, condition: filter.condition) })
  }

  /// Rows that are added meanwhile stay. It costs one read if nothing is selected. With `isRoutine`
  /// it skips rebuilding a database of 0.2.0, which would hold up all writes.
  func delete(_ selections: [DeletionTable.Selection], isRoutine: Bool = false)
    async throws(Failure)
  {
    let due = try await context.database.read { connection in
      try selections.compactMap { selection in
        try DeletionTable(connection: connection).lastPosition(of: selection).map {
          (selection, $0)
        }
      }
    }
    guard !due.isEmpty else { return }
    try await eraser.erase(rebuilding: !isRoutine) { () async throws(Failure) in
      for (selection, last) in due { try await delete(selection, through: last) }
    }
  }

  private func delete(_ selection: DeletionTable.Selection, through last: Int64)
    async throws(Failure)
  {
    let session = selection.session
    var (next, hasWithdrawn): (Int64, Bool) = (0, false)
    // Also after an error, since the earlier slices are gone.
    defer {
      if next > 0 {
        clearOffers(in: session)
        context.report(.deletionEnded(hasWithdrawn: hasWithdrawn))
        sessions[session].map { context.emit(.sessionUpdated($0)) }
      }
    }
    try await eraser.inSlices { limit async throws(Failure) in
      guard next <= last,
        let slice = try await context.database.write({ [next] in
          try DeletionTable(connection: $0).deleteSlice(
            of: selection, in: next...last, limit: limit)
        })
      else { return false }
      (next, hasWithdrawn) = (slice.lastPosition + 1, hasWithdrawn || slice.hasWithdrawn)
      sessions.store.changeRetention(of: session) { $0.revision = slice.revision }
      context.report(.deleted(slice.deleted, in: session))
      reportToFeed(slice.deleted, [], context.sessionApps[session])
      if selection.kind == .transfers {
        await eraser.waitForCleanUp { [kept] in
          await kept.drop { slice.deleted.contains(.transfer($0.id)) }
        }
      }
      return true
    }
  }

  /// A device asks before each send, with an invitation that quotes the text or names the files.
  private func clearOffers(in session: SessionID) {
    guard sessions.store[session]?.members.allSatisfy(peers.isGateway) == false else { return }
    reportToFeed([], invitations.clearTexts(in: session), nil)
  }
}

extension Failure {
  static let alreadySent = Failure(
    "already_sent",
    "A request with that Idempotency-Key was carried out, and has since been deleted from history. "
      + "There is no need to repeat it.")

  static let historyShared = Failure(
    "history_shared",
    "The group shares its history, and the other members catch up from this copy of it. "
      + "To be rid of it, leave the group and erase it.")
}
