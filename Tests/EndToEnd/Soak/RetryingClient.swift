import Foundation
import TestSupport
import Testing

/// A client of one gateway. It retries each request under the same idempotency key until it gets a
/// 2xx, and then records it in the `Ledger`.
struct RetryingClient {
  let caller: Cluster.Caller
  let ledger: Ledger
  /// The prefix of its payloads' names and its idempotency keys.
  let name: String
  var random: SeededRandom
  private var count = 0

  var gateway: TestGateway { caller.gateway }

  static let limit = Duration.seconds(300)

  init(_ role: String, as caller: Cluster.Caller, ledger: Ledger, seed: UInt64) {
    self.caller = caller
    self.ledger = ledger
    name = "\(caller.name)-\(role)"
    random = SeededRandom(seed: seed)
  }

  mutating func say(in session: Cluster.Session, isLong: Bool) async throws {
    let (key, begun) = (nextKey(), Date.now)
    let body: DynamicJSON =
      isLong || Bool.random(using: &random)
      ? ["data": Payload.bytes(isLong ? 100_000 : 100, using: &random)]
      : ["text": "\(key) ไทย\n\u{0}"]
    let sent = try await retry("POST", "/sessions/\(session.id)/messages", body.encoded(), key)
    await ledger.add(
      Ledger.Message(
        id: "\(sent.id)", session: session.id, sender: gateway, body: body, begun: begun))
  }

  /// Returns once its transfers are settled here, so that no backlog fills a disk by itself.
  mutating func send(_ method: Payload.Method, in session: Cluster.Session) async throws {
    let payload = Payload(nextKey(), method, using: &random)
    let begun = Date.now
    await ledger.add(payload)
    let items = try await submit(payload, to: "/sessions/\(session.id)").items.array
    for recipient in session.recipients(of: gateway) {
      guard let item = items.first(where: { $0.peer == recipient.id }) else {
        throw TestFailure("\(payload.name) has no transfer to \(recipient.name): \(items)")
      }
      await ledger.add(
        Ledger.Transfer(
          id: "\(item.id)", name: payload.name, sender: gateway, recipient: recipient, begun: begun)
      )
    }
    for item in items { try await settled(item) }
    if method == .fileByPath || method == .folderByPath {
      try FileManager.default.removeItem(atPath: gateway.folder[payload.name])
    }
  }

  @discardableResult
  func settled(_ transfer: DynamicJSON) async throws -> DynamicJSON {
    let settled = try await caller.wait(
      for: "/transfers/\(transfer.id)?wait=20", within: Self.limit
    ) {
      $0.finishedAt != .null
    }
    await ledger.settle("\(transfer.id)")
    return settled
  }

  mutating func pause(upToMilliseconds longest: Int) async throws {
    try await Task.sleep(for: .milliseconds(Int.random(in: 0...longest, using: &random)))
  }

  mutating func nextKey() -> String {
    count += 1
    return "\(name)-\(count)"
  }

  private func submit(_ payload: Payload, to session: String) async throws -> DynamicJSON {
    switch payload.method {
    case .fileByPath, .folderByPath:
      for (path, content) in payload.files { try gateway.folder.write(path, content) }
      let body: DynamicJSON = ["path": gateway.folder[payload.name]]
      return try await retry("POST", "\(session)/transfers", body.encoded(), payload.name)
    case .upload:
      return try await retry(
        "PUT", "\(session)/files/\(payload.name)", payload.files[payload.name], payload.name)
    case .form:
      return try await retry(
        "POST", "\(session)/transfers", payload.form(boundary: payload.name), payload.name,
        type: "multipart/form-data; boundary=\(payload.name)")
    }
  }

  func retry(
    _ method: String, _ path: String, _ body: Data?, _ key: String,
    type: String = "application/octet-stream"
  ) async throws -> DynamicJSON {
    let deadline = ContinuousClock.now + Self.limit
    while .now < deadline {
      let began = Date.now
      // A gateway that is down gives no answer, and the end of the run shows whether it came back.
      if let answer = try? await caller.client.request(
        method, "/api/v1" + path, headers: ["Idempotency-Key": key, "Content-Type": type],
        body: body)
      {
        if (200..<300).contains(answer.status) { return try answer.json }
        guard try await isExplainedByFault(answer, since: began) else {
          throw TestFailure("\(gateway.name) refused \(key) with \(answer.status): \(answer.text)")
        }
      }
      try await Task.sleep(for: .milliseconds(200))
    }
    throw TestFailure("\(gateway.name) has not taken \(key) in \(Self.limit).")
  }

  private func isExplainedByFault(_ refusal: TestResponse, since began: Date) async throws -> Bool {
    // An upload is broken off once all its transfers have failed. The audit judges those.
    if try refusal.json.code == "transfer_failed" { return true }
    guard refusal.status == 507 else { return false }
    return await ledger.had([.fullData], on: gateway, from: began, to: .now)
  }
}
