import EarshotRuntime
import Foundation
import TestSupport
import Testing

/// A guest and a LocalSend device that exchange files with Alice.
///
/// Unlike a gateway, a phone may give up. So a send may end in any way while Alice has a fault, but
/// what either side calls completed must be there, once and whole.
struct PhoneTraffic: Sendable {
  let sessions: Set<String>

  private let alice: TestGateway
  private let guest: TestGuest
  private let device: BridgedPhone
  private let devicePair: String

  init(with alice: TestGateway) async throws {
    self.alice = alice
    try await alice.post("/guest-links", ["accept": "all", "expiresIn": 86_400])
    guest = try await alice.guest("guest")
    device = try await BridgedPhone(alice, StrictPhone())
    try await alice.patch("/peers/phone", ["trusted": true])
    devicePair = try await alice.openPair(with: "phone")
    sessions = [guest.pair, devicePair]
  }

  /// One file in each direction.
  func exchangeWithGuest(by client: inout RetryingClient) async throws {
    let content = Payload.bytes(
      .random(in: 1...2_000_000, using: &client.random), using: &client.random)
    try await receive(content, by: &client, from: "guest") { name in
      let upload = try await guest.beginUpload(name, size: content.count)
      return try await eventually("the guest's upload ends", within: RetryingClient.limit) {
        () -> Bool? in
        // As the page does, it goes on through any refusal for as long as the upload is there.
        let head = try await guest.request("HEAD", upload, headers: TestGuest.tus)
        guard ![404, 410].contains(head.status) else { return false }
        guard let offset = head.headers["upload-offset"].flatMap({ Int($0) }) else { return nil }
        return try await guest.patch(upload, at: offset, content.dropFirst(offset)).status == 204
          ? true : nil
      }
    }
    try await send(content, by: &client, in: guest.pair, to: "guest") { name, transfer in
      var fetched: Data?
      try await eventually("the guest has \(name)", within: RetryingClient.limit) {
        if try await alice.get("/transfers/\(transfer.id)").finishedAt != .null { return true }
        fetched = try await guest.fetch(name)
        return false
      }
      return fetched
    }
  }

  func exchangeWithDevice(by client: inout RetryingClient) async throws {
    let text = Payload.bytes(.random(in: 1...200_000, using: &client.random), using: &client.random)
      .base64EncodedString()
    try await receive(Data(text.utf8), by: &client, from: "device") { name in
      let offer = try await device.offer([name: text])
      guard try await offer.status() == 200 else { return false }
      if (try? await offer.upload(name)) == 200 { return true }
      _ = try await offer.cancel()
      return false
    }
    try await send(Data(text.utf8), by: &client, in: devicePair, to: "device") {
      [client] name, transfer in
      try await client.settled(transfer)
      return await device.inbox.files[name]
    }
  }

  /// `upload` returns whether the phone was told that the file is through.
  private func receive(
    _ content: Data, by client: inout RetryingClient, from phone: String,
    upload: (_ name: String) async throws -> Bool
  ) async throws {
    let (name, begun) = (client.nextKey(), Date.now)
    await client.ledger.add(Payload(name, holding: content))
    let isConfirmed = (try? await upload(name)) == true
    await client.ledger.add(Ledger.PhoneUpload(name: name, isConfirmed: isConfirmed))
    try await judge("from the \(phone)", isThrough: isConfirmed, since: begun, in: client.ledger)
  }

  /// `take` returns what the phone has once the transfer is settled.
  private func send(
    _ content: Data, by client: inout RetryingClient, in pair: String, to phone: String,
    take: (_ name: String, _ transfer: DynamicJSON) async throws -> Data?
  ) async throws {
    let (name, begun) = (client.nextKey(), Date.now)
    let sent = try await client.retry("PUT", "/sessions/\(pair)/files/\(name)", content, name)
      .items[0]
    let taken = try await take(name, sent)
    let isCompleted = try await client.settled(sent).state == "completed"
    guard taken == content || !isCompleted else {
      throw TestFailure(
        "\(name) is completed, but the \(phone) has \(taken?.count ?? 0) other bytes.")
    }
    // Otherwise its copy would stay in the spool for as long as the guest does.
    try await alice.delete("/transfers/\(sent.id)")
    try await judge("to the \(phone)", isThrough: isCompleted, since: begun, in: client.ledger)
  }

  private func judge(_ way: String, isThrough: Bool, since begun: Date, in ledger: Ledger)
    async throws
  {
    await ledger.count("files \(way) " + (isThrough ? "completed" : "given up"))
    guard !isThrough, await !ledger.had(Fault.Kind.allCases, on: alice, from: begun, to: .now)
    else { return }
    throw TestFailure(
      "No fault explains that a file \(way) has failed, which was begun at \(begun).")
  }
}
