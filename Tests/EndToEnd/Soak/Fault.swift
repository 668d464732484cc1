import TestSupport

/// One fault, which is injected for `length` and then repaired.
struct Fault: Sendable, CustomStringConvertible {
  enum Kind: String, CaseIterable {
    case kill = "kill -9"
    case freeze = "SIGSTOP"
    case cut = "cut off"
    case partition = "partition"
    case loss = "5% loss"
    case flapping = "flapping slow link"
    case newAddress = "new address"
    case fullData = "full data disk"
    case fullDownloads = "full downloads disk"
    case lateFailure = "disk that fails late"
    case powerCut = "power cut"
    case clockJump = "jump of the clock"

    /// What the system cannot bring about is left out.
    static var available: [Kind] {
      allCases.filter {
        ($0 != .powerCut || ForgetfulDisk.isAvailable)
          && ($0 != .clockJump || Machine.canFakeClocks)
      }
    }
  }

  /// The resource that a fault affects. Faults overlap, unless they affect the same resource of the
  /// same host.
  struct Resource: Hashable {
    let victim: String
    let name: String
  }

  static let relay = "relay"
  /// The number of faults in CI. In a run of no more than this, faults are short and close
  /// together.
  static let ciCount = 14

  let kind: Kind
  let victim: String
  /// The gateway that a partition cuts the victim off from.
  let other: String
  /// Counted from the start of the run.
  let start: Duration
  let length: Duration

  var description: String {
    "\(start.components.seconds) s: \(victim), \(kind.rawValue)"
      + (kind == .partition ? " from \(other)" : "") + " for \(length)"
  }

  var resource: Resource {
    switch kind {
    case .kill, .freeze, .powerCut: Resource(victim: victim, name: "process")
    case .cut, .partition, .loss, .flapping, .newAddress: Resource(victim: victim, name: "wire")
    case .fullData, .fullDownloads, .lateFailure, .clockJump:
      Resource(victim: victim, name: kind.rawValue)
    }
  }

  /// Kinds are drawn from a shuffled deck, so that even a short run has some of each.
  static func plan(count: Int, among names: [String], using random: inout SeededRandom) -> [Fault] {
    let interval = Duration.milliseconds(count > ciCount ? 1100 : 400)
    var plan: [Fault] = []
    var deck: [Kind] = []
    var busyUntil: [Resource: Duration] = [:]
    for index in 0..<count {
      if deck.isEmpty { deck = (Kind.available + [.kill, .kill]).shuffled(using: &random) }
      let kind = deck.removeLast()
      // One in ten outlasts the eight seconds of silence after which a link is given up.
      let isLong = Int.random(in: 0..<10, using: &random) == 0 && count > ciCount
      let length = Int.random(in: isLong ? 8500...11_000 : 100...3000, using: &random)
      let others = names.shuffled(using: &random)
      let candidates = victims(of: kind, among: names, isEarly: index < count / 2).shuffled(
        using: &random
      )
      .map { victim in
        Fault(
          kind: kind, victim: victim, other: others[others[0] == victim ? 1 : 0],
          start: interval * index, length: .milliseconds(length))
      }
      let fault = candidates.first { busyUntil[$0.resource] ?? .zero <= $0.start } ?? candidates[0]
      busyUntil[fault.resource] =
        max(fault.start, busyUntil[fault.resource] ?? .zero) + fault.length
      plan.append(fault)
    }
    return plan
  }

  /// `Machine.Part` says why some are spared.
  private static func victims(of kind: Kind, among names: [String], isEarly: Bool) -> [String] {
    switch kind {
    // The relay lives through the second half, so that a leak in it can show too.
    case .kill: names.filter { $0 != "alice" } + (isEarly ? [relay] : [])
    case .freeze, .cut, .partition, .loss: names + [relay]
    case .flapping: names
    // A guest link holds its gateway's address.
    case .newAddress: names.filter { $0 != "alice" }
    case .fullData, .fullDownloads: ["alice", "carol", "dave", "erin"]
    case .lateFailure: ["carol"]
    case .powerCut: ["bob", "nas"]
    case .clockJump: ["bob"]
    }
  }
}
