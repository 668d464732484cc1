import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem

/// Takes incoming connections, and decides who may have a link.
@Network
struct LinkAcceptor {
  let handshaker: Handshaker
  let pending: PendingHandshakes
  let controlLinks: ControlLinks
  let bulkLinks: BulkLinks
  let needs: LinkNeeds
  let directory: any PeerDirectory
  let report: @Network (TransportEvent) -> Void

  /// `origin` is the only peer that may be at the other end, if there is such a one.
  func accept(_ carrier: Carrier, route: Route, from origin: PeerID? = nil) {
    pending.run(on: carrier.socket) {
      let link = try await handshaker.startTLS(on: carrier, as: .server, route: route)
      guard link.peer != handshaker.me, link.peer == origin ?? link.peer else {
        throw ConnectionClosed()
      }
      let hello = try await respond(on: link)
      if hello.purpose == .control {
        try await handshaker.finish(link, hello: hello, dialledPath: nil).map(controlLinks.add)
      } else if let control = controlLinks[link.peer] {
        bulkLinks.accept(link, beside: control, hello: hello)
      }
    }
  }

  private func respond(on link: Link) async throws -> Hello {
    do {
      return try await handshaker.respond(on: link) { refusal(of: link.peer, for: $0) }
    } catch let refused as HandshakeRefused {
      if controlLinks[link.peer] == nil {
        report(.link(.refusedIncoming(refused.cause), link.peer))
      }
      throw refused
    }
  }

  private func refusal(of peer: PeerID, for purpose: LinkPurpose) -> Failure? {
    guard purpose == .control else {
      guard needs.isMember(peer), let control = controlLinks[peer] else { return .notLinked }
      return control.bulkLinks.count < BulkLinks.limitPerPeer ? nil : .busy
    }
    let isKnown = controlLinks.connections[peer] != nil || directory.knows(peer)
    return isKnown || handshaker.profile.isAdvertising ? nil : .notAdvertising
  }
}
