import EarshotFiles
import EarshotModels
import EarshotRuntime
import EarshotStore

/// Sends a settled transfer again, to its recipient or to others.
///
/// While the spool still holds the source of one that failed, and its list of files is still true,
/// the new transfers share it. Their offers then name the same content, and a receiver goes on from
/// what it has kept.
@Network
package struct TransferRetrier {
  let store: TransferStore
  let sessions: SessionRegistry
  let peers: PeerRegistry
  let sender: FileSender
  let spool: Spool
  let kept: KeptContent

  /// `names` picks other recipients than the transfer's own.
  package func retry(
    _ id: String, to names: [String]?, access: PathAccess, key: IdempotencyKey?, pin: PIN? = nil
  )
    async throws(Failure) -> [Transfer]
  {
    guard let record = try await store.record(id) else { throw .unknown("transfer", id) }
    guard let source = record.source else { throw .retryAtReceiver }
    guard record.isSettled else { throw .retryUnsettled(record.state) }
    let key = key.map(UploadIdempotency.init)
    return try await sender.idempotently(key, in: record.session.rawValue, upload: nil) {
      let destinations = try destinations(of: record, named: names, pin: pin)
      let recipients = try destinations.flatMap { try sender.recipients(of: $0) }
      let path = try await path(of: record, for: recipients, access: access)

      let isKept = spool.holds(source) && !record.lifecycle.isUploading
      let earlier = OutgoingContent(source: source, summary: record.summary)
      if isKept { spool.hold(source) }
      defer { if isKept { spool.release(source) } }

      let transfers: [Transfer]
      if let path {
        transfers = try await sender.scanAndOffer(
          path, to: destinations, key: key,
          resuming: isKept && record.isWorthKeeping ? earlier : nil)
      } else {
        guard isKept else { throw Failure.uploadNotKept }
        transfers = try await sender.offer([earlier], to: destinations, key: key).map(\.transfer)
      }
      if transfers.contains(where: { $0.peer == record.peer }) {
        await kept.drop { $0.id == record.id }
      }
      return transfers
    }
  }

  /// Nil for an upload. Whoever sent the path chose its recipient, so any caller may send it there
  /// again: the dashboard too, which may name no path itself. Only an app's token may not.
  private func path(of record: TransferRecord, for recipients: [PeerID], access: PathAccess)
    async throws -> SendablePath?
  {
    guard let original = record.source?.path else { return nil }
    var path: SendablePath?
    if case .nowhere = access { throw Failure.noPathsForApps }
    if recipients == [record.peer] { path = try await sender.check(original, access: .anywhere) }
    // A link that has taken the path's place leads to something that nobody chose.
    if path?.resolved.bytes != original.bytes {
      path = try await sender.check(original, access: access)
    }
    path?.name = record.summary.name
    path?.exclusions = record.source?.exclusions ?? .none
    return path
  }

  /// What went to a group goes to members of that group. What went to a pair goes to the pair that
  /// is open with each recipient now.
  private func destinations(of record: TransferRecord, named names: [String]?, pin: PIN?)
    throws(Failure) -> [FileSender.Destination]
  {
    func destination(in session: SessionID, to recipients: [String]?) -> FileSender.Destination {
      FileSender.Destination(
        session: session.rawValue, recipients: recipients, key: nil, pin: pin, batch: record.batch,
        isUpdate: record.summary.isUpdate)
    }
    let names = names ?? [record.peer.rawValue]
    guard sessions[record.session]?.kind == .pair, !names.isEmpty else {
      return [destination(in: record.session, to: names)]
    }
    let app = store.flow(of: record).app
    let paired = sessions.all.filter { $0.kind == .pair && $0.app == app }.flatMap {
      $0.members.map(\.id)
    }
    var pairs: Set<SessionID> = []
    for name in names {
      guard let peer = try peers.peer(named: name, among: Array(Set(paired)), for: app),
        let pair = sessions.pair(with: peer, of: app)
      else {
        // The transfer's own session then tells what is wrong.
        return [destination(in: record.session, to: [name])]
      }
      pairs.insert(pair)
    }
    return pairs.sorted().map { destination(in: $0, to: nil) }
  }
}

extension Failure {
  fileprivate static let retryAtReceiver = Failure(
    "not_outgoing", "This gateway received the transfer. Ask its sender to retry it.")
  fileprivate static let uploadNotKept = Failure(
    "source_gone", "It was an upload, and the gateway no longer has its copy. Upload it again.")

  fileprivate static func retryUnsettled(_ state: Transfer.State) -> Failure {
    Failure(
      "transfer_unsettled",
      "The transfer is still \(state.rawValue). Only one that has settled can be sent again.")
  }
}
