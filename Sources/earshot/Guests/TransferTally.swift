import EarshotClient
import EarshotSystem

/// Sums up the transfers of a link's guests, so that 200 photos make one line instead of 200.
struct TransferTally {
  /// Settled transfers that have the same guest, direction and outcome.
  struct Burst {
    fileprivate(set) var transfers: [Transfer]
    fileprivate var lastActivity: Instant
    let first: Transfer

    init(_ first: Transfer) {
      self.first = first
      transfers = [first]
      lastActivity = .now
    }

    /// One name, or else a count.
    private var subject: Line {
      transfers.count == 1 ? "\(first.displayName, .bold)" : "\(fileCount, .bold)"
    }

    private var fileCount: String { transfers.reduce(0) { $0 + $1.files }.counting("file") }
    private var size: String { transfers.reduce(0) { $0 + $1.transferred }.asSize }

    func summary(naming names: NameCache) -> Line {
      let isIncoming = first.direction == .incoming
      let what: Line = "\(subject) \(first.direction.preposition) \(names[first.peer])"
      guard first.state == .completed else {
        return
          "\(isIncoming ? "Not received" : "Not fetched", .red): \(what). \(first.failureCause)"
      }
      let files = transfers.count == 1 && first.kind == .folder ? "\(fileCount), " : ""
      let line: Line = "\(isIncoming ? "Received" : "Sent", .green) \(what) (\(files)\(size))"
      guard let path = first.path else { return "\(line)." }
      guard transfers.count > 1, let slash = path.lastIndex(of: "/") else {
        return "\(line): \(path)"
      }
      return "\(line): \(path[...slash])"
    }

    fileprivate func progress(naming names: NameCache) -> Line {
      "\(fileCount, .bold) \(first.direction.preposition) \(names[first.peer]) so far, \(size)"
    }

    fileprivate func isSameFlow(as other: Transfer) -> Bool {
      first.peer == other.peer && first.direction == other.direction
    }
  }

  /// A burst is closed once its guest has moved nothing for this long. A transfer that has been
  /// running for this long gets a progress bar.
  private static let quietTime = Duration.seconds(1)

  private var unsettled: [TransferID: Transfer] = [:]
  private var runningSince: [TransferID: Instant] = [:]
  private var settled: Set<TransferID> = []
  private var bursts: [Burst] = []
  /// Whether a guest has fetched anything whole.
  private(set) var hasSent = false
  /// How many transfers from guests have failed. Those that were cancelled do not count.
  private(set) var lostCount = 0

  /// Returns true if this update settles the transfer.
  @discardableResult
  mutating func note(_ transfer: Transfer) -> Bool {
    guard !settled.contains(transfer.id) else { return false }
    let id = transfer.id
    runningSince[id] = transfer.state == .running ? runningSince[id] ?? .now : nil
    unsettled[id] = transfer.state.isSettled ? nil : transfer
    for index in bursts.indices where bursts[index].isSameFlow(as: transfer) {
      bursts[index].lastActivity = .now
    }
    guard transfer.state.isSettled else { return false }
    settled.insert(id)
    hasSent = hasSent || transfer.direction == .outgoing && transfer.state == .completed
    if transfer.direction == .incoming, transfer.state == .failed { lostCount += 1 }
    let match = bursts.firstIndex {
      $0.isSameFlow(as: transfer) && $0.first.state == transfer.state
        && $0.first.error?.code == transfer.error?.code
    }
    if let match {
      bursts[match].transfers.append(transfer)
    } else {
      bursts.append(Burst(transfer))
    }
    return true
  }

  /// Those that are still under way.
  var unfinished: [Transfer] { unsettled.values.sorted { $0.createdAt < $1.createdAt } }

  /// Removes and returns the bursts that have gone quiet, or all of them.
  mutating func takeBursts(all: Bool) -> [Burst] {
    let now = Instant.now
    let isDue = { (burst: Burst) in all || burst.lastActivity + Self.quietTime <= now }
    defer { bursts.removeAll(where: isDue) }
    return bursts.filter(isDue)
  }

  /// A bar for long transfers, or else a count of the short ones. Nil while nothing moves.
  func progress(naming names: NameCache, width: Int) -> Line? {
    let long = runningSince.filter { $0.value + Self.quietTime <= .now }.keys
      .compactMap { unsettled[$0] }.sorted { $0.createdAt < $1.createdAt }
    let growing = bursts.filter { $0.first.state == .completed }
    if !long.isEmpty, growing.isEmpty || long.contains(where: { $0.bytesPerSecond > 0 }) {
      return ProgressBar(long).line(width: width)
    }
    return growing.dropFirst().reduce(growing.first?.progress(naming: names)) { line, burst in
      line.map { "\($0); \(burst.progress(naming: names))" }
    }
  }
}
