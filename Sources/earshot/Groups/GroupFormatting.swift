import EarshotClient
import EarshotModels

extension Session {
  /// Whether it is open, and this gateway is its host. `members` holds only the others.
  var isHostedHere: Bool {
    state == .open && host != nil && !members.contains { $0.id == host }
  }

  /// The members that this gateway can address.
  var audience: [Member] {
    talk == .host && !isHostedHere ? members.filter { $0.id == host } : members
  }

  /// Its name as one word of a suggested command, or its ID if a peer has chosen an unsafe name.
  var shellArgument: String {
    guard let text = name?.text, !text.hasPrefix("-"), text.madeVisible == text else {
      return id.abbreviated
    }
    return text.shellQuoted
  }

  /// What a member should know before it speaks.
  var notices: [Line] { groupNotices(talk: isHostedHere ? nil : talk, history: history) }

  /// Why a hosted group has ended, unless this gateway chose to leave it.
  func ending(naming names: NameCache) -> String? {
    guard state == .ended, let host else { return nil }
    if removed == true { return "The host, \(names[host]), has removed this gateway." }
    guard endedBy == host, host != names.ownID else { return nil }
    return "The host, \(names[host]), has left, which ends the group."
  }

  /// The error for a command that needs the session to be open.
  func endedFailure(at gateway: GatewayClient) async throws -> Failure {
    let cause = ending(naming: try await NameCache(gateway, of: [host].compactMap(\.self)))
    return Failure(
      "session_ended",
      "That session has ended. \(cause.map { "\($0) " } ?? "")"
        + "To see its messages: earshot history \(id.abbreviated)")
  }

  /// The commands that a member is likely to want first.
  var firstSteps: [NextStep] {
    let target = talk == .host ? "the host" : "everyone"
    return [
      NextStep("chat \(shellArgument)", "write to \(target)"),
      NextStep("send \(shellArgument) FILE", "send a file to \(target)"),
    ] + (host == nil ? [NextStep("invite PEER --into \(shellArgument)", "bring in another")] : [])
      + (talk == .host ? [] : [NextStep("members \(shellArgument)", "see who reaches whom")])
  }

  /// The same for its host.
  var hostSteps: [NextStep] {
    [
      NextStep("send \(shellArgument) FILE", "hand out a file"),
      NextStep("chat \(shellArgument)", "write to everyone, and see what is handed in"),
      NextStep("members \(shellArgument)", "see who is in"),
    ]
  }
}

extension NearbyGroup {
  var title: String { name?.text ?? id.abbreviated }
  var notices: [Line] { groupNotices(talk: talk, history: history) }
}

extension Invitation {
  /// Whether someone asks this gateway for a place in a group that it hosts.
  var isRequestToAdmit: Bool { request == true && direction == .incoming }

  /// What the invitee should know before it accepts.
  var notices: [Line] { request == true ? [] : groupNotices(talk: talk, history: history) }

  /// The group's name in quotes, or else the start of its ID.
  var groupTitle: String { sessionName?.text.quoted ?? session.abbreviated }
}

/// The rules that differ from an ordinary group's, in a few words each, for a table.
func groupTraits(talk: Session.Talk?, history: Session.History?) -> [String] {
  (talk == .host ? ["members talk only to the host"] : [])
    + (history == .shared ? ["shared history"] : [])
}

private func groupNotices(talk: Session.Talk?, history: Session.History?) -> [Line] {
  let onlyHost: Line = "\("Only the host hears", .yellow) what a member says or sends."
  let shared: Line =
    "\("History is shared", .yellow): those who join later also get what is said to everyone."
  return (talk == .host ? [onlyHost] : []) + (history == .shared ? [shared] : [])
}

/// How a link runs: `direct`, `relay`, or `via Bo, Cy` through other members. Nil without a link.
func routeName(_ route: Route?, via: [PeerID], naming names: NameCache) -> String? {
  via.isEmpty ? route?.rawValue : "via \(via.map { names[$0] }.joined(separator: ", "))"
}
