import EarshotModels

/// What has been heard under one ID, as far as it bears on what to ask.
struct Acquaintance {
  /// The interfaces on which its PTR record is heard.
  var listedOn: Set<UInt32> = []
  /// The interfaces on which its SRV record is heard.
  var servedOn: Set<UInt32> = []
  /// Whether it has its records sent again when its PTR record lapses, as every gateway here does.
  var renewsItself = false
  var isResolved = false
  /// The questions for its records. None if it is not followed.
  var topics: [Topic] = []
}

/// Decides which questions are put to the network. It has no clock of its own.
///
/// Avahi repeats an open question at growing intervals, each time with all the answers that it
/// knows, and every listener compares each of those with every other. Among a few gateways that
/// costs nothing and makes up for lost packets. In a crowd it grows with the fourth power, so there
/// a gateway asks only for what it lacks. A PTR record lapses before the records that go with it,
/// its owner then asks for the service type, and the answers renew every cache on the link.
struct Agenda {
  typealias Instant = ContinuousClock.Instant

  static let crowd = 8
  /// Long enough to ask three times. Nobody answers a question that comes right after another's.
  static let arrivalTime = Duration.milliseconds(3500)

  private enum Reason {
    case arrival, missingRecords, renewal, missedRenewal

    /// Everyone misses the same things at the same moment, and the first to ask serves them all.
    var delayMilliseconds: ClosedRange<Int> {
      switch self {
      case .arrival: 0...0
      case .missingRecords: 100...300
      case .renewal: 0...3000
      case .missedRenewal: 4000...5000
      }
    }
  }

  private var wasBrowsing = false
  private var arrivalEnds: [UInt32: Instant] = [:]
  private var items: [Topic: (reason: Reason, start: Instant)] = [:]
  /// When `review` has another outcome although nothing new is heard.
  private(set) var nextDeadline: Instant?

  /// Returns the questions that are to be open now.
  mutating func review(_ heard: [PeerID: Acquaintance], under orders: Orders, at now: Instant)
    -> Set<Topic>
  {
    if orders.isBrowsing, !wasBrowsing { arrivalEnds = [:] }
    wasBrowsing = orders.isBrowsing
    arrivalEnds = Dictionary(
      orders.interfaceIndexes.map { ($0, arrivalEnds[$0] ?? now + Self.arrivalTime) },
      uniquingKeysWith: min)
    let wanted = recordQuestions(for: heard, under: orders, at: now)
      .merging(listingQuestions(for: heard, under: orders, at: now)) { $1 }
    items = Dictionary(
      uniqueKeysWithValues: wanted.map { ($0, ($1, start(of: $0, for: $1, at: now))) })
    nextDeadline = (items.values.map(\.start) + arrivalEnds.values).filter { $0 > now }.min()
    return Set(items.filter { $0.value.start <= now }.keys)
  }

  private func listingQuestions(
    for heard: [PeerID: Acquaintance], under orders: Orders, at now: Instant
  ) -> [Topic: Reason] {
    var wanted: [Topic: Reason] = [:]
    for (interface, arrivalEnd) in arrivalEnds {
      let topic = Topic(.pointer, named: ServiceNames(orders.service).type, on: interface)
      let company = heard.values.count { $0.renewsItself && $0.listedOn.contains(interface) }
      let isListed = heard[orders.id]?.listedOn.contains(interface) == true
      if now < arrivalEnd {
        if orders.isBrowsing { wanted[topic] = .arrival }
      } else if orders.isBrowsing && company < Self.crowd || orders.publication != nil && !isListed
      {
        wanted[topic] = .renewal
      }
    }
    return wanted
  }

  private func recordQuestions(
    for heard: [PeerID: Acquaintance], under orders: Orders, at now: Instant
  ) -> [Topic: Reason] {
    // A clone that comes later announces itself, so it need not be asked for all the time.
    let looksForClone =
      orders.publication?.isShared != false || arrivalEnds.values.contains { now < $0 }
    var wanted: [Topic: Reason] = [:]
    for (id, peer) in heard {
      let needsAsking = id == orders.id ? looksForClone : !peer.renewsItself || !peer.isResolved
      if needsAsking || heard.count < Self.crowd {
        for topic in peer.topics { wanted[topic] = .missingRecords }
      } else if !peer.servedOn.isSubset(of: peer.listedOn) {
        for topic in peer.topics { wanted[topic] = wanted[topic] ?? .missedRenewal }
      }
    }
    return wanted
  }

  private func start(of topic: Topic, for reason: Reason, at now: Instant) -> Instant {
    if let item = items[topic], item.reason == reason || item.start <= now { return item.start }
    return now + .milliseconds(Int.random(in: reason.delayMilliseconds))
  }
}
