import EarshotDomain
import EarshotModels
import EarshotRuntime
import Glibc

/// What the gateway calls itself and how it behaves: options first, then what was saved.
@Network
package final class Settings {
  package private(set) var current: SelfInfo
  package private(set) var relayURL: RelayURL?
  /// It enforces `current.sendLimit`, for every driver.
  package let throttle: Throttle

  private let context: EngineContext

  init(_ options: GatewayOptions, _ context: EngineContext) async throws(Failure) {
    self.context = context
    throttle = Throttle(context.runtime)
    let saved = try await context.database.read(SavedSettings.init)
    current = SelfInfo(
      id: context.me, name: options.name ?? saved.name ?? Self.hostName, service: options.service,
      info: options.info ?? saved.info ?? DiscoveryInfo(), advertising: saved.advertising ?? true,
      browsing: saved.browsing ?? true, accept: options.accept ?? saved.accept ?? .ask,
      port: 0, version: earshotVersion, downloads: options.downloads,
      locked: [
        ("accept", options.accept != nil), ("relay", options.relay != nil),
        ("localsend", options.localSend != nil), ("localsendPin", options.localSendPIN != nil),
        ("forwarding", options.forwarding != nil),
      ].filter(\.1).map(\.0))
    current.forwarding = options.forwarding ?? saved.forwarding ?? true
    current.localsend = options.localSend ?? saved.localSend ?? false
    current.localsendPin = options.localSendPIN ?? saved.localSendPIN
    current.sendLimit = options.sendLimit ?? saved.sendLimit
    throttle.bytesPerSecond = current.sendLimit
    relayURL = try (options.relay ?? saved.relay).map(RelayURL.init)
    guard let made = relayURL, made.secretWasMade else { return }
    if let earlier = try saved.completedRelay.map(RelayURL.init), earlier.hasSameAddress(as: made) {
      relayURL = earlier
    } else {
      try await context.database.write { try SavedSettings.save(completedRelay: made.text, in: $0) }
    }
  }

  package func change(_ wanted: SettingsChange) async throws(Failure) -> SelfInfo {
    if wanted.accept != nil { try requireUnlocked("accept") }
    if wanted.relay != nil { try requireUnlocked("relay") }
    if wanted.forwarding != nil { try requireUnlocked("forwarding") }
    if wanted.localsend != nil { try requireUnlocked("localsend") }
    if wanted.localsendPin != nil { try requireUnlocked("localsendPin", option: "localsend-pin") }
    if case let rate?? = wanted.sendLimit, !Limits.sendLimit.contains(rate) {
      throw .invalid(
        "invalid_send_limit",
        "\"sendLimit\" is in bytes a second, from \(Limits.sendLimit.lowerBound) to "
          + "\(Limits.sendLimit.upperBound). Give null for no limit.")
    }
    var url = relayURL
    var change = wanted
    if let text = wanted.relay {
      url = try text.map(RelayURL.init)
      change.relay = .some(url?.text)
    }
    try await context.database.write { [change] in try SavedSettings.save(change, in: $0) }

    current.name = change.name ?? current.name
    current.info = change.info ?? current.info
    current.advertising = change.advertising ?? current.advertising
    current.browsing = change.browsing ?? current.browsing
    current.accept = change.accept ?? current.accept
    current.forwarding = change.forwarding ?? current.forwarding
    current.localsend = change.localsend ?? current.localsend
    current.localsendPin = change.localsendPin ?? current.localsendPin
    current.sendLimit = change.sendLimit ?? current.sendLimit
    throttle.bytesPerSecond = current.sendLimit
    if change.relay != nil { relayURL = url }
    context.report(.settingsChanged)
    context.emit(.selfUpdated(current))
    return current
  }

  /// For the driver that has taken the peer port, before the gateway starts.
  package func setPort(_ port: UInt16) { current.port = Int(port) }

  package func show(relay status: RelayStatus?) {
    guard current.relay != status else { return }
    current.relay = status
    context.emit(.selfUpdated(current))
  }

  package func show(localSendPort port: UInt16?) {
    guard current.localsendPort != port.map(Int.init) else { return }
    current.localsendPort = port.map(Int.init)
    context.emit(.selfUpdated(current))
  }

  private func requireUnlocked(_ setting: String, option: String? = nil) throws(Failure) {
    guard current.locked.contains(setting) else { return }
    let option = option ?? setting
    let variable = String(option.uppercased().map { $0 == "-" ? "_" : $0 })
    throw Failure(
      "setting_locked",
      "The option --\(option) (EARSHOT_\(variable)) fixes this setting. "
        + "Start the gateway without it to change the setting here.")
  }

  private static var hostName: DisplayName {
    var buffer = [CChar](repeating: 0, count: 256)
    gethostname(&buffer, buffer.count - 1)
    // The kernel's own limit may have cut the last character in two.
    return DisplayName(fitting: String(nulTerminated: buffer).filter { $0 != "\u{FFFD}" })
  }
}
