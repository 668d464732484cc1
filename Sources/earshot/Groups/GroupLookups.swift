import EarshotClient
import EarshotModels

extension GatewayClient {
  func openGroups() async throws -> [Session] {
    try await sessions.list().filter { $0.kind == .group && $0.state == .open }
  }

  /// The open group that `text` names. With no text, the only one.
  func openGroup(named text: String) async throws -> Session {
    let groups = try await openGroups()
    let titles = groups.map(\.title)
    guard !text.isEmpty else {
      guard groups.count < 2 else {
        throw UsageError("Name the group: \(titles.map(\.quoted).listed(joinedBy: "or")).")
      }
      if let only = groups.first { return only }
      throw Failure(
        "unknown_session",
        "This gateway is in no group. 'earshot group NAME' makes one, and 'earshot groups' lists "
          + "those nearby.")
    }
    if let group = try groups.filter({ $0.answers(to: text) }).single(matching: text) {
      return group
    }
    throw try await failure(forGroupNotJoined: text)
      ?? Failure(
        "unknown_session",
        "There is no group \(text.quoted).\(suggestion(for: text, in: titles)) "
          + "'earshot group' makes one.")
  }

  /// Points out a group in which the peer can be addressed already, before it is invited to a pair.
  func noteGroup(sharedWith peer: Peer) async throws {
    let groups = try await openGroups()
    guard let group = groups.last(where: { $0.audience.contains { $0.id == peer.id } }) else {
      return
    }
    let words = group.shellArgument + (group.audience.count > 1 ? " --to \(peer.id.short)" : "")
    Console.errors.remark(
      "\(peer.name, .bold) is in \(group.title, .bold) too. To send there, with no invitation, write \(words, .bold) in place of its name."
    )
  }

  /// The error for a name that belongs to a group that has ended here, or to one that is nearby.
  func failure(forGroupNotJoined text: String) async throws -> Failure? {
    let ended = try await sessions.list().last { $0.state == .ended && $0.answers(to: text) }
    let isListed = try await peers.list().flatMap(\.groups).contains { $0.answers(to: text) }
    if let ended, ended.removed == true || !isListed {
      return try await ended.endedFailure(at: self)
    }
    guard isListed else { return nil }
    return Failure(
      "unknown_session",
      "This gateway is not in the group \(text.quoted). "
        + "To join it: earshot join \(text.trimmed.shellQuoted)")
  }
}

extension Session {
  func answers(to text: String) -> Bool { id.matches(text) || isCalled(text) }

  /// The members that a name, an ID or the start of one may mean.
  func members(answeringTo text: String) -> [Member] {
    let byID = members.filter { $0.id == PeerID(typed: text) }
    return byID.isEmpty ? members.filter { $0.id.matches(text) || $0.name.matches(text) } : byID
  }
}

extension NearbyGroup {
  /// A whole ID never means a group that has taken that ID as its name.
  func answers(to text: String) -> Bool {
    id.matches(text) || name?.matches(text) == true && SessionID(typed: text) == nil
  }
}
