import EarshotIO
import EarshotModels
import EarshotProtocol
import Foundation
import TestSupport
import Testing

/// Multicasts whatever records a test wants from a host of its own, and answers no question.
struct ScriptedResponder {
  struct Record {
    var name: String
    var type: UInt16
    var content: [UInt8]
    var lifetime: UInt32 = 120

    var goodbye: Record { Record(name: name, type: type, content: content, lifetime: 0) }

    fileprivate var bytes: [UInt8] {
      let fields = [
        type.wireBytes, [0, 1], lifetime.wireBytes, UInt16(content.count).wireBytes, content,
      ]
      return labels(of: name) + fields.joined()
    }
  }

  /// The records of a gateway that, unless it is told otherwise, does not exist.
  struct Phantom {
    var id = PeerID(keyDigest: randomBytes(32)).rawValue
    var addresses = ["10.77.99.99"]

    private var instance: String { "\(id)._earshot._tcp.local" }

    var listing: Record {
      Record(name: "_earshot._tcp.local", type: 12, content: labels(of: instance))
    }

    var records: [Record] {
      [
        listing, service(),
        Record(name: instance, type: 16, content: counted(["v=1", "id=\(id)", "name=phantom"])),
      ]
        + addresses.compactMap { IPAddress($0) }.map {
          Record(name: "\(id).local", type: 1, content: $0.bytes)
        }
    }

    func service(priority: UInt8 = 0, inCapitals: Bool = false) -> Record {
      let host = inCapitals ? "\(id.uppercased()).LOCAL" : "\(id).local"
      let fields = [[0, priority, 0, 0], UInt16(7471).wireBytes, labels(of: host)]
      return Record(name: instance, type: 33, content: Array(fields.joined()))
    }
  }

  private let socket: AsyncDescriptor

  init(port: UInt16 = 5353) async throws {
    let host = try await TestHost.start()
    let socket = AsyncDescriptor(owning: try host.makeSocket(type: SOCK_DGRAM))
    let address = SocketAddress(try #require(IPAddress(host.address)), port: port)
    try #require(address.withSockaddr { bind(socket.number, $0, $1) } == 0)
    self.socket = socket
  }

  func send(_ records: [Record]) throws {
    let header: [UInt8] = [0, 0, 0x84, 0, 0, 0, 0, UInt8(records.count), 0, 0, 0, 0]
    let group = SocketAddress(try #require(IPAddress("224.0.0.251")), port: 5353)
    try #require(socket.sendDatagram(header + records.flatMap(\.bytes), to: group))
  }

  /// Announces a phantom until `gateway` has found it.
  @discardableResult
  func introduce(_ phantom: Phantom = Phantom(), to gateway: TestGateway) async throws -> Phantom {
    try await eventually("\(gateway.name) finds a phantom") {
      try send(phantom.records)
      return try await gateway.get("/peers/\(phantom.id)").found == true
    }
    return phantom
  }
}

private func counted(_ strings: [some StringProtocol]) -> [UInt8] {
  strings.flatMap { [UInt8($0.utf8.count)] + $0.utf8 }
}

private func labels(of name: String) -> [UInt8] { counted(name.split(separator: ".")) + [0] }
