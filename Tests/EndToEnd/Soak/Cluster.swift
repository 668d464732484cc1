import TestSupport
import Testing

/// The soak's gateways, their relay, and the sessions that they are in.
struct Cluster: Sendable {
  /// A gateway as its owner calls it, or as an app does.
  struct Caller: GatewayAPI {
    let gateway: TestGateway
    let app: String?

    var name: String { gateway.name }
    var id: String { gateway.id }
    var client: TestClient {
      app.map { TestClient(gateway.client, adding: ["Earshot-App": $0]) } ?? gateway.client
    }
  }

  struct Session: Sendable {
    let id: String
    let members: [TestGateway]
    var app: String?
    /// The only one whom the others can address.
    var host: TestGateway?
    /// Dave and Erin have no path to each other, so only messages get from one to the other.
    var hasSharedHistory = false

    func caller(on member: TestGateway) -> Caller { Caller(gateway: member, app: app) }

    func recipients(of sender: TestGateway) -> [TestGateway] {
      members.filter { $0 !== sender && (host == nil || host === sender || host === $0) }
    }
  }

  static let app = "sensors"

  let relay: TestRelay
  let machines: [Machine]
  private(set) var sessions: [Session] = []
  /// Carol's pair with the NAS, which carries only updates.
  private(set) var backupPair = ""

  var gateways: [TestGateway] { machines.map(\.gateway) }

  init(historyMegabytes: Int) async throws {
    relay = try await TestRelay.start()
    var machines: [Machine] = []
    for part in Machine.Part.allCases {
      let build =
        try part == .olga ? Build.releases(named: "0.2.0").first : .current
      guard let build else {
        report("0.2.0 is not built, so no gateway of that release takes part.")
        continue
      }
      machines.append(
        try await Machine(part, relay: relay.link, historyMegabytes: historyMegabytes, build: build)
      )
    }
    self.machines = machines
    try await openSessions()
    try await self[.erin].wire.moveOutOfRange(
      of: members(.alice, .dave, .nas, .olga).map(\.host))
  }

  subscript(part: Machine.Part) -> TestGateway { members(part)[0] }

  func machine(named name: String) -> Machine? { machines.first { $0.part.rawValue == name } }

  func sessions(of member: TestGateway) -> [Session] {
    sessions.filter { $0.members.contains { $0 === member } }
  }

  /// The owner of each gateway, and the app where it has a session.
  var callers: [Caller] {
    gateways.map { Caller(gateway: $0, app: nil) }
      + sessions.filter { $0.app != nil }.flatMap { $0.members.map($0.caller) }
  }

  /// Waits until every link is up on its best route, and nothing is left to send.
  func waitUntilIdle() async throws {
    let limit = Duration.seconds(120)
    for gateway in members(.alice, .bob, .carol, .dave, .olga) {
      try await gateway.wait(for: "/self", within: limit) { $0.relay.state == "connected" }
    }
    for session in sessions {
      for member in session.members {
        for other in session.recipients(of: member) {
          guard let route = bestRoute(between: [member.name, other.name]) else { continue }
          try await session.caller(on: member).wait(for: "/peers/\(other.id)", within: limit) {
            $0.state == "connected" && $0.route == route
          }
        }
      }
    }
    for caller in callers {
      for state in ["queued", "running"] {
        try await caller.wait(for: "/transfers?state=\(state)", within: limit) { $0.items == [] }
      }
    }
  }

  /// A path through members counts as `relay` too.
  private func bestRoute(between names: Set<String>) -> String? {
    if names == ["dave", "erin"] { return nil }
    return names.contains("dave") || names == ["alice", "erin"] ? "relay" : "direct"
  }

  private func members(_ parts: Machine.Part...) -> [TestGateway] {
    parts.flatMap { part in machines.filter { $0.part == part }.map(\.gateway) }
  }

  private mutating func openSessions() async throws {
    let (alice, carol) = (self[.alice], self[.carol])
    let (team, pupils) = (members(.bob, .carol, .dave, .olga), members(.bob, .carol, .erin))
    let surveyors = members(.alice, .dave, .erin)
    func makeGroup(_ fields: DynamicJSON, at founder: TestGateway, with others: [TestGateway])
      async throws -> String
    {
      let group = try await founder.post("/sessions", fields).id.description
      for other in others { try await founder.bring(other, into: group) }
      return group
    }
    let sensors = try await pairedApps(Self.app, on: self[.bob], self[.dave])
    sessions = try await [
      Session(id: alice.pair(with: self[.bob]), members: members(.alice, .bob)),
      Session(id: alice.makeGroup(with: team), members: [alice] + team),
      Session(
        id: makeGroup(["hosted": true, "talk": "host"], at: alice, with: pupils),
        members: [alice] + pupils, host: alice),
      Session(
        id: makeGroup(["history": "shared"], at: carol, with: surveyors),
        members: [carol] + surveyors, hasSharedHistory: true),
      Session(id: sensors.session, members: members(.bob, .dave), app: Self.app),
    ]
    backupPair = try await carol.pair(with: self[.nas])
  }
}
