import EarshotModels
import EarshotRuntime

/// What callers can do with the groups that peers list.
@Network
package struct NearbyGroups {
  /// A host lets a class in when all have asked, which takes longer than answering one invitation.
  private static let defaultTimeout = 600.0

  let peers: PeerRegistry
  let sessions: SessionRegistry
  let invitations: Invitations

  package func list(_ page: PageRequest, for app: AppName? = nil) throws(Failure)
    -> Page<NearbyGroup>
  {
    try page.page(of: all(for: app))
  }

  private func get(_ text: String, for app: AppName?) throws(Failure) -> NearbyGroup {
    let id = SessionID(typed: text)
    guard let group = all(for: app).first(where: { $0.id == id }) else {
      throw .notFound(
        "unknown_group",
        "No nearby gateway lists a group \(text.quoted). Check the ID, and that its host is in reach."
      )
    }
    return group
  }

  /// The request is not new if one is pending already.
  package func join(_ text: String, _ request: JoinRequest, for app: AppName? = nil) throws(Failure)
    -> (invitation: Invitation, isNew: Bool)
  {
    if let id = SessionID(typed: text), sessions.isOpen(id), sessions[id]?.app == app {
      throw Failure("already_member", "This gateway is in the group already.")
    }
    let group = try get(text, for: app)
    return try invitations.ask(
      toJoin: group,
      NewInvitation(
        peer: group.host.rawValue, context: request.context, contextData: request.contextData,
        timeout: request.timeout ?? Self.defaultTimeout), for: app)
  }

  private func all(for app: AppName?) -> [NearbyGroup] {
    peers.store.all.flatMap { $0.groups(for: app) }
  }
}
