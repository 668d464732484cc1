import TestSupport

/// One thing that goes wrong for a while, and is then put right.
struct Fault: Sendable, CustomStringConvertible {
  enum Kind: String, CaseIterable {
    case kill = "kill -9"
    case freeze = "SIGSTOP"
    case cut = "cut off"
    case partition = "partition"
    case loss = "5% loss"
    case newAddress = "new address"
    case fullData = "full data disk"
    case fullDownloads = "full downloads disk"
  }

  /// What a fault takes hold of. Faults overlap, unless they need the same part of the same host.
  struct Part: Hashable {
    let victim: String
    let name: String
  }

  static let relay = "relay"
  /// The count for CI. A run of no more than this is brisk: its faults are short and close together.
  static let dozen = 12

  let kind: Kind
  let victim: String
  /// Whom a partition parts the victim from.
  let other: String
  /// Counted from the start of the run.
  let start: Duration
  let length: Duration

  var description: String {
    "\(start.components.seconds) s: \(victim), \(kind.rawValue)"
      + (kind == .partition ? " from \(other)" : "") + " for \(length)"
  }

  var part: Part {
    switch kind {
    case .kill, .freeze: Part(victim: victim, name: "process")
    case .cut, .partition, .loss, .newAddress: Part(victim: victim, name: "wire")
    case .fullData, .fullDownloads: Part(victim: victim, name: kind.rawValue)
    }
  }

  /// Kinds are dealt like cards, so that even a short run has some of each.
  static func plan(count: Int, using random: inout SeededRandom) -> [Fault] {
    let interval = Duration.milliseconds(count > dozen ? 1100 : 400)
    var plan: [Fault] = []
    var deck: [Kind] = []
    var busyUntil: [Part: Duration] = [:]
    for index in 0..<count {
      if deck.isEmpty { deck = (Kind.allCases + [.kill, .kill]).shuffled(using: &random) }
      let kind = deck.removeLast()
      // One in ten outlasts the eight seconds of silence after which a link is given up.
      let isLong = Int.random(in: 0..<10, using: &random) == 0 && count > dozen
      let length = Int.random(in: isLong ? 8500...11_000 : 100...3000, using: &random)
      let others = Fleet.names.shuffled(using: &random)
      let candidates = victims(of: kind, isEarly: index < count / 2).shuffled(using: &random)
        .map { victim in
          Fault(
            kind: kind, victim: victim, other: others[others[0] == victim ? 1 : 0],
            start: interval * index, length: .milliseconds(length))
        }
      let fault = candidates.first { busyUntil[$0.part] ?? .zero <= $0.start } ?? candidates[0]
      busyUntil[fault.part] = max(fault.start, busyUntil[fault.part] ?? .zero) + fault.length
      plan.append(fault)
    }
    return plan
  }

  private static func victims(of kind: Kind, isEarly: Bool) -> [String] {
    switch kind {
    // The relay lives through the second half, so that a leak in it can show too.
    case .kill: Fleet.names.filter { $0 != Fleet.survivor } + (isEarly ? [relay] : [])
    case .freeze, .cut, .partition, .loss: Fleet.names + [relay]
    case .newAddress, .fullData, .fullDownloads: Fleet.names
    }
  }
}
