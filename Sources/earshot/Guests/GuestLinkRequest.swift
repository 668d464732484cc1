import EarshotClient
import FoundationEssentials

/// The guest link that a command is to make.
struct GuestLinkRequest: Sendable {
  let lifetime: Duration
  let accept: GuestLink.Accept
  /// What goes to each guest.
  let items: [SendItem]

  /// Makes the link. If the gateway cannot read every item in place, the link gets none of them,
  /// and they are returned for the caller to submit for each guest.
  func create(at gateway: GatewayClient) async throws -> (
    link: GuestLink, perGuestItems: [SendItem]
  ) {
    if gateway.isLocal, !items.isEmpty {
      do {
        return (try await create(sharing: items, at: gateway), [])
      } catch {
        guard error.isPathHiddenFromGateway else { throw error }
      }
    }
    return (try await create(sharing: [], at: gateway), items)
  }

  private func create(sharing items: [SendItem], at gateway: GatewayClient) async throws
    -> GuestLink
  {
    let paths = items.compactMap(\.path)
    do {
      return try await gateway.guestLinks.create(
        expiresIn: lifetime, accept: accept, paths: paths.compactMap(\.text),
        pathsData: paths.filter { $0.text == nil }.map { Data($0.bytes) })
    } catch let problem as Problem where problem.code == "unknown_route" {
      throw Failure(
        "gateway_too_old", "The running gateway has no guest links. Upgrade it, and restart it.")
    }
  }
}
