import EarshotDomain
import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem

/// The control link to one peer: which one is in use, and when to dial for another.
///
/// While the link is needed it dials if there is none, races every path if the present one has
/// stalled, and otherwise keeps trying the paths that rank above the present one.
@Network
final class PeerConnection {
  enum Event {
    case dialled(NewControlLink)
    case up(ControlLink, replacing: ControlLink?)
    case down(ControlLink, Failure)
    /// The link has stalled, or has recovered.
    case soundnessChanged
    /// `ControlLinks` only passes it on.
    case other(TransportEvent)
    /// `isUnused` has become true.
    case unused
  }

  /// How long a link outlives the need for it, since one invitation often follows another.
  private static let idleLimit = Duration.seconds(10)
  /// The loss of a link that has lasted this long resets the back-off.
  private static let stableAge = Duration.seconds(5)

  private(set) var current: ControlLink?
  var isNeeded = false {
    didSet { if isNeeded != oldValue { update() } }
  }

  private let peer: PeerID
  private let context: ControlContext
  private let connector: Connector
  private let report: @Network (Event) -> Void
  private let redialTimer: OneShotTimer
  private let idleTimer: OneShotTimer
  private lazy var upgrader = PathUpgrader(connector: connector) { [weak self] in
    self?.report(.dialled($0))
  }
  /// How often no direct link could be made beside the present one.
  private var failedUpgrades = 0
  private var dialTask: Task<Void, Never>?
  private var backoff = Backoff(.milliseconds(200) ... .seconds(4), jitter: true)
  /// `redial` was called during the present attempt, so the next one follows without a delay.
  private var isRedialPending = false
  /// Of the latest `Select` that this side has followed.
  private var generation: UInt64 = 0

  init(
    peer: PeerID, _ context: ControlContext, connector: Connector,
    report: @escaping @Network (Event) -> Void
  ) {
    self.peer = peer
    self.context = context
    self.connector = connector
    self.report = report
    redialTimer = OneShotTimer(context.runtime)
    idleTimer = OneShotTimer(context.runtime)
  }

  var isUnused: Bool { current == nil && !isNeeded }

  /// Skips the back-off, because there is a new address or route to try.
  func redial() {
    backoff.reset()
    isRedialPending = dialTask != nil
    redialTimer.cancel()
    upgrader.restart()
    update()
  }

  /// Cancels the present attempt, so that the next `redial` tries a new route at once. The attempt
  /// goes on if it is beside a working link, or has reached a TLS handshake on a direct path.
  func makeWayForNewRoute() {
    if workingRoute == nil, !connector.dialler.isShakingHands(with: peer) { dialTask?.cancel() }
  }

  // MARK: Choosing among links

  /// For the side with the lower ID, which decides.
  func choose(_ new: NewControlLink, generation: UInt64) {
    let candidate = LinkCandidate(
      route: new.link.route, instance: new.hello.instance, since: context.runtime.now)
    if let current, !candidate.replaces(current.candidate) { return new.link.close() }
    use(new, sending: Select(generation: generation))
  }

  /// For the side with the higher ID. It ignores a `Select` that a later one has overtaken.
  func follow(_ select: Select, on new: NewControlLink) {
    if current?.hello.instance == new.hello.instance, select.generation < generation {
      return new.link.close()
    }
    generation = select.generation
    use(new, sending: nil)
  }

  private func use(_ new: NewControlLink, sending select: Select?) {
    let replaced = current
    replaced?.closeAfterReplacement()
    let link = ControlLink(new, context) { [weak self] in self?.handle($0) }
    (current, failedUpgrades) = (link, 0)
    upgrader.follow(link)
    dialTask?.cancel()
    if let select { link.send(select) }
    link.start()
    report(.up(link, replacing: replaced))
    if connector.dialler.hasProvider(betterThan: link.link.route) { scheduleRedial() }
    update()
  }

  /// Only `current` reports events.
  private func handle(_ event: ControlLink.Event) {
    switch event {
    case .frame(let frame):
      report(.other(.frame(frame, from: peer)))
    case .profileChanged:
      update()
      report(.other(.link(.profileChanged, peer)))
    case .roundTripMeasured:
      report(.other(.link(.roundTripMeasured, peer)))
    case .stalled:
      report(.soundnessChanged)
      dialTask?.cancel()
      redial()
    case .recovered:
      report(.soundnessChanged)
      dialTask?.cancel()
    case .closed(let cause):
      guard let link = current.take() else { return }
      upgrader.follow(nil)
      if context.runtime.now - link.since > Self.stableAge { backoff.reset() }
      scheduleRedial()
      report(.down(link, cause))
      update()
    }
  }

  // MARK: Dialling

  /// Nil if there is no link, or it has stalled.
  private var workingRoute: Route? { current.flatMap { $0.isStalled ? nil : $0.link.route } }
  private var stalledRoute: Route? { current.flatMap { $0.isStalled ? $0.link.route : nil } }

  /// Brings the idle timer and the dialling in line with the link and the need for it.
  private func update() {
    if isNeeded || current == nil || current?.profile.isIntroduction == true {
      idleTimer.cancel()
    } else if !idleTimer.isSet {
      idleTimer.set(after: Self.idleLimit) {
        [weak self, needs = context.needs, runtime = context.runtime] in
        guard !needs.keepsIdleLinks else { return self?.update() ?? () }
        runtime.spawn { await self?.current?.closeWithGoodbye(.idle) }
      }
    }
    let wantsAnotherLink = isNeeded && workingRoute.map(connector.dialler.hasProvider) ?? true
    if !wantsAnotherLink {
      dialTask?.cancel()
    } else if dialTask == nil, !redialTimer.isSet {
      dialTask = context.runtime.spawn { await self.dialOnce() }
    }
    if isUnused { report(.unused) }
  }

  private func scheduleRedial() {
    // A large group's members together dial an absent one about as often as a small group's do.
    let members = backoff.isAtMaximum ? context.needs.largeGroupSize(sharedWith: peer) : nil
    let factor = members.map { Double($0) / Double(Limits.smallGroupMembers) } ?? 1
    redialTimer.set(after: backoff.next() * factor) { [weak self] in self?.update() }
  }

  private func dialOnce() async {
    do {
      let paths = connector.dialler.paths(to: peer, betterThan: workingRoute)
      let new = try await connector.connect(to: peer, along: paths, stalled: stalledRoute)
      if let new { report(.dialled(new)) }
    } catch {
      if current == nil, !Task.isCancelled {
        let event = LinkEvent.failed(
          Failure(linkError: error), isRefusal: error is HandshakeRefused)
        report(.other(.link(event, peer)))
      } else if current?.link.tunnel != nil, !Task.isCancelled {
        failedUpgrades += 1
        // After 1, 2, 4, 8… failures, since most such peers are simply out of range.
        if failedUpgrades.nonzeroBitCount == 1 { report(.other(.addressWanted(peer))) }
      }
    }
    dialTask = nil
    if !isRedialPending { scheduleRedial() }
    isRedialPending = false
    update()
  }
}
