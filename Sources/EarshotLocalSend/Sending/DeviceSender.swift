import EarshotDomain
import EarshotEngine
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// Sends one device its texts and files, one offer at a time, for as long as it is in reach.
@Network
final class DeviceSender {
  private static let busyWait = Duration.seconds(2)

  /// Whether the `Outbox` has texts for the device, which it holds back while that is away.
  var hasQueuedTexts = false { didSet { wake() } }

  private let peer: PeerID
  private unowned let senders: Senders
  private let waiting: WaitingTransfers
  private let offerer: Offerer
  /// The `Outbox` sends them again each time that the device is back.
  private var texts: [Envelope] = []
  /// The transfers of the offer that is pending.
  private var offered: Set<TransferID> = []
  private var session: OutgoingSession?
  private var task: Task<Void, Never>?
  /// What the transfers that come now will wait for.
  private var cause: Failure?

  private var context: DriverContext { senders.context }
  private var device: DeviceRegistry.Device? { senders.devices.devices[peer] }

  init(_ peer: PeerID, senders: Senders) {
    self.peer = peer
    self.senders = senders
    waiting = WaitingTransfers(senders.context)
    offerer = Offerer(senders.context.runtime)
  }

  var hasWork: Bool {
    hasQueuedTexts || !texts.isEmpty || !waiting.isEmpty || device?.openSession != nil
  }

  func add(_ text: Envelope) {
    if !texts.contains(where: { $0.id == text.id }) { texts.append(text) }
    wake()
  }

  /// A text that the device is being offered at this moment may still arrive.
  func withdraw(_ deleted: Set<SendID>) {
    let withdrawn = texts.map(\.id).filter { deleted.contains(.message($0)) }
    texts.removeAll { withdrawn.contains($0.id) }
    for id in withdrawn {
      senders.pins[.message(id)] = nil
      context.report(.receipt(id, refusal: nil), peer)
    }
  }

  func dropTexts() {
    if !texts.isEmpty, offered.isEmpty { offerer.withdraw() }
    for text in texts { senders.pins[.message(text.id)] = nil }
    texts = []
  }

  func update(_ transfer: Transfer) {
    guard transfer.state.isSettled else {
      guard waiting.add(transfer.id) else { return }
      if let cause { context.deviceTransfers.markWaiting(transfer.id, for: cause) }
      return wake()
    }
    senders.pins[.transfer(transfer.id)] = nil
    waiting.remove(transfer.id)
    session?.drop(transfer.id)
    if offered.remove(transfer.id) != nil, offered.isEmpty { offerer.withdraw() }
  }

  func presenceChanged() {
    if device?.isPresent == true {
      cause = nil
    } else {
      texts = []
      task?.cancel()
    }
    wake()
  }

  func cancelledByDevice() { session?.cancelledByDevice() }

  func wake() {
    guard task == nil, hasWork else { return }
    guard let bridge = senders.bridge else { return markWaiting(for: .bridgeOff) }
    guard device?.isPresent == true else {
      if cause != .deviceAsleep, let device { bridge.finder.probe(device.contact) }
      return markWaiting(for: .deviceAsleep)
    }
    guard !texts.isEmpty || waiting.hasReady || device?.openSession != nil else { return }
    cause = nil
    task = context.runtime.spawn { [self] in
      if var client = (device?.contact).map(bridge.me.client) {
        client.uploadDidAdvance = { [peer, devices = senders.devices] in
          Network.post { devices.heard(peer) }
        }
        await takeTurn(with: client)
      }
      task = nil
      wake()
    }
  }

  /// Call it once `Senders.bridge` is nil.
  func stop(as me: OwnDevice) async {
    task?.cancel()
    await task?.value
    wake()
    if let device, device.isPresent {
      await cancelOpenSession(through: me.client(for: device.contact))
    }
  }

  private func markWaiting(for reason: Failure) {
    guard cause != reason else { return }
    cause = reason
    waiting.dropListings()
    waiting.markAll(waitingFor: reason)
  }

  private func takeTurn(with client: DeviceClient) async {
    do {
      if device?.openSession != nil { return await cancelOpenSession(through: client) }
      if let text = texts.first {
        try await send(text, through: client)
      } else {
        try await sendFiles(through: client)
      }
    } catch {
      guard !Task.isCancelled, !(error is CancellationError) else { return }
      Log.debug("The LocalSend device \(peer.short) is out of reach: \(error)")
      lose()
    }
  }

