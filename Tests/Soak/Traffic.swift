import Foundation
import Synchronization
import TestSupport

/// Keeps messages and parcels flowing from every gateway, and takes in the files that land.
final class Traffic: Sendable {
  private let fleet: Fleet
  private let ledger: Ledger
  private let isOver = Atomic(false)

  init(in fleet: Fleet, ledger: Ledger) {
    self.fleet = fleet
    self.ledger = ledger
  }

  /// Has each gateway send in each way once, which makes what it keeps for good: threads, caches.
  func warmUp() async throws {
    try await withThrowingDiscardingTaskGroup { [fleet, ledger] group in
      for (seed, gateway) in zip(UInt64(0)..., fleet.gateways) {
        group.addTask {
          var caller = Caller("first", on: gateway, ledger: ledger, seed: seed)
          for isLong in [false, true] { try await caller.say(in: fleet.group, atLength: isLong) }
          for way in Parcel.Way.allCases { try await caller.send(way, in: fleet.group) }
        }
      }
    }
    try await collect()
  }

  /// Returns once `work` has, and all that was begun by then has been answered.
  func flow(seed: UInt64, during work: @escaping @Sendable () async throws -> Void) async throws {
    // On a slow wire, transfers last long enough for faults to strike them midway.
    for gateway in fleet.gateways { try await gateway.wire.shape(megabitsPerSecond: 40) }
    var seeds = SeededRandom(seed: seed)
    try await withThrowingDiscardingTaskGroup { group in
      func keep(
        _ role: String, on gateway: TestGateway,
        doing step: @escaping @Sendable (inout Caller) async throws -> Void
      ) {
        group.addTask { [self, seed = seeds.next()] in
          var caller = Caller(role, on: gateway, ledger: ledger, seed: seed)
          while isFlowing { try await step(&caller) }
        }
      }
      for gateway in fleet.gateways {
        for (index, session) in fleet.sessions(of: gateway).enumerated() {
          keep("chat\(index)", on: gateway) { caller in
            for _ in 0...Int.random(in: 0..<6, using: &caller.random) {
              let isLong = Int.random(in: 0..<400, using: &caller.random) == 0
              try await caller.say(in: session, atLength: isLong)
            }
            try await caller.rest(upToMilliseconds: 1500)
          }
        }
        for (index, session) in (fleet.sessions(of: gateway) + [fleet.group])
          .enumerated()
        {
          keep("files\(index)", on: gateway) { caller in
            let way = Parcel.Way.allCases.randomElement(using: &caller.random) ?? .upload
            try await caller.send(way, in: session)
            try await caller.rest(upToMilliseconds: 2000)
          }
        }
      }
      group.addTask { [self] in
        while isFlowing {
          try await collect()
          try await Task.sleep(for: .milliseconds(200))
        }
      }
      group.addTask { [self] in
        try await work()
        isOver.store(true, ordering: .relaxed)
      }
    }
  }

  /// Checks what has landed and takes it away, as a program that watches the folder would. A second
  /// copy then comes under the same name, and is counted.
  func collect() async throws {
    for gateway in fleet.gateways {
      let folder = gateway.reach("downloads")
      for name in try gateway.names() where !name.hasPrefix(".") {
        guard let parcel = await ledger.parcels[name] else {
          throw TestFailure("\(gateway.name) has \(name), which nobody sent.")
        }
        guard try await offThread({ try parcel.isWhole(in: folder) }) else {
          throw TestFailure("\(gateway.name)'s copy of \(name) differs from what was sent.")
        }
        try FileManager.default.removeItem(atPath: "\(folder)/\(name)")
        await ledger.add(Ledger.Copy(name: name, holder: gateway.name))
      }
    }
  }

  private var isFlowing: Bool { !isOver.load(ordering: .relaxed) }
}
