import EarshotModels
import Testing

@testable import EarshotDiscovery

@Suite struct SightingTableTests {
  private var table = SightingTable(ownID: .own, ownRun: "mine")
  private let start = ContinuousClock.now

  private mutating func apply(_ finding: Finding) -> [String] {
    Self.words(table.apply(finding, at: start))
  }

  private mutating func advance(by time: Duration) -> [String] {
    Self.words(table.advance(to: start + time))
  }

  private static func words(_ events: [DiscoveryEvent]) -> [String] {
    events.map {
      switch $0 {
      case .seen(let sighting): "seen \(sighting.name) \(sighting.addresses[0].port)"
      case .lost(let id): "lost \(id == .bob ? "bob" : "carol")"
      }
    }
  }

  @Test mutating func aPeerIsReportedWhenNewChangedRestartedOrGone() throws {
    #expect(try apply(.sample(.bob)) == ["seen bob 7471"])
    #expect(try apply(.sample(.bob)) == [])
    #expect(try apply(.sample(.bob, claims: [.sample(run: "2")])) == ["seen bob 7471"])
    #expect(try apply(.sample(.bob, claims: [.sample("new"), .sample()])) == ["seen new 7471"])
    #expect(try apply(.sample(.bob, claims: [.sample("new")], port: 9)) == ["seen new 9"])
    #expect(apply(Finding(id: .bob)) == ["lost bob"])
    #expect(apply(Finding(id: .bob)) == [])
  }

  @Test mutating func aPeerWithNoAddressIsNotReported() {
    #expect(apply(Finding(id: .bob, claims: [.sample()])) == [])
  }

  @Test mutating func aNewChildKeepsWhomItFindsAndDropsTheRest() throws {
    _ = try apply(.sample(.bob)) + apply(.sample(.carol))
    table.doubtEverything(from: start)
    #expect(apply(Finding(id: .bob, claims: [.sample()])) == [])
    #expect(try apply(.sample(.bob)) == [])
    #expect(table.nextDeadline == start + SightingTable.timeToAnswer)
    #expect(advance(by: SightingTable.timeToAnswer - .milliseconds(1)) == [])
    #expect(advance(by: SightingTable.timeToAnswer) == ["lost carol"])
    #expect(table.nextDeadline == nil)
  }

  @Test mutating func childrenThatKeepDyingKeepNoGhostAlive() throws {
    _ = try apply(.sample(.bob))
    for second in 0..<4 { table.doubtEverything(from: start + .seconds(second)) }
    #expect(advance(by: SightingTable.timeToAnswer) == ["lost bob"])
  }

  @Test mutating func oneselfIsNeitherAPeerNorAClone() throws {
    #expect(try apply(.sample(.own, claims: [.sample(run: "mine")])) == [])
    #expect(advance(by: .seconds(60)) == [])
    #expect(table.clone == nil)
  }

  @Test mutating func anotherRunThatStaysIsAClone() throws {
    #expect(try apply(.sample(.own, claims: [.sample(run: "mine"), .sample("copy")])) == [])
    #expect(table.clone == nil)
    #expect(advance(by: SightingTable.cloneConfirmation) == [])
    #expect(table.forgetPeers() == [])
    #expect(table.clone?.name.text == "copy")
    #expect(try apply(.sample(.own, claims: [.sample(run: "mine")])) == [])
    #expect(table.clone == nil)
  }

  @Test mutating func anEarlierRunThatFadesIsNoClone() throws {
    _ = try apply(.sample(.own, claims: [.sample(run: "earlier")]))
    _ = advance(by: .seconds(2))
    #expect(table.clone == nil)
    _ = try apply(.sample(.own, claims: [.sample(run: "mine")]))
    _ = advance(by: .seconds(60))
    #expect(table.clone == nil)
  }

  @Test mutating func aFullTableStillFollowsThePeersInIt() throws {
    for number in 1...Finding.peerLimit { _ = try apply(.sample(.sample(number))) }
    #expect(try apply(.sample(.sample(Finding.peerLimit + 1))) == [])
    #expect(try apply(.sample(.bob, port: 9)) == ["seen bob 9"])
    #expect(table.forgetPeers().count == Finding.peerLimit)
  }
}
