import EarshotEngine
import EarshotFiles
import EarshotLinks
import EarshotModels
import EarshotNative
import EarshotRuntime
import EarshotSystem
import Foundation
import RuntimeTestSupport
import TestSupport
import Testing

@Suite struct NativeStopTests {
  /// It runs in a process of its own, so that all descriptors and threads are the gateways'.
  @Test(.unsanitized) func stoppedGatewaysLeaveNothingAndTheirFoldersOpenAgain() async {
    await #expect(processExitsWith: .success) {
      let folder = try TemporaryFolder()
      let before = try await ProcessResources.baseline()
      try await Runtime.shared.spawnThrowing { try await runAndStop(in: folder, leaving: before) }
        .value
    }
  }
}

@Network private func runAndStop(in folder: TemporaryFolder, leaving before: ProcessResources)
  async throws
{
  var session: String?
  for round in 1...2 {
    let (alice, bob) = (try await start("alice", in: folder), try await start("bob", in: folder))
    let peer = try await alice.peers.meet(address: "127.0.0.1:\(bob.settings.current.port)")
    if session == nil {
      let invitation = try alice.invitations.invite(NewInvitation(peer: peer.id.rawValue))
      session = try await eventually("Bob accepts") {
        try await bob.invitations.accept(invitation.invitation.id.rawValue).session.rawValue
      }
    }
    let pair = try #require(session)
    for (sender, name) in [(alice, "a\(round)"), (bob, "b\(round)")] {
      let message = try await sender.messages.send(NewMessage(text: name), in: pair, key: nil)
      _ = try await sender.transfers.sender.send(
        path: FilePath(folder.write(name, name)), access: .anywhere,
        to: .init(session: pair, recipients: nil, key: nil))
      try await eventually("the message and the file arrive") {
        try await sender.messages.get(message.id.rawValue).delivery?.values.first == .delivered
          && folder.text("downloads/\(name)") == name
      }
    }

    // Left open: a stream's bulk link, and a connection that never begins its handshake.
    let writer = Runtime.shared.spawnThrowing {
      try await alice.streams.send(named: "unread", in: pair, to: nil) { [0] }
    }
    try await eventually("the stream arrives") {
      try !bob.streams.list(PageRequest()).items.isEmpty
    }
    do {
      let address = SocketAddress(
        try #require(IPAddress("127.0.0.1")), port: UInt16(bob.settings.current.port))
      let idle = try await AsyncDescriptor.connected(to: address)
      try await eventually("discovery runs") { try ProcessResources().children.count == 2 }
      await alice.stop()
      await bob.stop()
      _ = await writer.result
      #expect((try? await idle.read(upTo: 1)) ?? [] == [])
    }

    await before.expectNoLeak()
    withExtendedLifetime((alice, bob)) {}
  }
}

@Network private func start(_ name: String, in folder: TemporaryFolder) async throws -> Gateway {
  var network = NetworkOptions()
  network.port = 0
  network.interfaces = ["lo"]
  network.discoveryCommand = [Programs.earshot, "discovery-child"]
  let options = GatewayOptions(dataFolder: folder[name], downloads: folder["downloads"])
  let gateway = try await Gateway.native(options, network: network) { _ in }
  gateway.start()
  return gateway
}
