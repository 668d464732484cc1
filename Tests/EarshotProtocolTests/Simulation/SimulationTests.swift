import EarshotModels
import EarshotProtocol
import Foundation
import Testing

/// `EARSHOT_SEEDS=17` runs one seed, and `EARSHOT_SEEDS=1-100000` a range.
private let seeds: ClosedRange<UInt64> = {
  let bounds = (ProcessInfo.processInfo.environment["EARSHOT_SEEDS"] ?? "1-300")
    .split(separator: "-").compactMap { UInt64($0) }
  return bounds[0]...bounds[bounds.count - 1]
}()

@Suite struct SimulationTests {
  @Test func thePromisesHoldThroughPartitionsCrashesLossAndReordering() throws {
    var (delivered, lost, overtaken) = (0, 0, 0)
    var largestGroup = 0
    for seed in seeds {
      let world = World(peers: 5, seed: seed)
      for _ in 0..<400 { try world.doSomething() }
      try world.heal()
      world.pass(.seconds(100))
      try world.heal()

      let broken = world.brokenPromises
      try #require(broken.isEmpty, "Seed \(seed): \(broken)")
      delivered += world.peers.map(\.inbox.count).reduce(0, +)
      lost += world.framesSent - world.framesReceived
      overtaken += world.framesOvertaken
      for peer in world.peers {
        largestGroup = peer.sessions.rosters.values.map(\.members.count).reduce(largestGroup, max)
      }
    }
    // Without traffic and faults the promises would hold for nothing.
    guard seeds.count >= 100 else { return }
    #expect(delivered > seeds.count * 10)
    #expect(min(lost, overtaken) > seeds.count)
    #expect(largestGroup == 5)
  }
}

extension World {
  fileprivate func doSomething() throws {
    let shuffled = peers.shuffled(using: &generator)
    let (one, other) = (shuffled[0], shuffled[1])
    let session = one.sessions.open.sorted().randomElement(using: &generator)
    let groups = one.sessions.open.sorted().filter { one.sessions.rosters[$0]?.kind == .group }
    let prompt = one.invitations.pending.keys.sorted().filter { one.shown[$0] != nil }
      .compactMap { one.invitations.pending[$0] }.randomElement(using: &generator)

    switch Int.random(in: 0..<105, using: &generator) {
    case 0..<30:
      for _ in 0..<Int.random(in: 1...8, using: &generator) { try step() }
    case 30..<36:
      _ = one.sendBacklog(to: other.id)
      one.sync()
    case 36..<40:
      if one.sessions.pair(with: other.id) == nil { one.invite(other, timeout: .seconds(8)) }
    case 40..<48:
      let group = groups.first ?? (one === peers[0] ? one.makeGroup() : nil)
      if let group, !one.sessions.isMember(other.id, of: group) { one.invite(other, into: group) }
    case 48..<64:
      if let prompt, prompt.direction == .incoming { one.accept(prompt.id) }
    case 64..<66:
      if let prompt, !prompt.isAnswered {
        one.end(prompt.id, as: prompt.direction == .incoming ? .declined : .cancelled)
      }
    case 66..<78:
      if let session { one.say(in: session) }
    case 78..<80:
      if let session { one.leave(session, erasing: Bool.random(using: &generator)) }
    case 80..<91:
      if !areLinked(one, other) { link(one, other) }
    case 91..<94:
      link(one, other)
    case 94..<96:
      cut(one, other)
    case 96:
      if Bool.random(using: &generator) { crash(one) } else { cutPower(of: one) }
    case 97:
      partition(off: shuffled.prefix(.random(in: 1...2, using: &generator)))
    case 98..<101:
      partition(off: [])
    default:
      pass(.seconds(Double.random(in: 0...2, using: &generator)))
    }
  }

  fileprivate var brokenPromises: [String] {
    peers.flatMap { one in
      brokenConsent(of: one)
        + peers.filter { $0 !== one }.flatMap {
          brokenAgreement(one, $0) + brokenDelivery(from: one, to: $0)
        }
    }
  }

  private func brokenConsent(of peer: SimulatedPeer) -> [String] {
    peer.breaches + peer.invitations.pending.keys.map { "invitation \($0) never ended" }
  }

  private func brokenAgreement(_ one: SimulatedPeer, _ other: SimulatedPeer) -> [String] {
    let shared = one.sessions.sessions(with: other.id)
    var broken = shared.filter { session in
      !other.sessions.open.contains(session)
        || Set(one.sessions.rosters[session]?.members ?? [])
          != Set(other.sessions.rosters[session]?.members ?? [])
    }.map { "\(one.id.short) and \(other.id.short) disagree on \($0)" }
    if shared.count(where: { one.sessions.rosters[$0]?.kind == .pair }) > 1 {
      broken.append("\(one.id.short) and \(other.id.short) have two pairs")
    }
    for (id, negotiation) in one.shown
    where negotiation.code != other.shown[id]?.code ?? negotiation.code {
      broken.append("invitation \(id) has two codes")
    }
    return broken
  }

  private func brokenDelivery(from sender: SimulatedPeer, to recipient: SimulatedPeer) -> [String] {
    let sent = sender.outbox.filter { $0.recipient == recipient.id }
    let got = recipient.inbox.filter { $0.sender == sender.id }.map(\.envelope.id)
    var broken: [String] = []
    if sent.filter({ $0.state == .delivered }).map(\.envelope.id) != got {
      broken.append(
        "\(recipient.id.short) does not hold, once and in order, what \(sender.id.short) delivered")
    }
    for delivery in sent where delivery.state != .delivered {
      let stays = sender.sessions.rosters[delivery.envelope.session]?.stays ?? []
      let bothStayed = [sender.id, recipient.id].allSatisfy { peer in
        stays.filter { $0.peer == peer }.map(\.isCurrent) == [true]
      }
      if delivery.state == .queued || bothStayed {
        broken.append(
          "message \(delivery.envelope.id) to \(recipient.id.short) is \(delivery.state)")
      }
    }
    return broken
  }
}
