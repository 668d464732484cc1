import EarshotModels
import EarshotProtocol
import EarshotRuntime
import EarshotSystem

/// Opens and accepts the links of transfers and streams.
///
/// They take the path of the peer's control link, in the same direction. So the side that did not
/// dial that link asks for one with a `CallBack`. Where they keep stalling, they take another route.
/// The hops of tunnels are opened in the same way.
@Network
final class BulkLinks {
  static let limitPerPeer = 128

  private let handshaker: Handshaker
  private let dialler: Dialler
  private let runtime: Runtime
  private let report: @Network (TransportEvent) -> Void
  private let callBackWaiters: Waiters<UInt64>
  /// The call-backs that this side has asked for, by number.
  private var awaitedCallBacks: [UInt64: (peer: PeerID, link: Link?)] = [:]
  private var lastCallBack: UInt64 = 0
  private var callBacksBeingDialled = Tally<PeerID>()

  init(
    handshaker: Handshaker, dialler: Dialler, runtime: Runtime,
    report: @escaping @Network (TransportEvent) -> Void
  ) {
    self.handshaker = handshaker
    self.dialler = dialler
    self.runtime = runtime
    self.report = report
    callBackWaiters = Waiters(runtime)
  }

  func open(beside control: ControlLink, for purpose: LinkPurpose) async throws -> Link {
    let detours =
      control.bulkLinks.wantsDetour && purpose != .tunnel
      ? dialler.paths(to: control.link.peer).filter { $0.route != control.link.route } : []
    let start = runtime.now
    do {
      let link =
        if let path = detours.first ?? control.link.tunnel?.path ?? control.dialledPath {
          try await dial(path, beside: control, for: purpose)
        } else {
          try await askForCallBack(on: control, for: purpose)
        }
      prepare(link, beside: control, for: purpose, isSending: true)
      return link
    } catch {
      if control.isSound, control.link.route == .direct, purpose != .tunnel, !Task.isCancelled {
        control.bulkLinks.noteFailedOpening(after: runtime.now - start)
      }
      throw error
    }
  }

  private func askForCallBack(on control: ControlLink, for purpose: LinkPurpose) async throws
    -> Link
  {
    lastCallBack += 1
    let number = lastCallBack
    awaitedCallBacks[number] = (control.link.peer, nil)
    control.send(CallBack(number: number, purpose: purpose))
    await callBackWaiters.wait(for: number, atMost: Handshaker.timeLimit)
    guard let link = awaitedCallBacks.removeValue(forKey: number)?.link else {
      throw TimeoutError(limit: Handshaker.timeLimit)
    }
    return link
  }

  /// Dials the link that the peer has asked for, and reports it as an incoming one.
  func answer(_ call: CallBack, on control: ControlLink) {
    let peer = control.link.peer
    guard call.purpose != .control, let path = control.dialledPath,
      control.bulkLinks.count + callBacksBeingDialled[peer] < Self.limitPerPeer
    else { return }
    callBacksBeingDialled[peer] += 1
    runtime.spawn { [self] in
      do {
        let link = try await dial(path, beside: control, for: call.purpose, callBack: call.number)
        prepare(link, beside: control, for: call.purpose, isSending: false)
        report(.bulkLink(link, call.purpose, from: peer))
      } catch {
        Log.debug("Cannot call \(peer.short) back: \(error)")
      }
      callBacksBeingDialled[peer] -= 1
    }
  }

  func accept(_ link: Link, beside control: ControlLink, hello: Hello) {
    guard let number = hello.callBack else {
      prepare(link, beside: control, for: hello.purpose, isSending: false)
      return report(.bulkLink(link, hello.purpose, from: link.peer))
    }
    guard awaitedCallBacks[number]?.peer == link.peer else { return }
    awaitedCallBacks[number]?.link = link
    callBackWaiters.wake(number)
  }

  /// Fails each `open` that waits for the peer, since its `CallBack` went on a link that is gone.
  func abandonCallBacks(from peer: PeerID) {
    for (number, awaited) in awaitedCallBacks where awaited.peer == peer {
      callBackWaiters.wake(number)
    }
  }

  private func dial(
    _ path: Path, beside control: ControlLink, for purpose: LinkPurpose, callBack: UInt64? = nil
  ) async throws -> Link {
    let link = try await dialler.race([path], to: control.link.peer, for: purpose).link
    _ = try await runtime.withTimeout(Handshaker.timeLimit) { @Network [handshaker] in
      try await handshaker.initiate(on: link, for: purpose, callBack: callBack)
    }
    return link
  }

  private func prepare(
    _ link: Link, beside control: ControlLink, for purpose: LinkPurpose, isSending: Bool
  ) {
    // `ControlLink.carry` tracks a tunnel's hop, once its `TunnelRequest` says whether it is bulk.
    guard purpose != .tunnel else { return }
    link.tls.useLargeBuffers()
    control.track(bulkLink: link, isSending: isSending)
  }
}
