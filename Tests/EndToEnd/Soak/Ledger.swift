import Foundation
import TestSupport

/// What the gateways answered with 2xx, what turned up on their disks, and when each fault held.
actor Ledger {
  struct Message {
    let id: String
    let session: String
    let sender: TestGateway
    /// As it was posted: `text` or `data`.
    let body: DynamicJSON
    /// By the test's clock, since a gateway's may jump.
    let begun: Date
  }

  struct Transfer {
    let id: String
    let name: String
    let sender: TestGateway
    let recipient: TestGateway
    let begun: Date
  }

  /// A file that a phone has begun to send to Alice. A phone may never hear how that ended.
  struct PhoneUpload {
    let name: String
    let isConfirmed: Bool
  }

  /// A payload at one gateway.
  struct Copy: Hashable {
    let name: String
    let holder: String
  }

  /// Each sender's are in the order of their answers.
  private(set) var messages: [Message] = []
  private(set) var transfers: [Transfer] = []
  private(set) var phoneUploads: [PhoneUpload] = []
  /// When the sender was first seen to have settled the transfer with that ID.
  private(set) var settlings: [String: Date] = [:]
  /// How often work that checks itself has ended in each way.
  private(set) var outcomes: [String: Int] = [:]
  /// How often each has been found whole in a downloads folder.
  private(set) var arrivalCounts: [Copy: Int] = [:]
  private(set) var payloads: [String: Payload] = [:]
  private(set) var faults: [(fault: Fault, from: Date, to: Date)] = []

  func add(_ message: Message) { messages.append(message) }
  func add(_ transfer: Transfer) { transfers.append(transfer) }
  /// Before it is sent, since it may land before its request is answered.
  func add(_ payload: Payload) { payloads[payload.name] = payload }
  func add(_ landed: Copy) { arrivalCounts[landed, default: 0] += 1 }
  func add(_ upload: PhoneUpload) { phoneUploads.append(upload) }
  func settle(_ transfer: String) { settlings[transfer] = .now }
  func count(_ outcome: String) { outcomes[outcome, default: 0] += 1 }

  func begin(_ fault: Fault) -> Int {
    faults.append((fault, .now, .distantFuture))
    return faults.count - 1
  }

  func end(_ entry: Int) { faults[entry].to = .now }

  /// Whether a fault of one of those kinds held on `gateway` at some moment between the two.
  func had(_ kinds: [Fault.Kind], on gateway: TestGateway, from start: Date, to end: Date) -> Bool {
    faults.contains {
      kinds.contains($0.fault.kind) && $0.fault.victim == gateway.name && $0.from <= end
        && start <= $0.to
    }
  }
}

extension Ledger {
  /// Checks what has landed and takes it away, as a program that watches the folder would. A second
  /// copy then comes under the same name, and is counted.
  nonisolated func collectArrivals(at machine: Machine) async throws {
    guard machine.part != .nas else { return }
    let gateway = machine.gateway
    // An app has a folder of its own, and so has each pupil at the host.
    let subfolders = [Cluster.app] + Machine.Part.allCases.map(\.rawValue)
    for subfolder in ["downloads"] + subfolders.map({ "downloads/\($0)" }) {
      let folder = gateway.pathFromOutside(subfolder)
      for name in try gateway.names(in: subfolder)
      where !name.hasPrefix(".") && !subfolders.contains(name) {
        guard let payload = await payloads[name] else {
          throw TestFailure("\(gateway.name) has \(name), which nobody sent.")
        }
        guard try await offThread({ try payload.isWhole(in: folder) }) else {
          throw TestFailure("\(gateway.name)'s copy of \(name) differs from what was sent.")
        }
        try FileManager.default.removeItem(atPath: "\(folder)/\(name)")
        await add(Copy(name: name, holder: gateway.name))
      }
    }
  }
}

/// Unlike `print`, it shows at once in a pipe too. The time is as in the gateways' logs.
func report(_ line: String) {
  let time = Date.now.formatted(.iso8601.time(includingFractionalSeconds: false))
  FileHandle.standardOutput.write(Data("\(time) \(line)\n".utf8))
}
