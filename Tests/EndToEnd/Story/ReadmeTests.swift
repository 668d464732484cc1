import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct ReadmeTests {
  func text(of path: String) throws -> String {
    try String(contentsOfFile: "\(Programs.checkout)/\(path)", encoding: .utf8)
  }

  /// The README's shell example that holds `mark`.
  func example(with mark: String) throws -> String {
    let examples = try text(of: "README.md").matches(of: /```sh\n([^`]*)```/).map { String($0.1) }
    return try #require(examples.first { $0.contains(mark) })
  }

  @Test(.needs("jq")) func theCurlExampleRunsAsItIsWritten() async throws {
    let alice = try await TestGateway.start("alice", environment: ["EARSHOT_HTTP": nil])
    let bob = try await TestGateway.start("bob", options: ["--accept", "all"])
    try await alice.find(bob)
    try alice.host.folder.write("report.pdf", "figures")

    try await alice.host.shell(example(with: "curl -s"))
    let session = try #require(try await bob.list("/sessions").first?.id.string)
    try await bob.hear("Hello, Bob", in: session)
    try await eventually("the file lands") {
      try bob.folder.text("downloads/report.pdf") == "figures"
    }
  }

  @Test func theAptLineHasEveryLibraryOfThePackage() throws {
    let line = try example(with: "apt install")
    let libraries = try text(of: "Package.swift").matches(of: /apt: "(.+?)"/).map(\.1)
    #expect(libraries.filter { !line.contains($0) && $0 != "libc6-dev" } == [])
    #expect(libraries.count >= 7)
  }

  @Test func everyLinkInTheManualLeadsToItsFileAndHeading() throws {
    let pages = try FileManager.default.contentsOfDirectory(atPath: "\(Programs.checkout)/docs")
      .filter { $0.hasSuffix(".md") }
    for (folder, page) in [(".", "README.md")] + pages.map({ ("docs", $0) }) {
      for link in try text(of: "\(folder)/\(page)").matches(of: /\]\(([^):#]*)(?:#([^)]+))?\)/) {
        let target = "\(folder)/\(link.1.isEmpty ? page : String(link.1))"
        #expect(FileManager.default.fileExists(atPath: "\(Programs.checkout)/\(target)"), "\(page)")
        guard let anchor = link.2 else { continue }
        #expect(try anchors(in: target).contains(String(anchor)), "\(page): \(link.0)")
      }
    }
  }

  @Test func everyTestThatTheManualNamesExists() throws {
    let paths = try FileManager.default.subpathsOfDirectory(atPath: "\(Programs.checkout)/Tests")
    let words = try paths.filter { $0.hasSuffix(".swift") || $0.hasSuffix(".py") }
      .flatMap { try text(of: "Tests/\($0)").utf8.split { " (:".utf8.contains($0) } }
    let declared = Set(words.map { String(decoding: $0, as: UTF8.self) })
    let named = try text(of: "docs/reliability.md").matches(of: /`([a-z]\w{20,}|\w+Tests)`/)
    #expect(named.map { String($0.1) }.filter { !declared.contains($0) } == [])
    #expect(named.count > 40)
  }

  private func anchors(in path: String) throws -> [String] {
    try text(of: path).matches(of: /(?m)^#+ (.+)$/).map {
      $0.1.lowercased().replacing(/[^\w -]/, with: "").replacing(" ", with: "-")
    }
  }
}
