import Foundation
import TestSupport
import Testing

/// An `earshot` program: today's, or that of a release in Tests/Releases/commits.txt.
struct Build: Sendable, CustomStringConvertible {
  static let current = Build(description: "current", path: Programs.earshot)

  /// A release's version, or "current".
  let description: String
  let path: String

  /// The releases that Scripts/build-releases has built.
  static func releases() throws -> [Build] {
    try String(contentsOfFile: Programs.checkout + "/Tests/Releases/commits.txt", encoding: .utf8)
      .matches(of: /(?m)^([^#\s]+)\s+(\w+)/)
      .map { Build(description: "\($0.1)", path: Programs.earshot(atCommit: "\($0.2)")) }
      .filter { Programs.find($0.path) != nil }
  }

  /// That release, if it is built: for a test of what later ones do not lack.
  static func releases(named version: String) throws -> [Build] {
    try releases().filter { $0.description == version }
  }

  /// Starts a gateway of this build, on a host of its own.
  func startGateway(
    _ name: String, _ attachment: TestHost.Attachment = .lan, options: [String] = []
  ) async throws -> TestGateway {
    let gateway = try await TestGateway(name, on: .start(attachment), options: options)
    try await start(gateway)
    return gateway
  }

  /// Starts this build on the folders of a gateway that is not running.
  func start(_ gateway: TestGateway) async throws {
    gateway.install(path)
    try await gateway.start()
    try requireRunning(as: gateway.process)
  }

  func startRelay() async throws -> TestRelay {
    let relay = try await TestRelay.start(program: path)
    try requireRunning(as: relay.process)
    return relay
  }

  /// Asks the kernel, because today's build has the last release's version number until the next.
  private func requireRunning(as process: TestProcess) throws {
    let running = try FileManager.default.destinationOfSymbolicLink(
      atPath: "/proc/\(process.id)/exe")
    try #require(running == URL(filePath: path).resolvingSymlinksInPath().path)
  }
}

/// Which builds Alice and Bob run. Alice is the one who invites and sends.
struct MixedBuilds: Sendable, CustomStringConvertible {
  let alice: Build
  let bob: Build

  var description: String { "\(alice) to \(bob)" }

  /// Each release with today's build, both ways round.
  static func all() throws -> [MixedBuilds] {
    try Build.releases().flatMap {
      [Self(alice: $0, bob: .current), Self(alice: .current, bob: $0)]
    }
  }

  func pairedGateways() async throws -> (TestGateway, TestGateway, session: String) {
    let (inviter, invitee) = try await (alice.startGateway("alice"), bob.startGateway("bob"))
    return (inviter, invitee, try await inviter.pair(with: invitee))
  }
}

extension Trait where Self == ConditionTrait {
  /// For a test that runs the program of an earlier release.
  static var needsReleases: Self {
    .enabled(
      if: try !Build.releases().isEmpty,
      "It needs an earlier release, which Scripts/test builds from the repository's history.")
  }
}
