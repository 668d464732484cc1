import EarshotModels

/// A gateway's presence on the network: it publishes, asks and listens.
final class Station {
  /// One peer's records come in several packets, and are dealt with together.
  private static let gatheringTime = Duration.milliseconds(20)

  private let browser: Browser
  private let asker: Asker
  private let publisher: Publisher
  private var orders: Orders
  private var agenda = Agenda()
  private var gathered: [PeerID: Finding] = [:]
  /// When `advance` has something to do although no packet comes.
  private(set) var nextDeadline: ContinuousClock.Instant?

  init(_ orders: Orders, on loop: AvahiLoop, port: PortStatus) throws(AvahiError) {
    let server = try AvahiServer(
      on: loop, hostName: orders.id.rawValue, interfaceNames: orders.interfaceNames, port: port)
    self.orders = orders
    publisher = Publisher(server: server)
    asker = Asker(server: server)
    browser = try Browser(asker: asker, names: ServiceNames(orders.service), ownID: orders.id)
  }

  func obey(_ orders: Orders) throws(AvahiError) {
    self.orders = orders
    try publisher.publish(
      orders.publication?.records(of: orders.id, names: ServiceNames(orders.service)) ?? [])
    browser.follow(others: orders.isBrowsing)
    nextDeadline = .now
  }

  /// Follows each turn of Avahi's loop, and returns the findings that are ready to be reported.
  func advance(to now: ContinuousClock.Instant) -> [Finding] {
    if browser.hasChanges {
      for finding in browser.takeChanges() { gathered[finding.id] = finding }
      let gatheringEnd = now + Self.gatheringTime
      nextDeadline = min(nextDeadline ?? gatheringEnd, gatheringEnd)
    }
    guard let deadline = nextDeadline, deadline <= now else { return [] }
    asker.ask(agenda.review(browser.acquaintances, under: orders, at: now))
    nextDeadline = agenda.nextDeadline
    defer { gathered = [:] }
    return Array(gathered.values)
  }
}
