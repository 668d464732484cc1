import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol

/// The sending end of a stream. It keeps what the reader has not taken, to go on over a new link.
@Network
final class StreamWriter {
  private static let chunkLimit = 1024

  private let live: LiveStream
  private let links: Links
  /// From the reader's offset on. An empty one is the end.
  private var chunks: [[UInt8]] = []
  private var bufferedBytes = 0
  /// How many of `chunks` have gone over the present link.
  private var sentCount = 0

  init(_ live: LiveStream, links: Links) {
    self.live = live
    self.links = links
  }

  /// Returns once the stream has settled. `source` is asked for more only while there is room.
  func write(from source: @escaping Streams.Source) async -> ByteStream {
    let delivery = Task { await deliver() }
    let intake = Task { await take(from: source) }
    await live.wait { false }
    live.end(.failed, .writerLeft)
    delivery.cancel()
    intake.cancel()
    await intake.value
    return live.stream
  }

  private func take(from source: Streams.Source) async {
    do {
      while !live.isSettled, let bytes = try await source() {
        append(bytes)
        await live.wait { bufferedBytes < StreamData.window && chunks.count < Self.chunkLimit }
      }
      chunks.append([])
      live.wake()
    } catch {
      live.end(.failed, .writerLeft)
    }
  }

  private func append(_ bytes: [UInt8]) {
    if bytes.count <= StreamData.sizeLimit {
      if !bytes.isEmpty { chunks.append(bytes) }
    } else {
      chunks += stride(from: 0, to: bytes.count, by: StreamData.sizeLimit)
        .map { Array(bytes[$0...].prefix(StreamData.sizeLimit)) }
    }
    bufferedBytes += bytes.count
    live.wake()
  }

  private func deliver() async {
    while !live.isSettled {
      do {
        let link = try await links.openBulkLink(to: live.stream.peer, for: .stream)
        guard !live.isSettled else { return }
        live.link = link
        try await deliver(over: link)
      } catch {
        if !live.isSettled { live.interrupt(Failure(linkError: error)) }
      }
      await pause(for: .milliseconds(200))
    }
  }

  private func deliver(over link: Link) async throws {
    let stream = live.stream
    let offer = StreamOffer(
      id: stream.id, session: stream.session, name: stream.name, isResuming: stream.state == .open)
    try await live.pipe.send(offer, on: link)
    sentCount = chunks.count
    try await takeProgress(on: link)
    sentCount = 0
    live.open()

    let listener = Task {
      do {
        while true { try await takeProgress(on: link) }
      } catch {
        if live.link === link { live.interrupt(Failure(linkError: error)) }
      }
    }
    defer { listener.cancel() }
    while live.link === link {
      let batch = Array(chunks[sentCount...])
      sentCount = chunks.count
      try await live.pipe.send(chunks: batch, on: link)
      await live.wait { sentCount < chunks.count || live.link !== link }
    }
  }

  private func takeProgress(on link: Link) async throws {
    let body = try await live.pipe.receive(StreamProgress.type, on: link)
    let offset = try StreamProgress(wireBytes: body).offset
    guard live.link === link else { throw ConnectionClosed() }
    var taken = 0
    var reached = live.stream.transferred
    while reached < offset, taken < sentCount {
      reached += Int64(chunks[taken].count)
      taken += 1
    }
    guard reached == offset else {
      throw WireError("the reader is at an offset that was never sent")
    }
    chunks.removeFirst(taken)
    sentCount -= taken
    bufferedBytes -= Int(offset - live.stream.transferred)
    live.advance(to: offset)
    live.wake()
  }
}
