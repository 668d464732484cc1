import Foundation
import TestSupport
import Testing

/// A careful program on one gateway: it repeats each request, under the same key, until that is
/// answered with 2xx, and then enters it in the ledger.
struct Caller {
  let gateway: TestGateway
  let ledger: Ledger
  /// Starts the names of its parcels and its keys.
  let name: String
  var random: SeededRandom
  private var count = 0

  private static let limit = Duration.seconds(300)

  init(_ role: String, on gateway: TestGateway, ledger: Ledger, seed: UInt64) {
    self.gateway = gateway
    self.ledger = ledger
    name = "\(gateway.name)-\(role)"
    random = SeededRandom(seed: seed)
  }

  mutating func say(in session: Fleet.Session, atLength: Bool) async throws {
    let key = nextKey()
    let body: DynamicJSON =
      atLength || Bool.random(using: &random)
      ? ["data": Parcel.bytes(atLength ? 100_000 : 100, using: &random)]
      : ["text": "\(key) ไทย\n\u{0}"]
    let sent = try await insist("POST", "/sessions/\(session.id)/messages", body.encoded(), key)
    await ledger.add(
      Ledger.Message(id: "\(sent.id)", session: session.id, sender: gateway, body: body))
  }

  /// Returns once its transfers are settled here, so that no backlog fills a disk by itself.
  mutating func send(_ way: Parcel.Way, in session: Fleet.Session) async throws {
    let parcel = Parcel(nextKey(), way, using: &random)
    await ledger.add(parcel)
    let items = try await hand(parcel, to: "/sessions/\(session.id)").items.array
    for recipient in session.others(than: gateway) {
      guard let item = items.first(where: { $0.peer == recipient.id }) else {
        throw TestFailure("\(parcel.name) has no transfer to \(recipient.name): \(items)")
      }
      await ledger.add(
        Ledger.Transfer(id: "\(item.id)", name: parcel.name, sender: gateway, recipient: recipient))
    }
    for item in items {
      try await gateway.wait(for: "/transfers/\(item.id)?wait=20", within: Self.limit) {
        $0.finishedAt != .null
      }
    }
    if way == .fileByPath || way == .folderByPath {
      try FileManager.default.removeItem(atPath: gateway.folder[parcel.name])
    }
  }

  mutating func rest(upToMilliseconds longest: Int) async throws {
    try await Task.sleep(for: .milliseconds(Int.random(in: 0...longest, using: &random)))
  }

  private mutating func nextKey() -> String {
    count += 1
    return "\(name)-\(count)"
  }

  private func hand(_ parcel: Parcel, to session: String) async throws -> DynamicJSON {
    switch parcel.way {
    case .fileByPath, .folderByPath:
      for (path, content) in parcel.files { try gateway.folder.write(path, content) }
      let body: DynamicJSON = ["path": gateway.folder[parcel.name]]
      return try await insist("POST", "\(session)/transfers", body.encoded(), parcel.name)
    case .upload:
      return try await insist(
        "PUT", "\(session)/files/\(parcel.name)", parcel.files[parcel.name], parcel.name)
    case .form:
      return try await insist(
        "POST", "\(session)/transfers", parcel.form(boundary: parcel.name), parcel.name,
        type: "multipart/form-data; boundary=\(parcel.name)")
    }
  }

  private func insist(
    _ method: String, _ path: String, _ body: Data?, _ key: String,
    type: String = "application/octet-stream"
  ) async throws -> DynamicJSON {
    let deadline = ContinuousClock.now + Self.limit
    while .now < deadline {
      let began = Date.now
      // A gateway that is down gives no answer, and the end of the run shows whether it came back.
      if let answer = try? await gateway.client.request(
        method, "/api/v1" + path, headers: ["Idempotency-Key": key, "Content-Type": type],
        body: body)
      {
        if (200..<300).contains(answer.status) { return try answer.json }
        guard try await isExcused(answer, since: began) else {
          throw TestFailure("\(gateway.name) refused \(key) with \(answer.status): \(answer.text)")
        }
      }
      try await Task.sleep(for: .milliseconds(200))
    }
    throw TestFailure("\(gateway.name) has not taken \(key) in \(Self.limit).")
  }

  private func isExcused(_ refusal: TestResponse, since began: Date) async throws -> Bool {
    // An upload is broken off once all its transfers have failed. The audit judges those.
    if try refusal.json.code == "transfer_failed" { return true }
    guard refusal.status == 507 else { return false }
    return await ledger.had([.fullData], on: gateway, from: began, to: .now)
  }
}
