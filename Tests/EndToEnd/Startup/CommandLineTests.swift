import EarshotModels
import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct CommandLineTests {
  private func earshot(
    _ line: String, environment: [String: String] = [:], on host: TestHost
  ) async throws -> TestProcess.Outcome {
    try await host.attempt(
      [Programs.earshot] + line.split(separator: " ").map(String.init), environment: environment)
  }

  @Test func helpAndVersionArePrintedInsteadOfStarting() async throws {
    let host = try await TestHost.start(.unplugged)
    #expect(try await earshot("--version", on: host).output == "earshot \(earshotVersion)")
    for line in ["--help", "-h", "help", "help serve", "serve --port nonsense --help"] {
      let outcome = try await earshot(line, on: host)
      #expect(outcome.status == 0 && outcome.output.contains("--data-dir DIR"), "\(line)")
      #expect(outcome.output.split(separator: "\n").allSatisfy { $0.count <= 80 })
      #expect(!outcome.output.contains("discovery-child"))
    }
    #expect(try FileManager.default.contentsOfDirectory(atPath: host.folder.path) == [])
  }

  @Test func theManualListsExactlyTheOptionsOfServe() async throws {
    let help = try await earshot("serve --help", on: .start(.unplugged)).output
    let manual = try runningManual()
    let listed = manual.matches(of: /\n\| `(--[a-z-]+)[^`]*` \| [^|\n]+ \|\s/).map(\.1)
    #expect(listed.count > 10)
    #expect(listed == help.matches(of: /\n  (--[a-z-]+)/).map(\.1))
  }

  @Test func aBadCommandLineExits2WithItsCauseAndLeavesNothingBehind() async throws {
    let host = try await TestHost.start(.unplugged)
    let cases = [
      ("sreve", "Did you mean serve?"),
      ("--nmae a", "Did you mean --name?"),
      ("-name a", "Did you mean --name?"),
      ("--data=x", "Did you mean --data-dir?"),
      ("--\u{1B}[2J", #"no option "--\u{1B}[2J"."#),
      ("--name", "--name needs a value"),
      ("--name --port 1", "--name needs a value"),
      ("--name Ada's laptop", #""laptop" is one argument too many"#),
      ("--name=", "--name: A name takes 1 to 63 bytes"),
      ("--port 65536", "--port: Give a whole number from 0 to 65535"),
      ("--http nowhere:80", "--http: Give an IP address and a port"),
      ("--service a_b", "--service: A service type takes"),
      ("--accept some", "--accept: Give one of ask, trusted, all"),
      ("--downloads-layout tree", "Give one of flat, peer"),
      ("--info room", "--info: Give KEY=VALUE"),
      ("--info a=1 --info A=2", "only in case"),
      ("--auto-invite=perhaps", "--auto-invite: Give true or false"),
      ("--relay ftp://relay.test", "--relay: "),
      ("--allow-host http://a", "--allow-host: Give a host name"),
      ("--data-dir=", "--data-dir: Give a path"),
    ]
    for (line, cause) in cases {
      let outcome = try await earshot(line, on: host)
      #expect(outcome.status == 2 && outcome.output.isEmpty, "\(line)")
      #expect(outcome.errors.contains(cause), "\(line)")
    }
    #expect(try FileManager.default.contentsOfDirectory(atPath: host.folder.path) == [])
  }

  @Test func aBadVariableIsNamedAndNoSecretIsRepeated() async throws {
    let host = try await TestHost.start(.unplugged)
    let cases = [
      "EARSHOT_PORT": "x", "EARSHOT_TOKEN": "hush hush",
      "EARSHOT_RELAY": "http://hush@a.test/#hush",
    ]
    for (variable, value) in cases {
      let outcome = try await earshot("", environment: [variable: value], on: host)
      #expect(outcome.status == 2 && outcome.errors.hasPrefix("earshot: \(variable): "))
      #expect(!outcome.errors.contains("hush"))
    }
  }

  @Test func optionsReachTheGateway() async throws {
    let gateway = try await TestGateway.start(
      "unused", on: .start(.unplugged),
      options: [
        "--name", "first", "--name=Ada's laptop", "--service", "Lab", "--port", "9000",
        "--info", "a=b=c", "--info=empty=", "--accept", "trusted", "--downloads=~/in/./box/",
        "--allow-host", "Desk.test:8080",
      ])
    let own = try await gateway.get("/self")
    #expect(own.name == "Ada's laptop")
    #expect(own.service == "lab")
    #expect(own.port == 9000)
    #expect(own.info == ["a": "b=c", "empty": ""])
    #expect(own.accept == "trusted")
    #expect(own.downloads == gateway.host.folder["in/box"])
    #expect(try await gateway.request("GET", "/self", headers: ["Host": "desk.test"]).status == 200)
    #expect(
      try await gateway.request("GET", "/self", headers: ["Host": "other.test"]).status == 403)
  }

  @Test func variablesStandInForOptionsWhichReplaceThem() async throws {
    let gateway = try await TestGateway.start(
      "ada", on: .start(.unplugged),
      environment: [
        "EARSHOT_INFO": #"room=4, motto=slow\, steady"#, "EARSHOT_DOWNLOADS": "relative",
        "EARSHOT_SERVICE": "", "EARSHOT_REQUIRE_TOKEN": "yes",
      ])
    let own = try await gateway.get("/self")
    #expect(own.info == ["room": "4", "motto": "slow, steady"])
    #expect(own.downloads == gateway.host.folder["relative"])
    #expect(own.service == "earshot")
    #expect(try await gateway.statusWithoutToken() == 401)

    try await gateway.restart(options: ["--info", "floor=2", "--require-token=false"])
    #expect(try await gateway.get("/self").info == ["floor": "2"])
    #expect(try await gateway.statusWithoutToken() == 200)
  }
}

extension TestGateway {
  func statusWithoutToken() async throws -> Int {
    try await TestClient(on: host, url: url).request("GET", "/api/v1/self").status
  }
}
