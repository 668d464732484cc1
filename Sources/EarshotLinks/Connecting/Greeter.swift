import EarshotIO
import EarshotModels
import EarshotProtocol

/// Turns a byte pipe into a link: the TLS handshake, the checks, and the two hellos.
@Network
final class Greeter {
  /// How long a connection may take to become a link.
  nonisolated static let timeLimit = Duration.seconds(10)

  let me: PeerID
  let service: ServiceType
  private let context: TLSContext
  private let authority: Authority?
  private let instance = UInt64.random(in: .min ... .max)
  private let port: UInt16

  init(configuration: LinkConfiguration, port: UInt16) {
    me = configuration.identity.id
    service = configuration.service
    context = configuration.tls
    authority = configuration.authority
    self.port = port
  }

  func secure(
    _ pipe: AsyncDescriptor, as role: TLSConnection.Role, route: Route
  ) async throws -> Link {
    Link(tls: try await TLSConnection(over: pipe, as: role, context: context), route: route)
  }

  func hello(for purpose: LinkPurpose, profile: Profile) -> Hello {
    Hello(purpose: purpose, service: service, instance: instance, port: port, profile: profile)
  }

  /// The dialler's half. Returns the other side's hello.
  func greet(_ link: Link, with hello: Hello) async throws -> Hello {
    if let objection = certificateObjection(to: link) { try await refuse(link, objection) }
    try await link.send(hello)
    return try await link.expect(Hello.self)
  }

  /// The listener's half. `answer` gives this side's profile, or the reason to refuse.
  func welcome(_ link: Link, answer: (Hello) -> Result<Profile, Failure>) async throws -> Hello {
    let theirs: Hello
    do {
      theirs = try await link.expect(Hello.self)
    } catch let error as WireError {
      try await refuse(link, Failure(linkError: error))
    }
    if let objection = certificateObjection(to: link) { try await refuse(link, objection) }
    if theirs.service != service { try await refuse(link, .otherService(theirs.service, service)) }
    switch answer(theirs) {
    case .failure(let objection): try await refuse(link, objection)
    case .success(let profile): try await link.send(hello(for: theirs.purpose, profile: profile))
    }
    return theirs
  }

  private func certificateObjection(to link: Link) -> Failure? {
    authority.flatMap(link.tls.objection).map { .certificate(of: link.peer, refusedBy: me, $0) }
  }

  private func refuse(_ link: Link, _ cause: Failure) async throws -> Never {
    try await link.send(Goodbye(cause))
    throw Refusal(cause: cause)
  }
}
