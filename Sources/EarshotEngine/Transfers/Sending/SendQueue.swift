import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// Runs a few outgoing transfers at a time, and keeps each going through lost links.
@Network
final class SendQueue {
  private struct Run {
    let transfer: LiveTransfer
    let flow: Flow
    /// Of an upload that still arrives: its length at the last idle check.
    var earlierLength: Int64?
    var isYielding = false
  }

  /// How long connections for content may keep failing while the peer is linked.
  private static let connectLimit = Duration.seconds(60)
  /// How many connections in a row may stall with nothing getting through. A busy receiver turns
  /// them away much sooner than `stallTime`.
  private static let stallLimit = 4
  private static let stallTime = Duration.seconds(8)
  private static let idleCheckInterval = Duration.seconds(2)

  private let context: EngineContext
  private let store: TransferStore
  private let spool: Spool
  private let drivers: Drivers
  /// First in, first out for each flow. Paused or settled ones are skipped as they are dequeued.
  private var queues: [Flow: Queue<LiveTransfer>] = [:]
  /// Those that wait in a queue or run.
  private var enrolled: Set<TransferID> = []
  private let checksums = ChecksumPool()
  private var order = UpdateOrder()
  private var limiter = TransferLimiter.sending
  private var running: [TransferID: Run] = [:]
  private let idleCheck: OneShotTimer
  private var isStopped = false

  init(_ context: EngineContext, store: TransferStore, spool: Spool, drivers: Drivers) {
    self.context = context
    self.store = store
    self.spool = spool
    self.drivers = drivers
    idleCheck = OneShotTimer(context.runtime)
  }

  /// Nothing is started afterwards.
  func stop() { isStopped = true }

  /// Starts, stops or queues the transfer, as its state now asks.
  func review(_ transfer: LiveTransfer) {
    let flow = store.flow(of: transfer.record)
    let name = UpdateOrder.Name(flow: flow, name: transfer.record.summary.name)
    if let next = order.note(transfer, as: name) { review(next) }
    guard transfer.mayMoveContent else { return transfer.stopWork() }
    guard !order.holds(transfer, as: name), enrolled.insert(transfer.id).inserted else { return }
    queues[flow, default: Queue()].append(transfer)
    startWaiting()
  }

  private func startWaiting() {
    guard !isStopped else { return }
    while let flow = nextFlow() {
      guard let transfer = queues[flow]?.popFirst() else {
        queues[flow] = nil
        continue
      }
      if transfer.mayMoveContent { start(transfer) } else { enrolled.remove(transfer.id) }
    }
    guard !idleCheck.isSet, queues.values.contains(where: { !$0.isEmpty }) else { return }
    idleCheck.set(after: Self.idleCheckInterval) { self.preemptIdleUpload() }
  }

  /// Of the flows that have a queue and room, the one with the fewest transfers running.
  private func nextFlow() -> Flow? {
    queues.keys.map { flow in
      (
        own: running.values.count { $0.flow == flow }, ofPeer: limiter.count(of: flow.peer),
        flow: flow
      )
    }
    .filter { limiter.hasRoom(for: $0.flow.peer, isFirstOfFlow: $0.own == 0) }.min { $0 < $1 }?.flow
  }

  private func start(_ transfer: LiveTransfer) {
    limiter.take(for: transfer.peer)
    running[transfer.id] = Run(transfer: transfer, flow: store.flow(of: transfer.record))
    transfer.startWork { [self] in
      await keepSending(transfer)
      limiter.free(for: transfer.peer)
      store.apply(.contentStopped, to: transfer)
      if running.removeValue(forKey: transfer.id)?.isYielding == true {
        requeueOnceGrown(transfer)
      } else {
        requeue(transfer)
      }
      startWaiting()
    }
  }

  /// An upload is idle if its receiver has all that had been uploaded at the last check. One idle
  /// upload is stopped until it grows, if a queued transfer can then run.
  private func preemptIdleUpload() {
    var idle: LiveTransfer?
    let busy = Set(running.values.map(\.flow))
    for (id, run) in running {
      let length = upload(of: run.transfer)?.length
      running[id]?.earlierLength = length
      guard length != nil, let earlier = run.earlierLength,
        run.transfer.progress.withLock({ $0 }) >= earlier
      else { continue }
      var freed = limiter
      freed.free(for: run.transfer.peer)
      if queues.contains(where: {
        !$0.value.isEmpty && freed.hasRoom(for: $0.key.peer, isFirstOfFlow: !busy.contains($0.key))
      }) {
        idle = run.transfer
      }
    }
    if let idle {
      running[idle.id]?.isYielding = true
      idle.stopWork()
    }
    startWaiting()
  }

  private func requeueOnceGrown(_ transfer: LiveTransfer) {
    transfer.startWork { [self] in
      // Whatever else ends the wait, `review` finds out what is to be done.
      _ = try? await upload(of: transfer)?.length(beyond: transfer.progress.withLock { $0 })
      requeue(transfer)
    }
  }

  private func requeue(_ transfer: LiveTransfer) {
    enrolled.remove(transfer.id)
    review(transfer)
  }

  private func upload(of transfer: LiveTransfer) -> UploadProgress? {
    transfer.record.source.flatMap { spool[upload: $0] }
  }

  /// Runs until it is cancelled, which happens when the transfer settles or pauses, or its link changes.
  private func keepSending(_ transfer: LiveTransfer) async {
    var backoff = Backoff(.milliseconds(100) ... .seconds(2))
    var lastConnected = context.runtime.now
    var stalls = 0
    while !Task.isCancelled {
      let bytesBefore = transfer.progress.withLock { $0 }
      do {
        let sink = try await drivers.primary.openContentSink(to: transfer.peer)
        let start = context.runtime.now
        await send(transfer, to: sink)
        lastConnected = context.runtime.now
        if lastConnected - start >= Self.stallTime { stalls += 1 }
      } catch {
        Log.debug("The transfer \(transfer.id) waits for a link: \(error)")
        // `isAtMaximum` is required, so that a suspend alone cannot exceed `connectLimit`.
        if !Task.isCancelled, backoff.isAtMaximum,
          context.runtime.now - lastConnected >= Self.connectLimit
        {
          store.apply(.fail(.noTransferLink(error)), to: transfer)
        }
      }
      if transfer.progress.withLock({ $0 }) > bytesBefore {
        backoff.reset()
        stalls = 0
      }
      if stalls == Self.stallLimit, !Task.isCancelled {
        store.apply(.fail(.linkStalled), to: transfer)
      }
      await context.runtime.sleep(for: backoff.next())
    }
  }

  private func send(_ transfer: LiveTransfer, to sink: any ContentSink) async {
    guard let source = transfer.record.source else { return }
    let sender = ContentSender(
      OutgoingContent(source: source, summary: transfer.record.summary), spool: spool.folder,
      upload: upload(of: transfer), digest: transfer.digest, checksums: checksums,
      activity: transfer.activity, runtime: context.runtime)
    do {
      try await sender.send(transfer.id, to: sink) { position in
        guard transfer.mayMoveContent else { return }
        transfer.progress.withLock { $0 = position.bytes }
        self.store.apply(.contentStarted, to: transfer)
      }
    } catch {
      store.apply(.fail(error), to: transfer)
    }
  }
}
