import EarshotDomain
import EarshotEncoding
import EarshotEngine
import EarshotFiles
import EarshotModels
import EarshotRuntime
import EarshotSystem
import Foundation
import TestSupport
import Testing

@testable import EarshotNative

/// A whole gateway, with its real database and files, on a `World`'s network and clock.
///
/// Its methods are what an owner does. Each returns once the gateway has nothing left to do at once.
@Network
final class SimulatedPeer {
  let id: PeerID
  private(set) var gateway: Gateway!
  private(set) var driver: NativeDriver!
  private(set) var transport: SimulatedTransport!
  private(set) var context: DriverContext!
  /// The thread that commits to the database.
  let disk = SimulatedThread()
  var record: EventRecord
  /// Makes further drivers at each start.
  var otherDrivers: [(DriverContext) -> any SecondaryDriver] = []

  private unowned let world: World
  private let key: NumberedKey
  private let home: String

  init(number: UInt8, in world: World) {
    self.world = world
    key = NumberedKey(publicKey: [number])
    id = key.peerID(of: key.publicKey)
    home = world.folder["peer\(number)"]
    record = EventRecord(of: id)
  }

  var downloads: String { home + "/downloads" }
  var spool: String { home + "/data/spool" }
  var sessions: [Session] { context.sessions.all }
  var open: [SessionID] { sessions.filter { $0.state == .open }.map(\.id) }
  var pending: [Invitation] {
    record.invitations.values.filter { $0.state == .pending }.sorted { $0.id < $1.id }
  }

  func pair(with peer: SimulatedPeer) -> SessionID? { context.sessions.pair(with: peer.id) }

  /// The other members, while the session is open.
  func others(in id: SessionID) -> [PeerID] {
    context.sessions[id].flatMap { $0.state == .open ? $0.members.map(\.id) : nil } ?? []
  }

  subscript(id: InvitationID) -> Invitation? { record.invitations[id] }
  subscript(id: MessageID) -> Message? { record.messages[id] }
  subscript(id: TransferID) -> Transfer? { record.transfers[id] }

  // MARK: Starting and stopping

  func start() async throws {
    var options = GatewayOptions(dataFolder: home + "/data", downloads: downloads)
    options.name = DisplayName(fitting: id.short)
    let runtime = Runtime(
      clock: world.clock,
      makeQueue: { [disk] name in
        switch name {
        case "store-write": disk
        case "stat": InstantThread()
        default: SimulatedThread()
        }
      },
      randomBytes: world.randomBytes)
    gateway = try await world.runtime.spawnThrowing { [self, options] in
      try await Gateway(
        options, folder: DataFolder(path: options.dataFolder), key: key, runtime: runtime,
        makeDrivers: makeDrivers, emit: { [unowned self] in record.note($0.event) })
    }.value
    record.restart(with: sessions)
    world.network.transports[id] = transport
    gateway.start()
    for other in world.peers where other !== self {
      let hint = PeerHint(name: DisplayName(fitting: other.id.short), addresses: [])
      transport.report?(.sighted(other.id, hint, .multicast))
    }
    await Network.untilIdle()
  }

  func stop() async {
    disk.release()
    await world.runtime.spawn { [gateway] in await gateway?.stop() }.value
    // Every part holds the database, so any that is kept alive keeps that alive.
    weak let database = context?.database
    (gateway, driver, context) = (nil, nil, nil)
    await Network.untilIdle()
    #expect(database == nil || !otherDrivers.isEmpty, "A gateway that has stopped is released.")
  }

  /// Copies what is on the disk at this moment.
  func backUp() throws -> EventRecord {
    try FileManager.default.copyItem(atPath: home, toPath: home + ".backup")
    return record
  }

  /// Loses all that has happened since `backUp`, and starts again.
  func restore(_ backup: EventRecord) async throws {
    await stop()
    record = backup
    try FileManager.default.removeItem(atPath: home)
    try FileManager.default.moveItem(atPath: home + ".backup", toPath: home)
    try await start()
  }

  private func makeDrivers(_ context: DriverContext) async throws(Failure) -> Drivers {
    self.context = context
    driver = try await NativeDriver(context) { report in
      transport = SimulatedTransport(context.settings.current, on: world.network, report: report)
      return transport
    }
    return Drivers(context, primary: driver, secondaries: otherDrivers.map { $0(context) })
  }

  // MARK: What its owner does

  /// Nil if the request is refused, or still waits for something, such as the disk.
  @discardableResult
  func request<Value: Sendable>(_ call: @escaping @Network (Gateway) async throws -> Value) async
    -> Value?
  {
    var answer: Value?
    context.runtime.spawn { [gateway = gateway!] in answer = try? await call(gateway) }
    await Network.untilIdle()
    return answer
  }

  @discardableResult
  func makeGroup(_ options: NewGroup = NewGroup()) async -> SessionID {
    record.isMakingGroup = true
    await request { try await $0.sessions.createGroup(options) }
    record.isMakingGroup = false
    return sessions.last!.id
  }

  @discardableResult
  func invite(_ peer: PeerID, into group: SessionID? = nil, timeout: Double = 30) throws
    -> InvitationID
  {
    try gateway.invitations.invite(
      NewInvitation(peer: peer.rawValue, session: group?.rawValue, timeout: timeout)
    ).invitation.id
  }

  func accept(_ id: InvitationID) async {
    record.acceptedByOwner.insert(id)
    await request { try await $0.invitations.accept(id.rawValue) }
  }

  func leave(_ session: SessionID, erasing: Bool = false) async {
    await request {
      if erasing {
        try await $0.sessions.erase(session.rawValue)
      } else {
        _ = try await $0.sessions.leave(session.rawValue)
      }
    }
  }

  func change(_ peer: SimulatedPeer, _ change: PeerChange) async {
    await request { try await $0.peers.change(peer.id.rawValue, change) }
  }

  @discardableResult
  func say(_ text: String = "", in session: SessionID) async -> MessageID? {
    await request {
      try await $0.messages.send(NewMessage(text: text), in: session.rawValue, key: nil).id
    }
  }

  /// Sends the file of that name from the world's folder.
  @discardableResult
  func send(_ name: String, in session: SessionID, updating: Bool = false) async -> TransferID? {
    await request { [path = world.folder[name]] in
      try await $0.transfers.sender.send(
        path: FilePath(path), access: .anywhere,
        to: .init(session: session.rawValue, recipients: nil, key: nil, isUpdate: updating)
      )[0].id
    }
  }

  func receive(_ frame: some Frame, from peer: SimulatedPeer) async {
    transport.report?(.frame(RawFrame(frame), from: peer.id))
    await Network.untilIdle()
  }
}
