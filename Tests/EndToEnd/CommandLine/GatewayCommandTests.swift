import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct GatewayCommandTests {
  @Test func withNoGatewayOneLineSaysSoAndTheExitCodeIs3() async throws {
    let gateway = try await TestGateway.start("ada", on: .start(.unplugged))
    try await gateway.kill()
    let outcomes = [
      try await gateway.attempt("status"), try await gateway.attempt("peers", "--url", gateway.url),
      try await gateway.host.attempt([Programs.earshot, "events"]),
    ]
    for outcome in outcomes {
      #expect(outcome.status == 3 && outcome.output.isEmpty)
      #expect(outcome.errors.wholeMatch(of: /earshot: No gateway .*'earshot serve'.*\n/) != nil)
    }
  }

  @Test func aGatewayIsFoundByItsFolderOrItsLinkAndNeverThroughAProxy() async throws {
    let gateway = try await TestGateway.start(
      "ada", on: .start(.unplugged), options: ["--require-token"])
    let proxy = ["http_proxy": "http://127.0.0.1:9", "all_proxy": "http://127.0.0.1:9"]
    let status = try await gateway.attempt("status", environment: proxy).output
    #expect(try status.contains(gateway.id) && !status.contains(gateway.token))

    let link = try await gateway.command("open", "--print").output
    #expect(try link == "\(gateway.url)/#token=\(gateway.token)")
    #expect(try await gateway.command("--url", link, "--json", "status").json.id == gateway.id)
    // The folder's token is for the folder's gateway, and goes to no URL.
    #expect(
      try await gateway.attempt("status", "--url", gateway.url).errors.contains("needs its token"))
    let bearing = try [
      "EARSHOT_URL": gateway.url, "EARSHOT_TOKEN": gateway.token, "EARSHOT_DATA_DIR": "/none",
    ]
    #expect(try await gateway.attempt("status", environment: bearing).status == 0)
    let opened = try await gateway.attempt("open", environment: ["BROWSER": "touch -- opened"])
    #expect(opened.status == 0)
    try await eventually("the browser runs") { try gateway.host.folder.text("opened") == "" }
  }

  @Test func settingsChangeOnlyWhatIsNamed() async throws {
    let gateway = try await TestGateway.start(
      "ada", on: .start(.unplugged), options: ["--info", "a=1"])
    try await gateway.command(
      "settings", "--advertising", "off", "--info", "b=2=3", "--accept", "all")
    let link = "http://127.0.0.1:9/#abcdefghijklmnopqrstuvwxyz"
    try await gateway.command(
      "settings", "--relay", "-", "--remove-info", "a", input: Data("\(link)\n".utf8))
    let own = try await gateway.attempt(
      "settings", "--json", environment: ["EARSHOT_NAME": "other"]
    ).json
    #expect(own.name == "ada" && own.advertising == false && own.browsing == true)
    #expect(own.info == ["b": "2=3"] && own.accept == "all" && own.relay.link == link)
    #expect(try await gateway.command("settings", "--relay", "off").output.contains(/relay +off/))
    #expect(try await gateway.attempt("settings", "--browsing", "maybe").status == 2)
  }

  @Test func theDoctorExits1OnlyForAnError() async throws {
    let gateway = try await TestGateway.start("ada")
    try await eventually("all is well") { try await gateway.attempt("doctor").status == 0 }
    #expect(try await gateway.command("doctor").output.contains(gateway.host.address))
    try await gateway.command("settings", "--relay", "http://127.0.0.1:9/")
    try await eventually("the relay is found wanting") {
      let outcome = try await gateway.attempt("doctor")
      return outcome.status == 1 && outcome.output.contains(/error +relay/)
    }
  }

  @Test func outputThatCannotBeWrittenIsAFailure() async throws {
    let gateway = try await TestGateway.start("ada", on: .start(.unplugged))
    let outcome = try await gateway.host.attempt(
      TestHost.bash("'\(Programs.earshot)' status >/dev/full"),
      environment: gateway.commandEnvironment)
    #expect(outcome.status == 1 && outcome.errors.contains("No space left"))
  }
}
