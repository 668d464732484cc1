import EarshotDomain
import EarshotModels
import EarshotRuntime

/// What a host can do with its group.
@Network
package struct HostedGroups {
  let me: PeerID
  let registry: SessionRegistry
  let driver: any PrimaryDriver

  package func change(_ text: String, _ change: SessionChange) async throws(Failure) -> Session {
    if change.joining == nil, change.talk == nil {
      return registry.session(try registry.record(text))
    }
    let (record, before) = try ownGroup(text, toDo: "change its rules")
    let after = Hosting(
      host: me, joining: change.joining ?? before.joining, talk: change.talk ?? before.talk)
    // A member that catches up could not tell which rule held when an old message was written.
    guard after.talk == before.talk || record.history == .own else {
      throw Failure(
        "talk_fixed", "\"talk\" cannot change in a group with shared history. Make a new group.")
    }
    if before.joining == .invited { try checkRoomToList(after, app: record.app) }
    if after != before { driver.setRules(of: record.id, to: after) }
    return try await registry.saved(record.id)
  }

  package func remove(_ name: String, from text: String) async throws(Failure) {
    let id = try ownGroup(text, toDo: "remove a member").record.id
    // Recent leavers count too. Otherwise a member could dodge removal by leaving, go on sending
    // during its grace, and join again.
    let candidates = Set(registry.members(of: id) + registry.drainingLeavers(of: id)).sorted()
    let member = try registry.access.member(
      named: name, among: candidates, of: id, advice: "Check the session's members.")
    driver.remove(member, from: id)
    _ = try await registry.saved(id)
  }

  /// Nil unless the new group is to be hosted.
  func hosting(askedFor request: NewGroup, app: AppName?) throws(Failure) -> Hosting? {
    let hosting = Hosting(
      host: me, joining: request.joining ?? .invited, talk: request.talk ?? .all)
    guard request.hosted == true else {
      if hosting.joining == .invited, hosting.talk == .all { return nil }
      throw .invalid(
        "not_hosted", "Only a hosted group has \"joining\" and \"talk\". Add \"hosted\": true.")
    }
    try checkRoomToList(hosting, app: app)
    return hosting
  }

  private func ownGroup(_ text: String, toDo action: String) throws(Failure) -> (
    record: SessionRecord, hosting: Hosting
  ) {
    let record = try registry.openRecord(text)
    guard let hosting = record.hosting else {
      throw Failure("not_hosted", "The session has no host, so nobody can \(action).")
    }
    guard hosting.host == me else { throw .hostOnly(action) }
    return (record, hosting)
  }

  private func checkRoomToList(_ hosting: Hosting, app: AppName?) throws(Failure) {
    let listed = registry.store.open.compactMap { registry.store[$0] }.count {
      $0.app == app && $0.hosting?.host == me && $0.hosting?.joining != .invited
    }
    guard hosting.joining == .invited || listed < Limits.listedGroups else {
      throw Failure(
        "too_many_groups",
        "\(Limits.listedGroups) groups are listed already. Leave one, or make it \"invited\".")
    }
  }
}

extension Failure {
  static let mayAddressOnlyHost = forbidden(
    "host_only", "In this group a member can address only the host. Leave the others out.")

  static func hostOnly(_ action: String) -> Failure {
    forbidden("host_only", "Only the group's host can \(action). Ask the host.")
  }
}
