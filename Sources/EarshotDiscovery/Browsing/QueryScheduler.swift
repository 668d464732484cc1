import EarshotModels
import EarshotSystem

/// What `QueryScheduler` needs to know about one service instance.
struct InstanceState {
  /// The interfaces on which its PTR record is cached.
  var ptrInterfaces: Set<UInt32> = []
  /// The interfaces on which its SRV record is cached.
  var srvInterfaces: Set<UInt32> = []
  /// Those of `srvInterfaces` on which the record came over IPv4.
  var ipv4Interfaces: Set<UInt32> = []
  /// Whether it refreshes its own records when its PTR record expires, as Earshot gateways do.
  var refreshesItself = false
  var isResolved = false
  /// The questions for its SRV, TXT and address records. Empty if it is not being resolved.
  var questions: [Question] = []
}

/// Decides which mDNS questions are active. It reads no clock.
///
/// Avahi repeats an active question at growing intervals, each time with all its known answers, and
/// every listener compares each of those with every other. Among a few gateways that is cheap and
/// makes up for lost packets. But the cost grows with the fourth power of their number, so from
/// `denseThreshold` on a gateway asks only for what it lacks. Caches are then refreshed like this:
/// a gateway's PTR record expires before its other records, that gateway queries the service type,
/// and the answers refresh every cache on the link. An answer holds the addresses of both IP
/// versions, so where many gateways are heard over IPv4, that query is not repeated over IPv6.
struct QueryScheduler {
  static let denseThreshold = 8
  /// How long the service type is queried on a new interface. It allows three queries, because
  /// responders ignore one that closely follows another host's.
  static let startupTime = Duration.milliseconds(3500)

  private enum Reason {
    case startup, missingRecords, refresh, missedRefresh

    /// Jitter: all gateways miss the same record at the same moment, and one query serves them all.
    var delayMilliseconds: ClosedRange<Int> {
      switch self {
      case .startup: 0...0
      case .missingRecords: 100...300
      case .refresh: 0...3000
      case .missedRefresh: 4000...5000
      }
    }
  }

  private var wasBrowsing = false
  private var startupEnds: [UInt32: Instant] = [:]
  private var items: [Question: (reason: Reason, start: Instant)] = [:]
  /// When the result of `activeQuestions` next changes without new records.
  private(set) var nextDeadline: Instant?

  /// Returns the questions that should be active now.
  mutating func activeQuestions(
    _ instances: [PeerID: InstanceState], under config: ChildConfiguration, at now: Instant
  )
    -> Set<Question>
  {
    if config.isBrowsing, !wasBrowsing { startupEnds = [:] }
    wasBrowsing = config.isBrowsing
    startupEnds = Dictionary(
      config.interfaceIndexes.map { ($0, startupEnds[$0] ?? now + Self.startupTime) },
      uniquingKeysWith: min)
    let wanted = recordQuestions(for: instances, under: config, at: now)
      .merging(pointerQuestions(for: instances, under: config, at: now)) { $1 }
    items = Dictionary(
      uniqueKeysWithValues: wanted.map { ($0, ($1, start(of: $0, for: $1, at: now))) })
    nextDeadline = (items.values.map(\.start) + startupEnds.values).filter { $0 > now }.min()
    return Set(items.filter { $0.value.start <= now }.keys)
  }

  private func pointerQuestions(
    for instances: [PeerID: InstanceState], under config: ChildConfiguration, at now: Instant
  ) -> [Question: Reason] {
    let type = ServiceNames(config.service).type
    var wanted: [Question: Reason] = [:]
    for (interface, startupEnd) in startupEnds {
      let neighbours = instances.values.count {
        $0.refreshesItself && $0.ptrInterfaces.contains(interface)
      }
      let hasOwnPointer = instances[config.id]?.ptrInterfaces.contains(interface) == true
      if now < startupEnd {
        if config.isBrowsing { wanted[Question(.pointer, named: type, on: interface)] = .startup }
      } else if config.isBrowsing && neighbours < Self.denseThreshold
        || config.publication != nil && !hasOwnPointer
      {
        // Counted by SRV records, since the PTR records that one query renewed all expire together.
        let overIPv4 = instances.values.count {
          $0.refreshesItself && $0.ipv4Interfaces.contains(interface)
        }
        let question = Question(
          .pointer, named: type, on: interface, isIPv4Only: overIPv4 >= Self.denseThreshold)
        wanted[question] = .refresh
      }
    }
    return wanted
  }

  private func recordQuestions(
    for instances: [PeerID: InstanceState], under config: ChildConfiguration, at now: Instant
  ) -> [Question: Reason] {
    // A clone that starts later announces itself, so one is queried for only at first.
    let looksForClone =
      config.publication?.isShared != false || startupEnds.values.contains { now < $0 }
    var wanted: [Question: Reason] = [:]
    for (id, peer) in instances {
      let needsAsking = id == config.id ? looksForClone : !peer.refreshesItself || !peer.isResolved
      if needsAsking || instances.count < Self.denseThreshold {
        for question in peer.questions { wanted[question] = .missingRecords }
      } else if !peer.srvInterfaces.isSubset(of: peer.ptrInterfaces) {
        for question in peer.questions { wanted[question] = wanted[question] ?? .missedRefresh }
      }
    }
    return wanted
  }

  private func start(of question: Question, for reason: Reason, at now: Instant) -> Instant {
    if let item = items[question], item.reason == reason || item.start <= now { return item.start }
    // The longest of three draws is seldom short. So in a crowd the first to ask is well ahead of
    // the second, which gets the answers before its turn.
    let draws = (0..<3).map { _ in Int.random(in: reason.delayMilliseconds) }
    return now + .milliseconds(draws.reduce(0, max))
  }
}
