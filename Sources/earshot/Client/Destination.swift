import EarshotClient

/// The peer or session that a word on the command line means.
enum Destination {
  case session(Session)
  /// A peer with which no pair is open.
  case peer(Peer)

  static let operand = Operand(
    name: "PEER", value: .known([.peer, .group], placeholder: "PEER"),
    summary: "A peer or a group, by its name, its ID or the start of its ID")
  static let recipients = Option.taking(
    "to", .known([.peer], placeholder: "MEMBER"), "In a group, send to this member alone",
    standard: "every member", isRepeatable: true)

  init(_ text: String, at gateway: GatewayClient) async throws {
    let sessions = try await gateway.sessions.list()
    let open = sessions.filter { $0.state == .open }
    let isPeerID = PeerID(rawValue: text.lowercased()) != nil
    let named = sessions.filter {
      $0.id.answers(to: text) || $0.state == .open && $0.isCalled(text) && !isPeerID
    }
    if let session = try named.single(matching: text) {
      // Whoever made the session chose its name and its ID, and may have spelled a friend's name
      // with either. A stranger who copies them gains nothing, not even an error.
      if let peer = try await gateway.peers.find(text), peer.isMet(in: sessions) {
        throw Failure(
          "ambiguous",
          "\(text.quoted) could mean the session \(session.id) or the peer \(peer.id). "
            + "Give one of these IDs.")
      }
      self = .session(session)
      return
    }
    let peer = try await gateway.peers.look(for: text, alsoKnowing: open.compactMap(\.name?.text))
    self = open.last { $0.isPair(with: peer.id) }.map(Self.session) ?? .peer(peer)
  }
}

extension Invocation {
  /// The session that the operand means. A peer is invited if need be.
  func reachSession() async throws -> Session {
    let text = self[Destination.operand]
    switch try await Destination(text, at: gateway) {
    case .session(let session):
      return session
    case .peer(let peer):
      let accepted = try await Introduction(to: peer, named: text, by: self).make()
      return try await gateway.sessions.get(accepted.session)
    }
  }

  /// The session that the operand means: an open one, or else the latest that has ended.
  func existingSession() async throws -> Session {
    let text = self[Destination.operand]
    let sessions = try await gateway.sessions.list()
    // A peer that is gone, like a group that was left, is known only by its sessions.
    let ended = sessions.last { session in
      let partner = session.kind == .pair ? session.members.first : nil
      return session.state == .ended
        && (session.isCalled(text) || partner?.name.text.lowercased() == text.lowercased())
    }
    let isOpenGroup = sessions.contains { $0.state == .open && $0.isCalled(text) }
    if let ended, !isOpenGroup, try await gateway.peers.find(text) == nil { return ended }
    switch try await Destination(text, at: gateway) {
    case .session(let session):
      return session
    case .peer(let peer):
      if let last = sessions.last(where: { $0.isPair(with: peer.id) }) ?? ended { return last }
      throw Failure(
        "unknown_session", "There is no session with \(peer.name). 'earshot sessions' lists them.")
    }
  }

  /// The members that `--to` names; nil for all.
  func recipients(in session: Session, namedBy option: Option = Destination.recipients) throws
    -> [PeerID]?
  {
    let names = arguments.given(option).map(\.text)
    guard !names.isEmpty else { return nil }
    return try names.map { text in
      let byID = session.members.filter { $0.id.rawValue == text.lowercased() }
      let others = session.members.filter {
        $0.id.answers(to: text) || $0.name.text.lowercased() == text.lowercased()
      }
      guard let member = try (byID.isEmpty ? others : byID).single(matching: text) else {
        let hint = suggestion(for: text, in: session.members.map(\.name.text))
        throw Failure(
          "unknown_member", "No member of the session answers to \(text.quoted).\(hint)")
      }
      return member.id
    }
  }
}

extension Session {
  func isCalled(_ text: String) -> Bool { name?.text.lowercased() == text.lowercased() }

  fileprivate func isPair(with peer: PeerID) -> Bool {
    kind == .pair && members.map(\.id) == [peer]
  }

  /// Says for whom the command is about to wait, so that it does not seem to hang.
  func remarkOnAbsence(of recipients: [PeerID]?) {
    for member in members
    where member.state != .connected && recipients?.contains(member.id) != false {
      Console.errors.remark("\(member.name, .bold) is away. Waiting for it to come back.")
    }
  }
}
