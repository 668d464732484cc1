import Foundation
import TestSupport
import Testing

@Suite(.endToEnd, .long, .needs("git"), .needs("swift")) struct PackageTests {
  /// It builds the last commit, with the manifest lines and the first program of docs/swift.md.
  @Test func aPackageThatDependsOnTheRepositoryChatsThroughTheClient() async throws {
    let (alice, bob) = try await twoGateways()
    let page = try String(contentsOfFile: Programs.checkout + "/docs/swift.md", encoding: .utf8)
    let blocks = page.matches(of: /(?s)```swift\n(.*?)```/).map { String($0.1) }
    let folder = bob.host.folder
    try folder.write(
      "echo/Package.swift",
      blocks[0].replacing(/https:[^"]+/, with: "file://\(folder["earshot.git"])"))
    try folder.write("echo/Sources/Echo/main.swift", blocks[1])
    try await bob.host.shell(
      """
      git init --quiet --bare earshot.git
      git -c safe.directory='*' -C '\(Programs.checkout)' push --quiet "$PWD/earshot.git" HEAD:refs/heads/main
      swift build --package-path echo
      """, within: .seconds(1200))

    let echo = try await bob.host.launch(
      [folder["echo/.build/debug/Echo"]], environment: bob.commandEnvironment)
    try await eventually("it follows the feed") {
      try await bob.client.request("GET", "/metrics").text.contains(/earshot_feed_readers 1\n/)
    }
    let invitation = try await alice.post("/invitations", ["peer": bob.id, "context": "echo"])
    let session = try await alice.wait(for: "/invitations/\(invitation.id)", toBe: "accepted")
      .session
    try await alice.say("Hello", in: session.description)
    try await alice.hear("You said: Hello", in: session.description)
    #expect(echo.isRunning)
  }
}