  /// `DeviceFinder` finds it again at its next round, so a device that only half works is not pestered.
  private func lose() {
    markWaiting(for: .deviceAsleep)
    senders.devices.lose(peer)
  }

  private func noteSession(of grant: UploadGrant, with client: DeviceClient) async {
    await senders.devices.setOpenSession(
      .init(id: grant.sessionId, address: client.contact.address), of: peer)
  }

  /// Any answer will do: a device that does not know the session is not busy with it.
  ///
  /// The call must come from the offer's address, so it goes where the offer went, even if the device
  /// has since been heard over the other version of IP. Only if nothing answers there has it moved.
  private func cancelOpenSession(through client: DeviceClient) async {
    guard let open = device?.openSession else { return }
    do {
      do {
        try await client.at(open.address).cancel(open.id)
      } catch  where open.address != client.contact.address {
        try await client.cancel(open.id)
      }
      await senders.devices.setOpenSession(nil, of: peer)
    } catch {
      if !Task.isCancelled { lose() }
    }
  }

  private func send(_ text: Envelope, through client: DeviceClient) async throws {
    let id = text.id.rawValue
    let file = PrepareUpload.File(
      id: id, fileName: "\(id).txt", size: Int64(text.body.count), fileType: "text/plain",
      preview: String(decoding: text.body, as: UTF8.self))
    var refusal: Failure?
    switch try await offerer.offer(
      [id: file], pin: senders.pins[.message(text.id)], through: client)
    {
    case .busy: return await backOff()
    case .nothingWanted: break
    case .refused(let failure): refusal = failure
    case .granted(let grant):
      // A receiver that knows no messages takes it as a file.
      await noteSession(of: grant, with: client)
      let answer = try await client.upload(id, size: file.size, under: grant) { _ in text.body }
      refusal = answer.status == 200 ? nil : answer.failure
      if refusal == nil { await senders.devices.setOpenSession(nil, of: peer) }
    }
    texts.removeAll { $0.id == text.id }
    senders.pins[.message(text.id)] = nil
    context.report(.receipt(text.id, refusal: refusal), peer)
  }

  private func sendFiles(through client: DeviceClient) async throws {
    let batch = await waiting.gather { senders.pins[.transfer($0)] }
    let ids = batch.items.map(\.files.id)
    guard !ids.isEmpty, !Task.isCancelled else { return }
    let answer = try await ask(about: batch, through: client)
    switch answer {
    case .busy:
      waiting.markAll(waitingFor: .deviceBusy)
      await backOff()
    case .nothingWanted:
      for id in ids { waiting.fail(id, .declined) }
    case .refused(let failure):
      for id in ids { waiting.fail(id, failure) }
    case .granted(let grant):
      await upload(batch, under: grant, through: client)
    }
  }

  private func ask(about batch: WaitingTransfers.Batch, through client: DeviceClient) async throws
    -> Offerer.Answer
  {
    offered = Set(batch.items.map(\.files.id))
    let asked = OneShotTimer(context.runtime)
    defer {
      asked.cancel()
      offered = []
    }
    return try await offerer.offer(batch.files, pin: batch.pin, through: client) { [self] in
      // A device that is busy says so at once, and then nobody has been asked.
      asked.set(after: .milliseconds(300)) { [self] in
        for id in offered { context.deviceTransfers.markWaiting(id, for: .waitingForConsent) }
      }
    }
  }

  private func upload(
    _ batch: WaitingTransfers.Batch, under grant: UploadGrant, through client: DeviceClient
  ) async {
    let items = batch.items.filter { waiting.contains($0.files.id) }
    let session = OutgoingSession(items, under: grant, client: client, context: context)
    self.session = session
    await noteSession(of: grant, with: client)
    await session.run()
    self.session = nil
    if let error = session.interruption { waiting.interrupted(batch, by: error) }
    // They have settled, though that may not be saved yet, and must not be offered again.
    let unsettled = Set(context.deviceTransfers.unsettled(with: peer).map(\.id))
    for item in items where !unsettled.contains(item.files.id) { waiting.remove(item.files.id) }
    if session.isFinished, items.count == batch.items.count {
      await senders.devices.setOpenSession(nil, of: peer)
    } else if !Task.isCancelled {
      await cancelOpenSession(through: client)
    }
  }

  private func backOff() async { await context.runtime.sleep(for: Self.busyWait) }
}
