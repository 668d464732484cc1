import Foundation
import Synchronization
import TestSupport
import Testing

/// Keeps messages, payloads and updates flowing from every gateway and phone.
final class Workload: Sendable {
  let phones: PhoneTraffic

  private let cluster: Cluster
  private let ledger: Ledger
  private let backup: Guarded<NightlyBackup>
  private let isOver = Atomic(false)

  init(in cluster: Cluster, ledger: Ledger, seed: UInt64) async throws {
    self.cluster = cluster
    self.ledger = ledger
    phones = try await PhoneTraffic(with: cluster[.alice])
    backup = Guarded(try NightlyBackup(in: cluster, ledger: ledger, seed: seed))
  }

  /// Has each gateway do each thing once, so that its long-lived threads and caches exist before the
  /// baseline is measured.
  func warmUp() async throws {
    try await withThrowingDiscardingTaskGroup { [cluster, ledger] group in
      for (index, session) in cluster.sessions.enumerated() {
        for (seed, member) in zip(UInt64(0)..., session.members) {
          group.addTask {
            var client = RetryingClient(
              "first\(index)", as: session.caller(on: member), ledger: ledger, seed: seed)
            for isLong in [false, true] { try await client.say(in: session, isLong: isLong) }
            for method in Payload.Method.allCases where !session.hasSharedHistory {
              try await client.send(method, in: session)
            }
          }
        }
      }
      group.addTask { [self] in
        var client = RetryingClient(
          "first", as: .init(gateway: cluster[.alice], app: nil), ledger: ledger, seed: 0)
        try await phones.exchangeWithGuest(by: &client)
        try await phones.exchangeWithDevice(by: &client)
        for _ in 0..<2 { try await updateBackup() }
      }
    }
    try await checkAllThatHasLanded()
    for disk in cluster.machines.flatMap(\.forgetfulDisks) { try await disk.sync() }
  }

  /// Returns once `work` has, and all that was begun by then has been answered.
  func run(seed: UInt64, during work: @escaping @Sendable () async throws -> Void) async throws {
    var seeds = SeededRandom(seed: seed)
    try await withThrowingDiscardingTaskGroup { group in
      func keep(
        _ role: String, as caller: Cluster.Caller, pausingUpTo milliseconds: Int,
        doing step: @escaping @Sendable (inout RetryingClient) async throws -> Void
      ) {
        group.addTask { [self, seed = seeds.next()] in
          var client = RetryingClient(role, as: caller, ledger: ledger, seed: seed)
          while isRunning {
            try await step(&client)
            try await client.pause(upToMilliseconds: milliseconds)
          }
        }
      }
      for (index, session) in cluster.sessions.enumerated() {
        for caller in session.members.map(session.caller) {
          keep("chat\(index)", as: caller, pausingUpTo: 3000) { client in
            for _ in 0...Int.random(in: 0..<6, using: &client.random) {
              let isLong = Int.random(in: 0..<400, using: &client.random) == 0
              try await client.say(in: session, isLong: isLong)
            }
          }
          guard !session.hasSharedHistory else { continue }
          keep("files\(index)", as: caller, pausingUpTo: 3000) { client in
            let method = Payload.Method.allCases.randomElement(using: &client.random) ?? .upload
            try await client.send(method, in: session)
          }
        }
      }
      let alice = Cluster.Caller(gateway: cluster[.alice], app: nil)
      keep("guest", as: alice, pausingUpTo: 3000, doing: phones.exchangeWithGuest)
      keep("device", as: alice, pausingUpTo: 3000, doing: phones.exchangeWithDevice)
      keep("backup", as: alice, pausingUpTo: 8000) { [self] _ in try await updateBackup() }
      group.addTask { [self] in
        while isRunning {
          try await collect(from: cluster.machines.filter(\.forgetfulDisks.isEmpty))
          try await Task.sleep(for: .milliseconds(200))
        }
      }
      group.addTask { [self] in
        try await work()
        isOver.store(true, ordering: .relaxed)
      }
    }
  }

  /// Call it while the gateways are idle.
  func checkAllThatHasLanded() async throws {
    try await collect(from: cluster.machines)
    var backup = backup.withLock { $0 }
    try await backup.check()
  }

  private func collect(from machines: [Machine]) async throws {
    for machine in machines { try await ledger.collectArrivals(at: machine) }
  }

  /// One task calls it at a time.
  private func updateBackup() async throws {
    var changed = backup.withLock { $0 }
    try await changed.update()
    backup.withLock { $0 = changed }
  }

  private var isRunning: Bool { !isOver.load(ordering: .relaxed) }
}
