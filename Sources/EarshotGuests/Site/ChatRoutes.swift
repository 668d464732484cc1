import EarshotEngine
import EarshotHTTP
import EarshotModels
import EarshotRuntime

/// Joining and leaving, texts, and the page's long poll for what is new.
@Network
struct ChatRoutes {
  private struct LinkFacts: Encodable {
    let name: DisplayName
    let encrypted: Bool
    let expiresIn: Int
  }

  private struct Joining: Decodable {
    let name: String
  }

  private struct Text: Decodable {
    let text: String
    let key: String?
  }

  private struct View: Encodable {
    let version: Int
    let state: Guest.State
    let code: String?
    let name: DisplayName
    let host: DisplayName
    let expiresIn: Int
    let items: [Timeline.Item]
    let all: String?
  }

  private static let pollTime = Duration.seconds(25)
  private static let keysKept = 64

  let context: DriverContext
  let guests: GuestRegistry
  let inbox: DeviceInbox

  var endpoints: [Endpoint] {
    [
      Endpoint(.get, "/api/link") {
        try .json(
          LinkFacts(
            name: context.settings.current.name, encrypted: $0.link.shown.encrypted,
            expiresIn: secondsLeft(of: $0.link)))
      },
      Endpoint(.post, "/api/join", join),
      Endpoint(.get, "/api/state", poll),
      Endpoint(.post, "/api/messages", guests.admitted(store)),
      Endpoint(.post, "/api/leave") {
        guests.leave(try guests.caller(of: $0))
        return .noContent
      },
    ]
  }

  private func join(_ request: Request) async throws -> Response {
    let name = try await DisplayName(typed: request.openJSON(Joining.self, bytes: 4096).name)
    // The link may have ended while the body arrived.
    guard request.link.expiry.isSet else { throw Failure.linkEnded }
    let token = try guests.join(request.link, as: name, from: request.remoteAddress?.host)
    return try .json(["token": token.text], status: 201)
  }

  private func poll(_ request: Request) async throws -> Response {
    let guest = try guests.caller(of: request)
    let shown = try request.query.value("after", expected: "a version") { Int($0) }
    await guest.keepPresent {
      guard let shown else { return }
      guest.confirm(through: shown)
      await guest.timeline.waitForChange(after: shown, atMost: Self.pollTime)
    }
    return try .json(
      View(
        version: guest.timeline.version, state: guest.state, code: guest.code, name: guest.name,
        host: context.settings.current.name, expiresIn: secondsLeft(of: request.link),
        items: guest.timeline.items(after: shown ?? 0), all: guest.downloads.urlOfAll))
  }

  private func store(_ request: Request, from guest: Guest, in pair: SessionID) async throws
    -> Response
  {
    let body = try await request.openJSON(Text.self)
    guard body.key?.utf8.count ?? 0 <= 64 else {
      throw Problem.invalid("invalid_key", "A message's key takes up to 64 bytes.")
    }
    let storing =
      guest.recentTexts.first { $0.key == body.key }?.storing
      ?? context.runtime.spawnThrowing {
        let envelope = try await inbox.store(body.text, from: guest.id, in: pair)
        if guest.state == .accepted { guest.timeline.add(envelope, isMine: true) }
      }
    if let key = body.key {
      guest.recentTexts = guest.recentTexts.suffix(Self.keysKept) + [(key, storing)]
    }
    do {
      try await storing.value
    } catch {
      guest.recentTexts.removeAll { $0.key == body.key }
      throw error
    }
    return .noContent
  }

  private func secondsLeft(of link: LiveLink) -> Int {
    max(0, Int(link.shown.expiresAt.timeIntervalSince(context.runtime.date)))
  }
}
