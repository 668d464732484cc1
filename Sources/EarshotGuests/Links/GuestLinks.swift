import EarshotEngine
import EarshotModels
import EarshotRuntime

/// What the owner can do with guest links. They live in memory.
@Network
package final class GuestLinks {
  private static let linkLimit = 32

  private let runtime: Runtime
  private let guests: GuestRegistry
  private let live = LiveLinks()
  private let listener: GuestListener

  init(_ context: DriverContext, options: GuestOptions, guests: GuestRegistry, inbox: DeviceInbox)
    throws(Failure)
  {
    runtime = context.runtime
    self.guests = guests
    let site = GuestSite(
      context: context, links: live, guests: guests, inbox: inbox,
      publicFolder: options.publicFolder)
    listener = try GuestListener(options, runtime: context.runtime, handler: site.handler)
  }

  package var all: [GuestLink] { live.all.map(\.shown) }

  var portCheck: Diagnostics.Check { listener.check }

  package func get(_ text: String) throws(Failure) -> GuestLink {
    guard let link = all.first(where: { $0.id == GuestLinkID(typed: text) }) else {
      throw .notFound(
        "unknown_guest_link", "There is no guest link \(text.quoted) here. It may have ended.")
    }
    return link
  }

  package func create(expiresIn seconds: Double?, accept: GuestLink.Accept, sharing: SharedPaths)
    async throws(Failure) -> GuestLink
  {
    let (seconds, range) = (seconds ?? 3600, Limits.guestLinkSeconds)
    guard range.contains(seconds) else {
      throw .invalid(
        "invalid_expiry",
        "\"expiresIn\" must be from \(Int(range.lowerBound)) to \(Int(range.upperBound)) seconds.")
    }
    await listener.waitUntilSettled()
    guard live.all.count < Self.linkLimit else {
      throw .tooMany("too_many_links", "\(Self.linkLimit) guest links are live. Delete one first.")
    }
    let secret = Secret(from: runtime)
    let urls = try listener.open().map { "\($0)/\(secret.text)/" }
    let shown = GuestLink(
      id: runtime.randomID(), url: urls[0], urls: urls, expiresAt: runtime.date + .seconds(seconds),
      accept: accept, paths: sharing.paths.map(\.description), encrypted: listener.isEncrypted)
    let expiry = OneShotTimer(runtime)
    expiry.set(after: .seconds(seconds)) { [weak self] in self?.end(shown.id) }
    live.all.append(LiveLink(shown: shown, secret: secret.digest, shared: sharing, expiry: expiry))
    return shown
  }

  /// Returns once the port is closed, if this was the last link.
  package func delete(_ text: String) async throws(Failure) {
    end(try get(text).id)
    await listener.waitUntilSettled()
  }

  func endAll() async {
    for link in all { end(link.id) }
    await listener.waitUntilSettled()
  }

  private func end(_ id: GuestLinkID) {
    live.all.first { $0.shown.id == id }?.expiry.cancel()
    live.all.removeAll { $0.shown.id == id }
    guests.dismissAll(of: id)
    if live.all.isEmpty { listener.close() }
  }
}
