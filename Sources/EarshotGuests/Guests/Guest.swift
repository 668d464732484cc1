import EarshotDomain
import EarshotEngine
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// One browser that has asked to join, with what it has sent and been sent.
@Network
final class Guest {
  enum State: String, Encodable {
    case pending, accepted, declined, expired, ended

    var isOpen: Bool { self == .pending || self == .accepted }
  }

  /// How long after its last request a guest counts as away.
  private static let absence = Duration.seconds(10)

  let id: PeerID
  let name: DisplayName
  let address: IPAddress?
  let link: GuestLinkID
  let invitation: InvitationID
  let code: String?
  let timeline: Timeline
  let uploads = Uploads()
  let downloads: Downloads
  /// Its latest texts, by the key that the page gave each, so that a repeat stores nothing.
  var recentTexts: [(key: String, storing: Task<Void, any Error>)] = []
  private(set) var state = State.pending
  private(set) var pair: SessionID?

  private let context: DriverContext
  private let traits: DeviceTraits
  private let absenceTimer: OneShotTimer
  private var isPresent = false
  private var openRequests = 0

  init(
    _ invitation: Invitation, name: DisplayName, address: IPAddress?, link: GuestLink,
    context: DriverContext
  ) {
    (id, self.invitation, code) = (invitation.peer, invitation.id, invitation.code)
    (self.name, self.address, self.link, self.context) = (name, address, link.id, context)
    traits = DeviceTraits(speaking: .browser, isEncrypted: link.encrypted, isAuthenticated: false)
    timeline = Timeline(context.runtime)
    downloads = Downloads(of: invitation.peer, context: context)
    absenceTimer = OneShotTimer(context.runtime)
  }

  func admit(into pair: SessionID) {
    (state, self.pair) = (.accepted, pair)
    timeline.markChanged()
    if isPresent { context.report(.linkUp, id) }
  }

  /// Takes away all that it could reach.
  func close(as ending: State) {
    guard state.isOpen else { return }
    state = ending
    markAway()
    downloads.revokeAll()
    uploads.removeAll()
    timeline.removeAll()
  }

  // MARK: Presence

  /// The guest counts as connected while `work` runs, and for a while after.
  func keepPresent<Value>(_ work: () async throws -> Value) async rethrows -> Value {
    openRequests += 1
    markPresent()
    defer {
      openRequests -= 1
      markPresent()
    }
    return try await work()
  }

  func markPresent() {
    guard state.isOpen else { return }
    absenceTimer.set(after: Self.absence) { [weak self] in
      if self?.openRequests == 0 { self?.markAway() }
    }
    guard !isPresent else { return }
    isPresent = true
    context.peers.deviceFound(id, traits, name: name)
    if state == .accepted { context.report(.linkUp, id) }
  }

  private func markAway() {
    guard isPresent else { return }
    isPresent = false
    context.report(.linkDown(.notLinked), id)
    context.peers.deviceLost(id)
  }

  // MARK: From the engine

  /// The `Outbox` sends a message again each time that the guest is back, until it has a receipt.
  func deliver(_ envelope: Envelope) {
    guard state == .accepted else { return }
    timeline.add(envelope, isMine: false)
    confirm(through: 0)
  }

  /// The page has shown the timeline up to that version.
  func confirm(through version: Int) {
    for message in timeline.takeDelivered(through: version) {
      context.report(.receipt(message, refusal: nil), id)
    }
  }

  /// What its page shows already stays there until it is loaded again.
  func forget(_ deleted: Set<SendID>) {
    for send in deleted {
      switch send {
      case .transfer(let transfer):
        downloads.revoke(transfer)
        timeline.remove(transfer.rawValue)
      case .message(let message):
        if timeline.withdraw(message) { context.report(.receipt(message, refusal: nil), id) }
      }
    }
  }

  func update(_ transfer: Transfer) {
    guard state == .accepted else { return }
    if transfer.direction == .incoming {
      uploads.update(transfer)
    } else {
      downloads.update(transfer)
    }
    timeline.show(transfer, at: downloads[transfer.id])
  }
}
