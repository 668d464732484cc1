import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotStore
import Glibc

/// What the gateway calls itself and how it behaves: options first, then what was saved.
@Network
package final class Settings {
  package private(set) var current: SelfInfo
  private(set) var relayLink: RelayLink?

  private let database: Database
  private let emit: (Event) -> Void
  private var observers: [() -> Void] = []

  init(
    _ options: GatewayOptions, id: PeerID, port: UInt16, database: Database,
    emit: @escaping (Event) -> Void
  ) async throws(Problem) {
    self.database = database
    self.emit = emit
    let saved = try await database.read(SavedSettings.init)
    current = SelfInfo(
      id: id, name: options.name ?? saved.name ?? Self.hostName, service: options.service,
      info: options.info ?? saved.info ?? DiscoveryInfo(), advertising: saved.advertising ?? true,
      browsing: saved.browsing ?? true, accept: options.accept ?? saved.accept ?? .ask,
      port: Int(port), version: earshotVersion, downloads: options.downloads,
      locked: (options.accept == nil ? [] : ["accept"]) + (options.relay == nil ? [] : ["relay"]))
    relayLink = try (options.relay ?? saved.relay).map(RelayLink.init)
    guard let made = relayLink, made.secretWasMade else { return }
    if let earlier = try saved.completedRelay.map(RelayLink.init), earlier.hasSameAddress(as: made)
    {
      relayLink = earlier
    } else {
      try await database.write { try SavedSettings.save(completedRelay: made.text, in: $0) }
    }
  }

  package func change(_ wanted: SettingsChange) async throws(Problem) -> SelfInfo {
    if wanted.accept != nil { try requireUnlocked("accept") }
    if wanted.relay != nil { try requireUnlocked("relay") }
    var link = relayLink
    var change = wanted
    if let text = wanted.relay {
      link = try text.map(RelayLink.init)
      change.relay = .some(link?.text)
    }
    try await database.write { [change] in try SavedSettings.save(change, in: $0) }

    current.name = change.name ?? current.name
    current.info = change.info ?? current.info
    current.advertising = change.advertising ?? current.advertising
    current.browsing = change.browsing ?? current.browsing
    current.accept = change.accept ?? current.accept
    if change.relay != nil { relayLink = link }
    for observer in observers { observer() }
    emit(.selfUpdated(current))
    return current
  }

  func onChange(_ observer: @escaping () -> Void) { observers.append(observer) }

  func show(relay status: RelayStatus?) {
    guard current.relay != status else { return }
    current.relay = status
    emit(.selfUpdated(current))
  }

  private func requireUnlocked(_ setting: String) throws(Problem) {
    guard current.locked.contains(setting) else { return }
    throw .conflict(
      "setting_locked",
      "The option --\(setting) (EARSHOT_\(setting.uppercased())) fixes this setting. "
        + "Start the gateway without it to change the setting here.")
  }

  private static var hostName: DisplayName {
    var buffer = [CChar](repeating: 0, count: 256)
    gethostname(&buffer, buffer.count - 1)
    // The kernel's own limit may have cut the last character in two.
    return DisplayName(fitting: String(nulTerminated: buffer).filter { $0 != "\u{FFFD}" })
  }
}
