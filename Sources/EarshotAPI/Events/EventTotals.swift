import EarshotModels

/// Counters for `/metrics`, summed from the events since the gateway started.
struct EventTotals {
  /// The bytes of transfers, or of streams.
  struct ByteCounter<ID: Hashable> {
    private(set) var bytes: [Direction: Int64] = [:]
    private var active: [ID: (session: SessionID, transferred: Int64)] = [:]

    fileprivate mutating func begin(_ id: ID, in session: SessionID) { active[id] = (session, 0) }

    /// A transfer that began before a restart is counted from its first event in this process.
    fileprivate mutating func advance(
      _ id: ID, in session: SessionID, _ direction: Direction, to transferred: Int64, ends: Bool
    ) {
      let before = active[id]?.transferred ?? transferred
      // A peer chooses the sizes, so the sum must not trap.
      bytes[direction, default: 0] &+= max(transferred - before, 0)
      active[id] = ends ? nil : (session, transferred)
    }

    fileprivate mutating func forget(_ session: SessionID) {
      active = active.filter { $0.value.session != session }
    }
  }

  private(set) var events: [Event.Name: Int] = [:]
  private(set) var transfers = ByteCounter<TransferID>()
  private(set) var streams = ByteCounter<StreamID>()
  private(set) var transferOutcomes: [Transfer.State: Int] = [:]

  mutating func add(_ event: Event) {
    events[event.name, default: 0] += 1
    switch event {
    case .transferStarted(let transfer):
      transfers.begin(transfer.id, in: transfer.session)
      fallthrough
    case .transferProgress(let transfer), .transferUpdated(let transfer):
      transfers.advance(
        transfer.id, in: transfer.session, transfer.direction, to: transfer.carried,
        ends: transfer.state.isSettled)
      if transfer.state.isSettled { transferOutcomes[transfer.state, default: 0] += 1 }
    case .streamOpened(let stream):
      streams.begin(stream.id, in: stream.session)
      fallthrough
    case .streamProgress(let stream), .streamUpdated(let stream):
      streams.advance(
        stream.id, in: stream.session, stream.direction, to: stream.transferred,
        ends: stream.state.isSettled)
    case .sessionDeleted(let session):
      transfers.forget(session.id)
    default:
      break
    }
  }
}

extension Transfer {
  /// `transferred` without what an update found unchanged, which is known only once it is completed.
  fileprivate var carried: Int64 {
    update == true ? unchangedBytes.map { transferred - $0 } ?? 0 : transferred
  }
}
