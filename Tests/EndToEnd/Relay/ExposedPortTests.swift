import EarshotIO
import Foundation
import TestSupport
import Testing

/// A tunnel ends in the same handshake as the peer port, so this holds for both.
@Suite(.endToEnd)
struct ExposedPortTests {
  @Test func aBadFrameLengthOrAnEndlessHelloEndsThatConnectionAlone() async throws {
    let (alice, bob, session) = try await pairedGateways()
    let port = try #require(await alice.get("/self").port.int)
    let stranger = try await TestHost.start()
    let context = try TLSContext(identity: Identity(pem: Identity.generatePEM()))
    let openings: [[UInt8]] = [
      [0, 0, 0, 0, 1], [0, 0, 0, 1, 1], [0xFF, 0xFF, 0xFF, 0xFF, 1], [0, 0, 4, 0, 1],
    ]
    try await withThrowingDiscardingTaskGroup { group in
      for opening in openings {
        group.addTask {
          let socket = try await TestSocket(from: stranger, to: alice.host.address, port: port)
          let tls = try await TLSConnection(
            over: AsyncDescriptor(owning: fcntl(socket.descriptor, F_DUPFD_CLOEXEC, 0)),
            as: .client, context: context)
          try await tls.write(opening)
          // At ten bytes a second, the last of the hellos outlasts the test's patience.
          try await eventually("Alice hangs up on \(opening)") {
            (try? await tls.write([0])) == nil
          }
        }
      }
      try await alice.chat(with: bob, in: session)
    }
    try await alice.chat(with: bob, in: session)
  }
}
