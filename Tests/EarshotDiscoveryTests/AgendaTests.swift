import EarshotModels
import Testing

@testable import EarshotDiscovery

@Suite struct AgendaTests {
  /// A gateway with interface 1, on which it has heard itself and `count - 1` others.
  private struct Scene {
    static let names = ServiceNames(.standard)

    var heard: [PeerID: Acquaintance] = [:]
    var orders = Orders.sample
    private var agenda = Agenda()
    private var now = ContinuousClock.now

    init(count: Int) {
      orders.interfaceIndexes = [1]
      orders.publication = Publication(claim: .sample(), port: 1, addresses: [], isShared: false)
      for id in (0..<count).map(PeerID.sample) {
        heard[id] = Acquaintance(
          listedOn: [1], servedOn: [1], renewsItself: true, isResolved: true,
          topics: [records(of: id)])
      }
    }

    /// Reviews now and at each deadline, as the child does, and returns what is open in the end.
    mutating func wait(_ seconds: Double) -> Set<Topic> {
      let end = now + .seconds(seconds)
      while true {
        let open = agenda.review(heard, under: orders, at: now)
        guard let next = agenda.nextDeadline, next <= end else {
          now = end
          return open
        }
        now = next
      }
    }
  }

  private static func records(of id: PeerID) -> Topic {
    Topic(.service, named: Scene.names.instance(id))
  }

  private func listing(on interface: UInt32) -> Topic {
    Topic(.pointer, named: Scene.names.type, on: interface)
  }

  private func settledCrowd() -> Scene {
    var scene = Scene(count: 60)
    #expect(scene.wait(10) == [])
    return scene
  }

  @Test func amongAFewEveryQuestionStaysOpen() {
    var scene = Scene(count: Agenda.crowd - 1)
    #expect(scene.wait(0) == [listing(on: 1)])
    #expect(scene.wait(100) == Set(scene.heard.keys.map(Self.records) + [listing(on: 1)]))
  }

  @Test func aNewcomerToACrowdAsksThreeTimesAndFallsSilent() {
    var scene = Scene(count: Agenda.crowd)
    #expect(scene.wait(3.2) == [listing(on: 1), Self.records(of: .own)])
    #expect(scene.wait(1) == [])
  }

  @Test func aCrowdOnOneLinkDoesNotSilenceAnother() {
    var scene = settledCrowd()
    scene.orders.interfaceIndexes.append(2)
    scene.heard[.own]?.listedOn.insert(2)
    #expect(scene.wait(0) == [listing(on: 2)])
    #expect(scene.wait(100) == [listing(on: 2)])
  }

  @Test func aGatewayWhoseListingLapsesAsksUntilItIsBack() {
    var scene = settledCrowd()
    scene.heard[.own]?.listedOn = []
    #expect(scene.wait(3) == [listing(on: 1)])
    scene.heard[.own]?.listedOn = [1]
    #expect(scene.wait(0) == [])
  }

  @Test func aGatewayThatDoesNotBrowseAsksForOthersOnlyOnceItDoes() {
    var scene = Scene(count: 60)
    scene.orders.isBrowsing = false
    #expect(!scene.wait(1).contains(listing(on: 1)))
    #expect(scene.wait(100) == [])
    scene.orders.isBrowsing = true
    #expect(scene.wait(0) == [listing(on: 1)])
  }

  @Test func aGatewayThatDoesNotAdvertiseMissesNoListingOfItsOwn() {
    var scene = settledCrowd()
    (scene.orders.publication, scene.heard[.own]) = (nil, nil)
    #expect(scene.wait(100) == [])
  }

  @Test func aMissedRenewalIsAskedForAfterTheOwnersTurnAndBeforeTheRecordsEnd() {
    var scene = settledCrowd()
    scene.heard[.bob]?.listedOn = []
    #expect(scene.wait(3.9) == [])
    let rest = Double(Record.standardLifetime - Record.listingLifetime) - 3.9
    // Avahi asks at once, and again after 1 s and after 3 s.
    #expect(scene.wait(rest - 3.5) == [Self.records(of: .bob)])
  }

  @Test func aCrowdStillAsksForOtherRespondersAndForWhatIsMissing() {
    var scene = settledCrowd()
    scene.heard[.bob]?.renewsItself = false
    scene.heard[.carol]?.isResolved = false
    #expect(scene.wait(0.3) == [Self.records(of: .bob), Self.records(of: .carol)])
  }

  @Test func aCloneIsAskedForUntilItHasGone() {
    var scene = settledCrowd()
    scene.orders.publication?.isShared = true
    #expect(scene.wait(100) == [Self.records(of: .own)])
    scene.orders.publication?.isShared = false
    #expect(scene.wait(0) == [])
  }

  @Test func respondersThatDoNotRenewThemselvesMakeNoCrowd() {
    var scene = Scene(count: 60)
    for id in scene.heard.keys where id != .own { scene.heard[id]?.renewsItself = false }
    #expect(scene.wait(100).contains(listing(on: 1)))
  }
}
