import EarshotModels
import EarshotSystem

/// The child's mDNS stack: it publishes this gateway's records, sends queries and browses.
final class Responder {
  /// One peer's records come in several packets, so changes are batched for this long.
  private static let batchingTime = Duration.milliseconds(20)

  private let browser: ServiceBrowser
  private let querier: Querier
  private let publisher: Publisher
  private var config: ChildConfiguration
  private var scheduler = QueryScheduler()
  private var batch: [PeerID: ResolvedInstance] = [:]
  /// When `advance` has something to do although no packet comes.
  private(set) var nextDeadline: Instant?

  init(_ config: ChildConfiguration, on loop: AvahiLoop, port: PortStatus) throws(AvahiError) {
    let server = try AvahiServer(
      on: loop, hostName: config.id.rawValue, interfaceNames: config.allowedInterfaces, port: port)
    self.config = config
    publisher = Publisher(server: server)
    querier = Querier(server: server)
    browser = try ServiceBrowser(
      querier: querier, names: ServiceNames(config.service), ownID: config.id)
  }

  func apply(_ config: ChildConfiguration) throws(AvahiError) {
    self.config = config
    try publisher.publish(
      config.publication?.records(of: config.id, names: ServiceNames(config.service)) ?? [])
    browser.follow(others: config.isBrowsing)
    nextDeadline = .now
  }

  /// Call it after each iteration of `AvahiLoop`. Returns the instances that are ready to be
  /// reported.
  func advance(to now: Instant) -> [ResolvedInstance] {
    if browser.hasChanges {
      for resolved in browser.takeChanges() { batch[resolved.id] = resolved }
      let batchEnd = now + Self.batchingTime
      nextDeadline = min(nextDeadline ?? batchEnd, batchEnd)
    }
    guard let deadline = nextDeadline, deadline <= now else { return [] }
    querier.setActive(scheduler.activeQuestions(browser.instanceStates, under: config, at: now))
    nextDeadline = scheduler.nextDeadline
    defer { batch = [:] }
    return Array(batch.values)
  }
}
