import EarshotIO
import EarshotModels
import EarshotProtocol

/// The links of transfers and streams. They take the path of the peer's control link.
@Network
final class BulkLinks {
  static let limitPerPeer = 128

  var handlers: [LinkPurpose: (Link) -> Void] = [:]

  private let greeter: Greeter
  private let dialler: Dialler
  private let answered = Waiters<UInt64>()
  private var callBacks: [UInt64: (peer: PeerID, link: Link?)] = [:]
  private var lastCallBack: UInt64 = 0
  private var callsBeingReturned: [PeerID: Int] = [:]

  init(greeter: Greeter, dialler: Dialler) {
    self.greeter = greeter
    self.dialler = dialler
  }

  func open(beside control: ControlLink, with hello: Hello) async throws -> Link {
    if let path = control.dialled { return try await dial(path, beside: control, with: hello) }
    lastCallBack += 1
    let number = lastCallBack
    callBacks[number] = (control.link.peer, nil)
    control.send(CallBack(number: number, purpose: hello.purpose))
    await answered.wait(for: number, atMost: Greeter.timeLimit)
    guard let link = callBacks.removeValue(forKey: number)?.link else {
      throw TimeoutError(limit: Greeter.timeLimit)
    }
    return link
  }

  /// Dials because the peer has asked for it. The link is then the peer's to lead.
  func returnCall(beside control: ControlLink, with hello: Hello) {
    let peer = control.link.peer
    guard let path = control.dialled,
      control.bulkLinkCount + callsBeingReturned[peer, default: 0] < Self.limitPerPeer
    else { return }
    callsBeingReturned[peer, default: 0] += 1
    Task {
      do {
        let link = try await dial(path, beside: control, with: hello)
        handlers[hello.purpose]?(link)
      } catch {
        Log.debug("Cannot call \(peer.short) back: \(error)")
      }
      callsBeingReturned[peer] = callsBeingReturned[peer].flatMap { $0 > 1 ? $0 - 1 : nil }
    }
  }

  func accept(_ link: Link, beside control: ControlLink, hello: Hello) {
    prepare(link, beside: control)
    guard let number = hello.callBack else { return handlers[hello.purpose]?(link) ?? () }
    guard callBacks[number]?.peer == link.peer else { return }
    callBacks[number]?.link = link
    answered.wake(number)
  }

  /// Calls that the lost control link was to bring back will not come.
  func abandonCallBacks(from peer: PeerID) {
    for (number, callBack) in callBacks where callBack.peer == peer { answered.wake(number) }
  }

  private func dial(_ path: Path, beside control: ControlLink, with hello: Hello) async throws
    -> Link
  {
    let link = try await dialler.race([path], to: control.link.peer).link
    _ = try await withTimeout(Greeter.timeLimit) { @Network in
      try await self.greeter.greet(link, with: hello)
    }
    prepare(link, beside: control)
    return link
  }

  private func prepare(_ link: Link, beside control: ControlLink) {
    link.tls.useLargeBuffers()
    control.accompany(link)
  }
}
