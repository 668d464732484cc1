import EarshotClient
import EarshotModels

/// Sums up transfers to several members, for which a line each would flood the screen.
struct Handout {
  let transfers: [Transfer]
  let names: NameCache

  /// Such as `12 of 30`: the members that have all that was sent to them.
  var progress: String {
    let byPeer = Dictionary(grouping: transfers, by: \.peer).values
    return "\(byPeer.count { $0.allSatisfy { $0.state == .completed } }) of \(byPeer.count)"
  }

  /// A line for each file or folder that has reached anyone, and for each that is still queued.
  var results: [Line] {
    transfers.grouped(by: \.displayName).flatMap { copies -> [Line] in
      let (name, total) = (copies[0].displayName, Set(copies.map(\.peer)).count)
      let completed = copies.filter { $0.state == .completed }
      let queued = copies.filter { !$0.state.isSettled }
      func share(_ some: [Transfer]) -> String {
        let count = Set(some.map(\.peer)).count
        return (count == total ? "" : "\(count) of ") + total.counting("member")
      }
      var lines: [Line] = []
      if let first = completed.first {
        lines.append("\("Sent", .green) \(name, .bold) to \(share(completed)) (\(first.amount)).")
      }
      if !queued.isEmpty { lines.append("Queued \(name, .bold) for \(share(queued)).") }
      return lines
    }
  }

  /// A line for each cause, which names every member that it concerns.
  var failures: [Line] {
    let failed = transfers.filter(\.isUndelivered).grouped { $0.failureCause }
    return failed.flatMap { sharingCause in
      // Members that lack the same files share a line.
      sharingCause.grouped(by: \.peer).grouped { Set($0.map(\.displayName)) }.map {
        members -> Line in
        let files = members[0].map(\.displayName).sorted().listed(atMost: 3)
        let who = members.map { names[$0[0].peer] }.sorted().listed()
        return "\("Not sent", .red): \(files, .bold) to \(who). \(sharingCause[0].failureCause)"
      }
    }
  }
}

extension Array {
  /// Like `Dictionary(grouping:by:)`, but in the order of each key's first element.
  func grouped<Key: Hashable>(by key: (Element) -> Key) -> [[Element]] {
    Dictionary(grouping: enumerated()) { key($0.element) }.values
      .sorted { $0[0].offset < $1[0].offset }.map { $0.map(\.element) }
  }
}
