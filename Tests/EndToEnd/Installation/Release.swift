import Foundation
import TestSupport
import Testing

/// What `Scripts/install` and `Scripts/package` made from a clone that is gone since.
struct Release: Sendable {
  @TaskLocal fileprivate static var made: Release?

  static var current: Release {
    get throws { try #require(made, "The suite needs the trait .released.") }
  }

  private let folder: TemporaryFolder

  /// Where `Scripts/install` put it. The name takes quoting in a script and in a systemd unit.
  var prefix: String { folder["100% installed"] }
  var deb: String { get throws { try package(endingIn: ".deb") } }
  var tarball: String { get throws { try package(endingIn: ".tar.gz") } }
  /// The dashboard's files as they were in the clone.
  var dashboard: String { folder["Public"] }

  private func package(endingIn ending: String) throws -> String {
    let names = try FileManager.default.contentsOfDirectory(atPath: folder["packages"])
    return folder["packages/\(try #require(names.first { $0.hasSuffix(ending) }))"]
  }

  /// Builds and packages an earlier release with its own scripts. The program that other tests run
  /// would not do, since it needs Swift's libraries.
  static func deb(of version: String) async throws -> String {
    let build = try #require(Build.releases(named: version).first)
    let commit = URL(filePath: build.path).deletingLastPathComponent().lastPathComponent
    return try await TestHost.start(.unplugged).shell(
      """
      git -c safe.directory='*' -C '\(Programs.checkout)' archive \(commit) | tar x
      Scripts/package packages | grep 'deb$'
      """, environment: toolchainEnvironment, within: .seconds(3600)
    ).output
  }

  /// Toolchain managers look for their files in the home folder.
  private static var toolchainEnvironment: [String: String] {
    ProcessInfo.processInfo.environment.filter { $0.key == "HOME" || $0.key.hasPrefix("SWIFTLY_") }
  }

  fileprivate init() throws { folder = try TemporaryFolder() }

  fileprivate func make() async throws {
    var environment = Self.toolchainEnvironment
    environment["EARSHOT_RELEASE_BINARY"] =
      ProcessInfo.processInfo.environment["EARSHOT_RELEASE_BINARY"]
    environment["SOURCE"] = Programs.checkout
    try await TestHost.start(.unplugged).shell(
      """
      cd \(folder)
      git config --file gitconfig safe.directory '*'
      GIT_CONFIG_GLOBAL=$PWD/gitconfig git clone --quiet "file://$SOURCE" checkout
      checkout/Scripts/install '\(prefix)'
      checkout/Scripts/package packages
      mv checkout/Public .
      rm -rf checkout
      """, environment: environment, within: .seconds(3600))
  }
}

/// Makes one release for a whole suite, since a release build takes minutes.
struct ReleaseTrait: SuiteTrait, TestScoping {
  func provideScope(
    for test: Test, testCase: Test.Case?,
    performing body: @concurrent @Sendable () async throws -> Void
  ) async throws {
    let release = try Release()
    try await EndToEndTrait.endToEnd.provideScope(for: test, testCase: testCase) {
      try await release.make()
    }
    try await Release.$made.withValue(release) { try await body() }
  }
}

extension Trait where Self == ReleaseTrait {
  static var released: Self { Self() }
}
