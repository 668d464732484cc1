import Foundation
import TestSupport
import Testing

/// A gateway that an installation runs, however it was started.
struct InstalledGateway: GatewayAPI {
  let name: String
  let id: String
  let client: TestClient
  let host: TestHost
  /// What goes before a command to run it where the gateway runs, as the gateway's user.
  private let commandPrefix: [String]
  /// The dashboard's address, with the token.
  private let link: String

  /// Waits until it answers its own command line.
  init(on host: TestHost, commandPrefix: [String]) async throws {
    self.host = host
    self.commandPrefix = commandPrefix
    link = try await eventually("the installed gateway answers") {
      try await host.run(commandPrefix + ["earshot", "open", "--print"]).output
    }
    let parts = try #require(link.wholeMatch(of: /(.*?)\/?#token=(.*)/))
    client = try TestClient(
      on: host, url: String(parts.1), headers: ["Authorization": "Bearer \(parts.2)"])
    let own = try await client.request("GET", "/api/v1/self").json
    (name, id) = (own.name.description, own.id.description)
  }

  @discardableResult
  func shell(_ script: String) async throws -> String {
    try await host.run(commandPrefix + TestHost.bash(script)).output
  }

  /// Meets a new peer in the dashboard, chats, passes a file each way, and ends the chat.
  func expectTheWholeStory() async throws {
    try await expectEveryFileOfTheDashboard()
    try await shell(
      #"test -s "$(dirname "$(command -v earshot)")/../share/earshot/Examples/collector.py""#)
    let bob = try await TestGateway.start("bob")
    let browser = try await acceptAndAnswerInTheDashboard()
    try await bob.find(self)
    let invitation = try await bob.invite(self)
    let session = try await bob.wait(for: "/invitations/\(invitation.id)", toBe: "accepted")
      .session.description
    try await bob.say("Lunch?", in: session)
    try await bob.hear("Send the menu", in: session)
    let browsed = try await browser.wait()
    #expect(browsed.status == 0, "\(browsed.errors)")

    let menu = try await bob.makeFile("menu", megabytes: 2)
    let arrived = try await bob.settle(bob.send(path: menu, in: session))
    let path = try await get("/transfers/\(arrived.id)").path
    // An upload, which is what the command falls back on, would lose the execute bit.
    try await shell(
      "cp '\(path)' /tmp/order$$; chmod +x /tmp/order$$; earshot send bob /tmp/order$$; rm /tmp/order$$"
    )
    try await bob.shell("cmp menu downloads/order*; test -x downloads/order*")

    try await shell("earshot say bob Thanks; earshot leave bob")
    try await bob.hear("Thanks", in: session)
    try await bob.wait(for: "/sessions/\(session)", toBe: "ended")
    try await expectPhonesToGetIn()
  }

  /// Their ports must be within the reach of the unit or the container.
  private func expectPhonesToGetIn() async throws {
    let phone = try await TestHost.start()
    let link = try await post("/guest-links", ["accept": "all"])
    let page = try await phone.curl(link.url.description).output
    #expect(
      try page
        == String(contentsOfFile: Release.current.dashboard + "/guest/index.html", encoding: .utf8)
        .trimmingCharacters(in: .newlines))
    try await patch("/self", ["localsend": true])
    let info = try await phone.curl(
      "--insecure", "https://\(host.address):53317/api/localsend/v2/info")
    #expect(try info.json.alias == name)
    try await patch("/self", ["localsend": false])
    try await delete("/guest-links/\(link.id)")
  }

  private func expectEveryFileOfTheDashboard() async throws {
    let folder = try Release.current.dashboard
    let files = try await host.run(["find", folder, "-type", "f", "-printf", "%P\n"]).output
    try #require(files.contains("index.html"))
    for file in files.split(separator: "\n") {
      let original = try Data(contentsOf: URL(filePath: "\(folder)/\(file)"))
      #expect(try await client.request("GET", "/\(file)").body == original, "\(file)")
    }
  }

  /// Returns once the page is open. The browser ends when the invitation's first message is answered.
  private func acceptAndAnswerInTheDashboard() async throws -> TestProcess {
    let script = """
      import shutil, sys
      from playwright.sync_api import sync_playwright
      with sync_playwright() as playwright:
          page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
          page.set_default_timeout(120_000)
          page.goto(sys.argv[1])
          page.get_by_role("navigation").wait_for()
          print("open", flush=True)
          page.get_by_role("button", name="Accept", exact=True).click()
          page.get_by_role("log").get_by_text("Lunch?").wait_for()
          page.get_by_role("textbox", name="Message", exact=True).fill("Send the menu")
          page.keyboard.press("Enter")
          page.get_by_role("img", name="Delivered").wait_for()
      """
    let browser = try await host.launch([Programs.python, "-c", script, link], label: "browser")
    try await eventually("the dashboard is open", within: patience * 3) {
      try browser.output.contains("open")
    }
    return browser
  }
}
