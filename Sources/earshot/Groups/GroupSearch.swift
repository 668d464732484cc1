import EarshotClient
import EarshotModels

/// Finds the group that `earshot join` means.
struct GroupSearch {
  enum Match {
    case joined(Session)
    case listed(NearbyGroup)
  }

  /// The group may have just been made, or this gateway just started.
  private static let timeout = Duration.seconds(5)

  private let text: String
  private let host: String?
  private let gateway: GatewayClient

  /// `host` is a peer's name, its ID or the start of its ID.
  init(text: String, host: String?, at gateway: GatewayClient) {
    self.text = text
    self.host = host
    self.gateway = gateway
  }

  func run() async throws -> Match {
    let deadline = ContinuousClock.now + Self.timeout
    while true {
      let isLastTry = .now >= deadline
      if let match = try await look() { return match }
      if isLastTry { throw try await notFound() }
      try await Task.sleep(for: .milliseconds(200))
    }
  }

  private func look() async throws -> Match? {
    let listed = try await gateway.groups.list()
    let hostID = if let host { try await gateway.peers.find(host)?.id } else { PeerID?.none }
    guard host == nil || hostID != nil else { return nil }
    let matches = listed.filter { $0.answers(to: text) && (host == nil || $0.host == hostID) }
    let joined = try await gateway.openGroups().filter {
      $0.answers(to: text) && (host == nil || $0.host == hostID)
    }
    // A joined group wins, so that repeating the command never joins another of the same name.
    if let session = joined.last {
      if host == nil, matches.contains(where: { match in !joined.contains { $0.id == match.id } }) {
        Console.errors.remark(
          "Another group nearby has that name. 'earshot groups' lists it, and --host picks it.")
      }
      return .joined(session)
    }
    guard matches.count < 2 else { throw try await ambiguity(among: matches) }
    return matches.first.map(Match.listed)
  }

  private func ambiguity(among groups: [NearbyGroup]) async throws -> Failure {
    let names = try await NameCache(gateway, of: groups.map(\.host))
    let choices = groups.map { "\($0.id.abbreviated) hosted by \(names[$0.host])" }
    return Failure(
      "ambiguous",
      "\(text.quoted) could mean \(choices.listed(joinedBy: "or")). "
        + "Add --host with the host's name, or give the group's ID.")
  }

  private func notFound() async throws -> Failure {
    let hosted = host.map { " with the host \($0.quoted)" } ?? ""
    return Failure(
      "unknown_group", "No group nearby answers to \(text.quoted)\(hosted).\(try await hint())")
  }

  private func hint() async throws -> String {
    let isInvited = try await gateway.invitations.list(state: .pending).contains {
      $0.direction == .incoming && $0.request != true
        && ($0.sessionName?.matches(text) == true || $0.code == text.normalizedID)
    }
    if isInvited { return " An invitation does, and 'earshot accept' answers it." }
    let groups = try await gateway.groups.list()
    guard !groups.isEmpty else {
      return try await gateway.peers.list().contains(where: \.found)
        ? " None is listed. Its host lists one with 'earshot rules --joining ask', or invites you."
        : " No peers are in sight. 'earshot doctor' may tell why."
    }
    let names = try await NameCache(gateway, of: groups.map(\.host))
    let holding = groups.filter { $0.title.normalizedName.contains(text.normalizedName) }
    let nearby = (holding.isEmpty ? groups : holding).map {
      "\($0.title.quoted) hosted by \(names[$0.host])"
    }
    let guess = host == nil ? suggestion(for: text, in: groups.map(\.title)) : ""
    return "\(guess) 'earshot groups' lists \(nearby.listed(atMost: 3))."
  }
}
