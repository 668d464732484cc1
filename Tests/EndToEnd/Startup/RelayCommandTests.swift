import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct RelayCommandTests {
  @Test func aRelayOnlyGatewayIsReachedThroughTheRelayEvenOnOneComputer() async throws {
    let host = try await TestHost.start(.unplugged)
    try await host.launch([Programs.earshot, "relay"]).waitForOutput("http://")
    let link = ["--relay", "http://127.0.0.1:7480/#" + String(repeating: "s", count: 22)]
    let far = try await TestGateway.start("far", on: host, options: link + ["--relay-only"])
    #expect(try await !host.run(["ss", "-Hltun"]).output.contains(/:(7471|5353)\b/))
    let near = try await TestGateway.start("near", on: host, options: link)
    try await near.chat(with: far, in: near.pair(with: far))
    #expect(try await near.see(far, "connected").route == "relay")
  }

  @Test func aRelayTakesItsTokenAndLimitsAndEndsCleanly() async throws {
    let host = try await TestHost.start(.unplugged)
    let relay = try await host.launch(
      [Programs.earshot, "relay", "--max-room-size", "1"],
      environment: ["EARSHOT_RELAY_TOKEN": "pass\n"])
    try await relay.waitForOutput("http://127.0.0.1:7480")
    let client = try TestClient(on: host, url: "http://127.0.0.1:7480")
    #expect(try await client.request("GET", "/healthz").status == 200)
    #expect(try await client.request("GET", "/metrics").status == 401)

    let secret = String(repeating: "s", count: 22)
    for state in ["connected", "failed"] {
      let gateway = try await TestGateway.start(
        state, on: host, environment: ["EARSHOT_RELAY": "http://pass@127.0.0.1:7480/#\(secret)"])
      try await gateway.wait(for: "/self") { $0.relay.state == state }
      #expect(try !(gateway.process.output + gateway.log).contains(secret))
    }

    let second = try await host.attempt([Programs.earshot, "relay"])
    #expect(second.status == 1 && second.errors.contains("--http"))
    relay.signal(SIGTERM)
    #expect(try await relay.wait().status == 0)
  }
}
