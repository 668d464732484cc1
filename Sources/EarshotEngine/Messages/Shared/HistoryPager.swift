import EarshotDomain
import EarshotModels
import EarshotStore

/// Reads the page that answers a member's request.
struct HistoryPager: Sendable {
  /// A page looks at this many entries at most, so that other reads wait only briefly.
  private static let span = 8192
  private static let step = 512

  let request: HistoryRequest
  let flow: Flow

  func page(in connection: Connection) throws -> HistoryPage {
    let table = HistoryTable(connection: connection, session: request.session)
    var entries: [HistoryEntry] = []
    var (through, bytes, cleared) = (request.after, 0, Int64(0))
    func page(isLast: Bool) -> HistoryPage {
      HistoryPage(request: request.number, through: through, isLast: isLast, entries: entries)
    }
    for _ in 0..<Self.span / Self.step {
      let lines = try table.log(after: through, limit: Self.step)
      for line in lines {
        // A fork is always sent, since `known` cannot tell which of two entries with one number
        // the member has.
        if line.isFork || line.number > request.known[line.author, default: 0] {
          guard try !hasQueuedUnshared(in: cleared..<max(cleared, line.ownPosition), connection),
            let entry = try table.entry(line.id),
            entries.isEmpty || bytes + entry.size <= HistoryPage.byteLimit
          else { return page(isLast: false) }
          entries.append(entry)
          (bytes, cleared) = (bytes + entry.size, max(cleared, line.ownPosition))
        }
        through = line.cursor
      }
      if lines.count < Self.step { return page(isLast: true) }
    }
    return page(isLast: false)
  }

  /// Whether the outbox holds a message for the member that the history does not carry. A page must
  /// not let a later message from this gateway overtake it.
  private func hasQueuedUnshared(in positions: Range<Int64>, _ connection: Connection) throws
    -> Bool
  {
    guard !positions.isEmpty else { return false }
    return try connection.value(
      """
      SELECT 1 FROM deliveries INDEXED BY outbox CROSS JOIN messages ON position = message
      WHERE state = 'queued' AND peer = \(flow.peer) AND app IS \(flow.app)
        AND message >= \(positions.lowerBound) AND message < \(positions.upperBound)
        AND session = \(request.session) AND id NOT IN (SELECT id FROM history_entries)
      LIMIT 1
      """, as: Int.self) != nil
  }
}
