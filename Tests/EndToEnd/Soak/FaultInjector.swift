import Foundation
import TestSupport
import Testing

/// Injects faults, and records in the `Ledger` when each was active.
struct FaultInjector {
  /// On a slow wire, transfers last long enough for faults to strike them midway.
  private static let megabitsPerSecond = 40

  let cluster: Cluster
  let ledger: Ledger

  /// Returns once the last fault has been repaired.
  func run(_ plan: [Fault]) async throws {
    for gateway in cluster.gateways {
      try await gateway.wire.shape(megabitsPerSecond: Self.megabitsPerSecond)
    }
    let start = ContinuousClock.now
    try await withThrowingDiscardingTaskGroup { group in
      for faults in Dictionary(grouping: plan, by: \.resource).values {
        group.addTask {
          for fault in faults {
            try await Task.sleep(until: start + fault.start)
            let entry = await ledger.begin(fault)
            if (entry + 1).isMultiple(of: 50) { try await reportProgress() }
            if let machine = cluster.machine(named: fault.victim) {
              try await inject(fault, into: machine)
            } else {
              try await injectIntoRelay(fault)
            }
            await ledger.end(entry)
          }
        }
      }
    }
  }

  private func reportProgress() async throws {
    let memory = try cluster[.alice].process.statusValue("RssAnon")
    await report(
      "\(ledger.faults.count) faults, \(ledger.messages.count) messages, "
        + "\(ledger.transfers.count) transfers; alice has \(memory >> 10) MiB")
  }

  private func inject(_ fault: Fault, into machine: Machine) async throws {
    let (gateway, host) = (machine.gateway, machine.gateway.host)
    switch fault.kind {
    case .kill, .powerCut:
      try await gateway.kill()
      if fault.kind == .powerCut { try await cutPower(of: machine) }
      try await Task.sleep(for: fault.length)
      try await restart(gateway)
    case .freeze:
      gateway.freeze()
      try await Task.sleep(for: fault.length)
      gateway.thaw()
    case .cut, .partition, .loss:
      try await dropPackets(fault, on: host.wire)
    case .flapping:
      try await flap(host.wire, for: fault.length)
    case .newAddress:
      try await host.changeAddress()
    case .fullData, .fullDownloads:
      let disk = fault.kind == .fullData ? gateway.dataFolder : gateway.downloads
      try await host.fillDisk(at: disk)
      try await Task.sleep(for: fault.length)
      try await host.freeDisk(at: disk)
    case .lateFailure:
      try machine.lateFailures?.spoilSyncs()
      try await Task.sleep(for: fault.length)
      try machine.lateFailures?.clear()
    case .clockJump:
      // Up to a year either way, and back. The library that fakes it looks once a second.
      let steps = Int(fault.length / .milliseconds(1))
      try await machine.setClock(offBy: steps * (steps.isMultiple(of: 2) ? 3000 : -3000))
      try await Task.sleep(for: fault.length + .seconds(1))
      try await machine.setClock(offBy: 0)
    }
  }

  private func injectIntoRelay(_ fault: Fault) async throws {
    switch fault.kind {
    case .kill:
      try await cluster.relay.kill()
      try await Task.sleep(for: fault.length)
      try await cluster.relay.start()
    case .freeze:
      try cluster.relay.process.signal(SIGSTOP)
      try await Task.sleep(for: fault.length)
      try cluster.relay.process.signal(SIGCONT)
    default:
      try await dropPackets(fault, on: cluster.relay.host.wire)
    }
  }

  private func dropPackets(_ fault: Fault, on wire: TestWire) async throws {
    let others = cluster.gateways.filter { fault.kind == .partition && $0.name == fault.other }
    try await wire.drop(fault.kind == .loss ? .share(percent: 5) : .all, with: others.map(\.host))
    try await Task.sleep(for: fault.length)
    try await wire.repair()
  }

  private func flap(_ wire: TestWire, for length: Duration) async throws {
    let end = ContinuousClock.now + length
    try await wire.shape(megabitsPerSecond: 1)
    while .now < end {
      try await wire.cut()
      try await Task.sleep(for: .milliseconds(400))
      try await wire.repair()
      try await Task.sleep(for: .milliseconds(400))
    }
    try await wire.shape(megabitsPerSecond: Self.megabitsPerSecond)
  }

  /// What has landed on these disks is collected only now, since taking a file away would sync it.
  private func cutPower(of machine: Machine) async throws {
    try await machine.withDisks {
      for disk in machine.forgetfulDisks { try await disk.cutPower() }
      try await ledger.collectArrivals(at: machine)
      for disk in machine.forgetfulDisks { try await disk.sync() }
    }
  }

  /// On a full disk a gateway may refuse to start, if it says why.
  private func restart(_ gateway: TestGateway) async throws {
    for _ in 0..<200 {
      let began = Date.now
      do {
        return try await gateway.start()
      } catch {
        guard "\(error)".contains(/is full|No space left/),
          await ledger.had([.fullData], on: gateway, from: began, to: .now)
        else { throw error }
        try await Task.sleep(for: .milliseconds(300))
      }
    }
    throw TestFailure("\(gateway.name) does not start again.")
  }
}
