import EarshotHTTP
import EarshotRuntime
import EarshotSystem

/// Lets a request on only if its path starts with the secret of a live link. Every other gets one
/// answer, whatever it asked for.
@Network
final class SecretCheck: Middleware {
  private let links: LiveLinks
  private let guests: GuestRegistry
  private let runtime: Runtime
  private var wrongGuesses = AddressRateLimiter(Rate(perSecond: 1, burst: 30))

  init(links: LiveLinks, guests: GuestRegistry, runtime: Runtime) {
    self.links = links
    self.guests = guests
    self.runtime = runtime
  }

  func respond(to request: Request, next: Handler) async throws -> Response {
    let address = request.remoteAddress?.host
    // Someone else's guesses from the same address do not shut a guest out.
    guard wrongGuesses.hasToken(for: address, at: runtime.now) || guests.hasGuest(at: address)
    else {
      return Self.refusal(429, "Too many wrong links. Try again in a minute.")
    }
    let secret = Secret(request.path.first ?? "").digest
    guard let link = links.all.first(where: { $0.secret == secret }) else {
      wrongGuesses.take(for: address, at: runtime.now)
      return Self.refusal(404, "This link is wrong, or has ended. Ask for a new one.")
    }
    var request = request
    request.attachment = link
    return try await next(request)
  }

  private static func refusal(_ status: Int, _ text: String) -> Response {
    var response = Response.text(text + "\n")
    response.status = status
    return response
  }
}
