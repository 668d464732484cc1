import EarshotModels
import EarshotProtocol

/// Every frame of a control link and of a stream's link. `Manifests` has a transfer's.
enum Frames {
  static func probes() throws -> [Probe] {
    try links() + sessions() + traffic() + [Conversation.probe()]
  }

  private static func links() throws -> [Probe] {
    let profile = Profile(name: Sample.name, info: try Sample.info, isAdvertising: true)
    var hello = Hello(
      purpose: .transfer, service: .standard, instance: 7, port: 7400, profile: profile)
    hello.callBack = 3
    return [
      Probe(FrameHeader(type: Hello.type, bodyLength: 90)), Probe(hello), Probe(profile),
      Probe(Goodbye(Sample.failure)) { try checkShowable($0.cause.code + $0.cause.detail) },
      Probe(Select(generation: 2)), Probe(Ping(number: 1)),
      Probe(Pong(number: 1, hearsDatagrams: true)), Probe(CallBack(number: 3, purpose: .stream)),
    ]
  }

  private static func sessions() -> [Probe] {
    var offer = Offer(session: Sample.id(), kind: .group, sponsor: Sample.id())
    offer.sessionName = Sample.name
    offer.members = [Invitation.Member(id: Sample.peer, name: Sample.name)]
    (offer.context, offer.contextData) = ("Lunch?", [1, 2])
    let admission = Admission(
      key: Sample.bytes(44), name: Sample.name, nonce: Sample.bytes(16), sponsor: Sample.id())
    let departure = Departure(join: Sample.id(), reason: .left, sponsored: [Sample.id(2)])
    let nonce = Sample.bytes(CodeExchange.nonceSize)
    func frame(_ step: InvitationFrame.Step) -> InvitationFrame { .init(Sample.id(), step) }
    return [
      Probe(
        frame(.invite(offer, millisecondsLeft: 30_000, commitment: nonce)),
        frame(.challenge(nonce: nonce)), frame(.reveal(nonce: nonce)), frame(.accept(admission)),
        frame(.close(.declined)), frame(.close(.failed(Sample.failure))), frame(.alreadyIn)),
      Probe(
        RosterUpdate(
          session: Sample.id(), kind: .pair,
          entries: [.admission(admission), .departure(departure)])),
      Probe(WhereaboutsQuery(member: Sample.peer)),
      Probe(Whereabouts(member: Sample.peer, host: [192, 0, 2, 1], port: 7400)),
    ]
  }

  private static func traffic() -> [Probe] {
    func status(_ outcome: TransferOutcome?) -> TransferStatus {
      TransferStatus(id: Sample.id(), direction: .incoming, standing: .init(outcome: outcome))
    }
    return [
      Probe(ReliableMessage(Sample.envelope)), Probe(UnreliableMessage(Sample.envelope)),
      Probe(Receipt(for: Sample.id(), refusal: Sample.failure)),
      Probe(
        status(nil), status(.completed(Sample.digest)), status(.failed(Sample.failure)),
        rules: checkSteering),
      Probe(TransferProgress(id: Sample.id(), bytes: 1 << 33)),
      Probe(StreamOffer(id: Sample.id(), session: Sample.id(), name: "logs", isResuming: false)),
      Probe(StreamProgress(offset: 4096)),
      Probe(StreamOutcome(id: Sample.id(), state: .failed, transferred: 9, error: Sample.failure)),
    ]
  }

  private static func checkSteering(after status: TransferStatus) throws {
    var standing = TransferStanding()
    standing.merge(status.standing, from: status.direction)
    try check(
      status.direction == .incoming || standing.outcome?.state != .completed,
      "only the receiver completes a transfer")
    standing.pause.isOn.toggle()
    let stored = try TransferStanding(wireBytes: standing.wireBytes)
    try check(stored.pause.isOn == standing.pause.isOn, "no peer can jam the pause switch")
  }
}
