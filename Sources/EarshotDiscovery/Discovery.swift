import EarshotModels
import EarshotRuntime

/// Advertises this gateway and finds the others, by DNS-SD over multicast DNS.
@Network
package final class Discovery {
  private let report: @Network (DiscoveryEvent) -> Void
  private let watcher: InterfaceWatcher
  private let supervisor: Supervisor
  private let runtime: Runtime
  private let expiryTimer: OneShotTimer
  /// Tells this run from earlier runs and other processes that hold the same key.
  private let runID: String
  private var config: ChildConfiguration
  private var tracker: SightingTracker
  private var advertisement: Advertisement?
  private var isStopped = false
  /// The interfaces beyond `InterfaceRanking.multicastLimit`.
  private var leftOut: [String] = []

  /// Starts nothing yet. `childCommand` is a program that calls `runDiscoveryChild`.
  package init(
    id: PeerID, service: ServiceType, interfaceNames: [String], childCommand: [String],
    runtime: Runtime, report: @escaping @Network (DiscoveryEvent) -> Void
  ) {
    self.report = report
    self.runtime = runtime
    expiryTimer = OneShotTimer(runtime)
    runID = runtime.randomBytes(8).hex
    watcher = InterfaceWatcher(names: interfaceNames, runtime: runtime)
    supervisor = Supervisor(command: childCommand, runtime: runtime)
    config = ChildConfiguration(id: id, service: service, interfaceNames: interfaceNames)
    tracker = SightingTracker(ownID: id, ownRunID: runID)
  }

  /// The first call starts discovery. Turning browsing off reports every peer as lost.
  package func update(advertising: Advertisement?, browsing: Bool) {
    guard !isStopped else { return }
    advertisement = advertising
    config.isBrowsing = browsing
    if !supervisor.isStarted {
      chooseInterfaces()
      watcher.start { [weak self] in
        self?.chooseInterfaces()
        self?.configureChild()
      }
      supervisor.start { [weak self] in self?.handle($0) }
    }
    trackerChanged(reporting: browsing ? [] : tracker.forgetPeers())
  }

  /// Withdraws this gateway's records and ends the child. Nothing is reported afterwards.
  package func stop() async {
    isStopped = true
    watcher.stop()
    expiryTimer.cancel()
    await supervisor.stop()
  }

  package var checks: [Diagnostics.Check] {
    DiscoveryHealth(
      config: config, interfaces: watcher.interfaces, child: supervisor.status,
      clone: tracker.clone, leftOut: leftOut
    ).checks
  }

  private func handle(_ event: Supervisor.Event) {
    guard !isStopped else { return }
    switch event {
    case .found(let resolved):
      guard config.isBrowsing || resolved.id == config.id else { return }
      trackerChanged(reporting: tracker.apply(resolved, at: runtime.now))
    case .cacheLost(let downtime):
      tracker.markAllStale(from: runtime.now + downtime)
      trackerChanged(reporting: [])
    }
  }

  private func trackerChanged(reporting events: [DiscoveryEvent]) {
    if let deadline = tracker.nextDeadline {
      expiryTimer.set(at: deadline) { [weak self] in
        guard let self else { return }
        trackerChanged(reporting: tracker.advance(to: runtime.now))
      }
    } else {
      expiryTimer.cancel()
    }
    configureChild()
    for event in events { report(event) }
  }

  private func chooseInterfaces() {
    let limit = InterfaceRanking.multicastLimit
    leftOut = InterfaceRanking.beyond(limit, of: watcher.interfaces).map(\.name)
  }

  private func configureChild() {
    let interfaces = watcher.interfaces.filter { $0.multicast && !leftOut.contains($0.name) }
    config.allowedInterfaces = leftOut.isEmpty ? config.interfaceNames : interfaces.map(\.name)
    config.interfaceIndexes = interfaces.map(\.index)
    config.publication = advertisement.map {
      Publication(
        txtRecord: TXTRecord(
          name: $0.name, info: $0.info, runID: runID, apps: $0.apps, listsGroups: $0.listsGroups),
        port: $0.port,
        addresses: interfaces.flatMap(\.publishedAddresses), isShared: tracker.clone != nil)
    }
    supervisor.send(config)
  }
}

extension NetworkInterface {
  fileprivate var publishedAddresses: [Publication.Address] {
    addresses.map { Publication.Address(interface: index, address: $0) }
  }
}
