import EarshotIO
import EarshotModels
import EarshotProtocol

/// The control link to one peer: which one is in use, and when to dial for another.
///
/// While the link is needed it dials if there is none, races every path if the present one has
/// stalled, and keeps trying the direct ones while it is on the relay.
@Network
final class PeerConnection {
  /// How long a link outlives the need for it, since one invitation often follows another.
  private static let idleLimit = Duration.seconds(10)
  /// A link that lasts this long has shown that dialling at once is worth it again.
  private static let provenAge = Duration.seconds(5)

  let peer: PeerID
  private(set) var current: ControlLink?
  private(set) var profile: Profile?
  var isNeeded = false {
    didSet { if isNeeded != oldValue { review() } }
  }

  private let table: LinkTable
  private let nextDial = Alarm()
  private let idle = Alarm()
  private var dial: Task<Void, Never>?
  private var backoff = Backoff(longest: .seconds(4))
  private var hasNews = false
  private var generation: UInt64 = 0

  init(peer: PeerID, table: LinkTable) {
    self.peer = peer
    self.table = table
  }

  /// Nothing is left of it that is worth remembering.
  var isSpent: Bool { current == nil && !isNeeded }

  /// There is a new address or route to try, so the wait after earlier failures no longer applies.
  func retryNow() {
    backoff.reset()
    hasNews = dial != nil
    nextDial.cancel()
    review()
  }

  // MARK: Choosing among links

  /// For the side with the lower ID, which decides.
  func choose(_ new: ControlLink, generation: UInt64) {
    if let current, !new.candidate.replaces(current.candidate) { return new.link.close() }
    new.send(Select(generation: generation))
    use(new)
  }

  /// For the side with the higher ID, which has been told.
  func follow(_ select: Select, on new: ControlLink) {
    if current?.hello.instance == new.hello.instance, select.generation < generation {
      return new.link.close()
    }
    generation = select.generation
    use(new)
  }

  private func use(_ link: ControlLink) {
    let former = current
    former?.retire()
    current = link
    profile = link.hello.profile
    dial?.cancel()
    link.isMember = { [table, peer] in table.needs(peer, for: .session) }
    link.start { [weak self] in self?.handle($0, on: link) }
    table.connection(self, replaced: former, with: link)
    if link.link.route == .relay { waitBeforeDialling() }
    review()
  }

  private func handle(_ event: ControlLink.Event, on link: ControlLink) {
    switch event {
    case .frame(let frame):
      do {
        if let profile = try frame.decoded(as: Profile.self) {
          self.profile = profile
          review()
          table.notify(peer, .described)
        } else {
          try table.deliver(frame, from: peer)
        }
      } catch {
        link.close(Failure(linkError: error))
      }
    case .measured:
      table.notify(peer, .measured)
    case .stalled:
      dial?.cancel()
      retryNow()
    case .recovered:
      dial?.cancel()
    case .closed(let cause):
      current = nil
      profile = nil
      if .now - link.since > Self.provenAge { backoff.reset() }
      waitBeforeDialling()
      table.connection(self, lost: link, because: cause)
      review()
    }
  }

  // MARK: Dialling

  private var wantsAnotherLink: Bool {
    isNeeded && current.map { $0.isStalled || $0.link.route == .relay } ?? true
  }

  private func review() {
    if isNeeded || current == nil || profile?.isIntroduction == true {
      idle.cancel()
    } else if !idle.isSet {
      idle.set(after: Self.idleLimit) { [weak self] in
        Task { await self?.current?.sayGoodbye(.idle) }
      }
    }
    if !wantsAnotherLink {
      dial?.cancel()
    } else if dial == nil, !nextDial.isSet {
      dial = Task { await dialOnce() }
    }
    if isSpent { table.forget(self) }
  }

  private func waitBeforeDialling() {
    var generator = SystemRandomNumberGenerator()
    nextDial.set(after: backoff.next(using: &generator)) { [weak self] in self?.review() }
  }

  private func dialOnce() async {
    do {
      try await table.dial(peer, current?.isStalled ?? true)
    } catch {
      if current == nil, !Task.isCancelled {
        table.notify(peer, .failed(Failure(linkError: error), isRefusal: error is Refusal))
      }
    }
    dial = nil
    if !hasNews { waitBeforeDialling() }
    hasNews = false
    review()
  }
}
