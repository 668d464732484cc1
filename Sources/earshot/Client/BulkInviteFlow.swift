import EarshotClient
import EarshotModels

/// Invites several peers at once, shows each code, and waits for all the answers. One that fails
/// does not stop the others.
struct BulkInviteFlow: Sendable {
  private typealias Sent = (flow: InviteFlow, invitation: Invitation)

  let flows: [InviteFlow]

  /// Returns the invitations that were accepted; without `waiting`, those that have their codes.
  func run(waiting: Bool) async throws -> [Invitation] {
    if !waiting, let unverified = flows.first(where: { $0.prompt != nil }) {
      throw Failure.neverMet(unverified.peer, "Wait for the answer")
    }
    return try await InterruptHandler.cancelling(onHangUp: true) {
      let sent = try await uncancelled {
        try await flows.mapReportingFailures(labelled: \.peer.label) {
          ($0, try await $0.send()) as Sent
        }
      }
      var isConfirmed = false
      do {
        let shown = try await sent.mapReportingFailures(labelled: \.flow.peer.label) {
          try await announce($0)
        }
        guard waiting else { return shown.map(\.invitation) }
        if shown.contains(where: { $0.invitation.state == .pending }) {
          Console.errors.remark(
            "\("Each can answer in its dashboard, or with 'earshot accept'.", .dim)")
        }
        try await confirmCodes(of: shown.map(\.flow))
        isConfirmed = true
        return try await shown.mapReportingFailures(labelled: \.flow.peer.label) {
          try await $0.flow.gateway.invitations.waitUntilAccepted($0.invitation.id)
        }
      } catch {
        guard !error.isGatewayDown else { throw error }
        try await uncancelled { [isConfirmed] in
          for (flow, invitation) in sent {
            try await flow.withdraw(invitation.id, isConfirmed: isConfirmed || flow.prompt == nil)
          }
        }
        throw error
      }
    }
  }

  private func announce(_ sent: Sent) async throws -> Sent {
    let (flow, peer) = (sent.flow, sent.flow.peer)
    let invitation = try await flow.gateway.invitations.withCode(sent.invitation, to: peer)
    if let code = invitation.spacedCode {
      Console.errors.remark("Invited \(peer.label) with the code \(code, .bold).")
    }
    return (flow, invitation)
  }

  private func confirmCodes(of flows: [InviteFlow]) async throws {
    let unverified = flows.filter { $0.prompt != nil }
    guard let prompt = unverified.first?.prompt else { return }
    let names = unverified.map(\.peer.name.text).listed()
    guard try await prompt.confirm("Is each code the same on the screen of \(names)?") else {
      throw FirstContact.unconfirmed
    }
  }
}
