import EarshotIO
import EarshotModels

/// Advertises this gateway and finds the others, by DNS-SD over multicast DNS.
@Network
package final class Discovery {
  private let report: @Network (DiscoveryEvent) -> Void
  private let watcher: InterfaceWatcher
  private let supervisor: Supervisor
  private let alarm = Alarm()
  /// Tells this process from earlier and other ones that hold the same key.
  private let run = randomBytes(8).hex
  private var orders: Orders
  private var table: SightingTable
  private var advertisement: Advertisement?
  private var isStopped = false

  /// Starts nothing yet. `childCommand` is a program that calls `runDiscoveryChild`.
  package init(
    id: PeerID, service: ServiceType, interfaceNames: [String], childCommand: [String],
    report: @escaping @Network (DiscoveryEvent) -> Void
  ) {
    self.report = report
    watcher = InterfaceWatcher(names: interfaceNames)
    supervisor = Supervisor(command: childCommand)
    orders = Orders(id: id, service: service, interfaceNames: interfaceNames)
    table = SightingTable(ownID: id, ownRun: run)
  }

  /// The first call starts discovery. Turning browsing off reports every peer as lost.
  package func update(advertising: Advertisement?, browsing: Bool) {
    guard !isStopped else { return }
    advertisement = advertising
    orders.isBrowsing = browsing
    if !supervisor.isStarted {
      watcher.start { [weak self] in self?.instructChild() }
      supervisor.start { [weak self] in self?.handle($0) }
    }
    publish(browsing ? [] : table.forgetPeers())
  }

  /// Says goodbye to the network. Nothing is reported afterwards.
  package func stop() async {
    isStopped = true
    watcher.stop()
    alarm.cancel()
    await supervisor.stop()
  }

  package var checks: [Diagnostics.Check] {
    DiscoveryHealth(
      orders: orders, interfaces: watcher.interfaces, child: supervisor.condition,
      clone: table.clone
    ).checks
  }

  private func handle(_ news: Supervisor.News) {
    guard !isStopped else { return }
    switch news {
    case .found(let finding):
      guard orders.isBrowsing || finding.id == orders.id else { return }
      publish(table.apply(finding, at: .now))
    case .cacheLost(let downtime):
      table.doubtEverything(from: .now + downtime)
      publish([])
    }
  }

  private func publish(_ events: [DiscoveryEvent]) {
    if let deadline = table.nextDeadline {
      alarm.set(after: deadline - .now) { [weak self] in
        guard let self else { return }
        publish(table.advance(to: .now))
      }
    } else {
      alarm.cancel()
    }
    instructChild()
    for event in events { report(event) }
  }

  private func instructChild() {
    let interfaces = watcher.interfaces.filter(\.multicast)
    orders.interfaceIndexes = interfaces.map(\.index)
    orders.publication = advertisement.map {
      Publication(
        claim: Claim(name: $0.name, info: $0.info, run: run), port: $0.port,
        addresses: interfaces.flatMap(\.publishedAddresses), isShared: table.clone != nil)
    }
    supervisor.send(orders)
  }
}

extension NetworkInterface {
  fileprivate var publishedAddresses: [Publication.Address] {
    addresses.map { Publication.Address(interface: index, address: $0) }
  }
}
