import Foundation
import TestSupport

/// Checks what the idle gateways report against the `Ledger`.
struct Audit {
  private(set) var violations: [String] = []
  /// How many deliveries and transfers ended in each way.
  private(set) var outcomes: [String: Int]

  /// The longest that a message was on its way.
  private(set) var longestDelay: TimeInterval = 0

  private let cluster: Cluster
  private let ledger: Ledger

  init(of cluster: Cluster, against ledger: Ledger, phones: PhoneTraffic) async throws {
    self.cluster = cluster
    self.ledger = ledger
    outcomes = await ledger.outcomes
    for session in cluster.sessions { try await checkMessages(in: session) }
    try await checkTransfers(beside: phones.sessions.union([cluster.backupPair]))
  }

  // MARK: Messages

  private mutating func checkMessages(in session: Cluster.Session) async throws {
    let path = "/sessions/\(session.id)/messages"
    let accepted = await ledger.messages.filter { $0.session == session.id }
    for member in session.members {
      guard let last = accepted.last(where: { $0.sender === member }) else { continue }
      _ = try await session.caller(on: member).get("/messages/\(last.id)?wait=45")
    }
    var histories: [String: [DynamicJSON]] = [:]
    for member in session.members {
      histories[member.name] = try await session.caller(on: member).list(path)
    }

    for sender in session.members {
      let own = (histories[sender.name] ?? []).filter { $0.from == sender.id }
      let accepted = accepted.filter { $0.sender === sender }
      compare(own, with: accepted, "\(sender.name)'s own messages")
      for recipient in session.recipients(of: sender) {
        let heard = (histories[recipient.name] ?? []).filter { $0.from == sender.id }
        let failed = try await checkDeliveries(
          of: zip(own, accepted.map(\.begun)), to: recipient, who: heard)
        compare(
          heard, with: accepted.filter { !failed.contains($0.id) },
          "\(sender.name)'s messages at \(recipient.name)")
      }
    }
  }

  /// Returns the IDs of those that failed.
  private mutating func checkDeliveries(
    of sent: Zip2Sequence<[DynamicJSON], [Date]>, to recipient: TestGateway,
    who heard: [DynamicJSON]
  ) async throws -> Set<String> {
    let arrivals = Dictionary(heard.map { ($0.id, $0.receivedAt) }) { first, _ in first }
    var failed: Set<String> = []
    // A failed message was refused no later than the arrival of its sender's next one.
    var nextArrival = DynamicJSON.null
    for (message, begun) in sent.reversed() {
      let (state, code) = (message.delivery[recipient.id], message.errors[recipient.id].code)
      outcomes["messages \(state)" + (code == .null ? "" : ": \(code)"), default: 0] += 1
      nextArrival = arrivals[message.id] ?? nextArrival
      guard state != "delivered" else {
        // Bob's clock jumps.
        if recipient !== cluster[.bob] {
          longestDelay = try max(longestDelay, date(nextArrival).timeIntervalSince(begun))
        }
        continue
      }
      if state == "failed" { failed.insert("\(message.id)") }
      let wasFull = try await ledger.had(
        [.fullData], on: recipient, from: begun, to: date(nextArrival))
      if code != "disk_full" || !wasFull {
        violations.append(
          "No fault explains that \(message.id), sent at \(message.sentAt), is \(state) for "
            + "\(recipient.name): \(message.errors[recipient.id])")
      }
    }
    return failed
  }

  private mutating func compare(_ shown: [DynamicJSON], with due: [Ledger.Message], _ what: String)
  {
    let (shownIDs, dueIDs) = (shown.map { "\($0.id)" }, due.map(\.id))
    guard shownIDs == dueIDs else {
      let (lost, extra) = (Set(dueIDs).subtracting(shownIDs), Set(shownIDs).subtracting(dueIDs))
      let place = zip(shownIDs, dueIDs).prefix { $0 == $1 }.count
      return violations.append(
        "\(what) part from the ledger at number \(place): \(lost.count) lost \(Array(lost.prefix(3))), "
          + "\(extra.count) too many \(Array(extra.prefix(3))), any others out of order.")
    }
    for (message, entry) in zip(shown, due)
    where message.text != entry.body.text || message.data != entry.body.data {
      violations.append("Of \(what), \(entry.id) differs from what was sent.")
    }
  }

  // MARK: Transfers

  /// Those of the `selfChecked` sessions have been judged as they ended.
  private mutating func checkTransfers(beside selfChecked: Set<String>) async throws {
    var shown: [String: [String: DynamicJSON]] = [:]
    for caller in cluster.callers {
      for transfer in try await caller.list("/transfers") {
        shown[caller.name, default: [:]]["\(transfer.id)"] = transfer
      }
    }
    var arrivalCounts = await ledger.arrivalCounts
    for entry in await ledger.transfers {
      let sent = shown[entry.sender.name]?.removeValue(forKey: entry.id) ?? .null
      let received = shown[entry.recipient.name]?.removeValue(forKey: entry.id) ?? .null
      let copies = arrivalCounts.removeValue(
        forKey: .init(name: entry.name, holder: entry.recipient.name))
      let code = sent.error.code
      outcomes["transfers \(sent.state)" + (code == .null ? "" : ": \(code)"), default: 0] += 1
      let isRight =
        if sent.state == "completed" {
          copies == 1 && received.state == "completed" && received.sha256 == sent.sha256
        } else {
          // A receiver whose store is full refuses an offer without a record of it.
          await isExplained(sent, of: entry) && copies == nil
            && (received == .null || received.state == "failed")
        }
      if !isRight {
        violations.append(
          "\(entry.name) landed \(copies ?? 0) times at \(entry.recipient.name). "
            + "The sender shows \(sent), and the receiver \(received)")
      }
    }
    for upload in await ledger.phoneUploads {
      let copies = arrivalCounts.removeValue(forKey: .init(name: upload.name, holder: "alice")) ?? 0
      let completed = shown["alice"]?.values.count {
        $0.name == upload.name && $0.state == "completed"
      }
      if copies != completed || copies > 1 || upload.isConfirmed && copies == 0 {
        violations.append(
          "\(upload) has landed \(copies) times, and is completed \(completed ?? 0) times.")
      }
    }
    for copy in arrivalCounts.keys {
      violations.append("\(copy.holder) got \(copy.name), which was not sent there.")
    }
    // What is left belongs to uploads that got no 2xx.
    for transfer in shown.values.flatMap(\.values)
    where transfer.state != "failed" && !selfChecked.contains("\(transfer.session)") {
      violations.append("No request was answered with \(transfer)")
    }
  }

  private func isExplained(_ sent: DynamicJSON, of entry: Ledger.Transfer) async -> Bool {
    let causes: [String: [Fault.Kind]] = [
      "disk_full": [.fullData, .fullDownloads], "downloads_unwritable": [.lateFailure],
    ]
    return await ledger.had(
      causes["\(sent.error.code)"] ?? [], on: entry.recipient, from: entry.begun,
      to: ledger.settlings[entry.id] ?? .now)
  }

  /// What has not happened yet counts as happening now.
  private func date(_ time: DynamicJSON) throws -> Date {
    try time.string.map(Date.ISO8601FormatStyle(includingFractionalSeconds: true).parse) ?? .now
  }
}
