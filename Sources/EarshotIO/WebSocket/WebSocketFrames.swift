internal import CWslay

enum Opcode: UInt8 {
  case continuation = 0
  case text = 1
  case binary = 2
  case close = 8
  case ping = 9
  case pong = 10

  var isControl: Bool { rawValue >= Self.close.rawValue }

  /// `payload` as one whole frame. A client masks its frames, and a server does not.
  func frame(_ payload: [UInt8], masked: Bool) -> [UInt8] {
    var callbacks = wslay_frame_callbacks()
    callbacks.send_callback = { bytes, count, _, frame in
      frame?.assumingMemoryBound(to: [UInt8].self).pointee
        .append(contentsOf: UnsafeBufferPointer(start: bytes, count: count))
      return count
    }
    callbacks.genmask_callback = { key, count, _ in
      key?.update(from: randomBytes(count), count: count)
      return 0
    }
    var frame: [UInt8] = []
    frame.reserveCapacity(payload.count + 14)
    withUnsafeMutablePointer(to: &frame) { frame in
      let context = makeContext(callbacks, passing: frame)
      defer { wslay_frame_context_free(context) }
      payload.withUnsafeBufferPointer { payload in
        var request = wslay_frame_iocb(
          fin: 1, rsv: 0, opcode: rawValue, payload_length: UInt64(payload.count),
          mask: masked ? 1 : 0, data: payload.baseAddress, data_length: payload.count)
        precondition(wslay_frame_send(context, &request) == payload.count)
      }
    }
    return frame
  }
}

/// Turns the bytes of a connection into pieces of messages, without waiting for whole frames.
final class FrameDecoder {
  enum Piece: Equatable {
    case data([UInt8], endsMessage: Bool)
    case control(Opcode, [UInt8])
    /// The other end broke a rule. Nothing follows.
    case violation(WebSocketClosure)
  }

  private let expectsMask: Bool
  private let messageLimit: Int
  private let context: wslay_frame_context_ptr?
  private let input = UnsafeMutablePointer<UnsafeRawBufferPointer>.allocate(capacity: 1)

  /// What is still to come of the frame that is being read.
  private var frameRest = 0
  /// The size so far of the message that is being read, and nil between messages.
  private var messageSize: Int?
  private var controlPayload: [UInt8] = []

  init(expectsMask: Bool, messageLimit: Int) {
    self.expectsMask = expectsMask
    self.messageLimit = messageLimit
    var callbacks = wslay_frame_callbacks()
    callbacks.recv_callback = { buffer, capacity, _, input in
      guard let input = input?.assumingMemoryBound(to: UnsafeRawBufferPointer.self) else {
        return 0
      }
      let taken = UnsafeRawBufferPointer(rebasing: input.pointee.prefix(capacity))
      UnsafeMutableRawBufferPointer(start: buffer, count: capacity).copyMemory(from: taken)
      input.pointee = UnsafeRawBufferPointer(rebasing: input.pointee[taken.count...])
      return taken.count
    }
    context = makeContext(callbacks, passing: input)
  }

  deinit {
    wslay_frame_context_free(context)
    input.deallocate()
  }

  func decode(_ bytes: [UInt8]) -> [Piece] {
    var pieces: [Piece] = []
    // wslay hands a payload over 4 KiB at a time, and those parts are joined again here.
    var data: [UInt8] = []
    func flushData(endsMessage: Bool = false) {
      if endsMessage || !data.isEmpty { pieces.append(.data(data, endsMessage: endsMessage)) }
      data = []
    }
    bytes.withUnsafeBytes { bytes in
      input.initialize(to: bytes)
      do throws(WebSocketClosure) {
        while let (opcode, part, isLast) = try nextPart() {
          if opcode.isControl {
            controlPayload.append(contentsOf: part)
            guard isLast else { continue }
            flushData()
            pieces.append(.control(opcode, controlPayload))
            controlPayload = []
          } else {
            if data.isEmpty { data.reserveCapacity(min(part.count + frameRest, bytes.count)) }
            data.append(contentsOf: part)
            if isLast { flushData(endsMessage: true) }
          }
        }
        flushData()
      } catch {
        flushData()
        pieces.append(.violation(error))
      }
    }
    return pieces
  }

  /// The next part of a payload, valid until the next call, or nil once the input is used up.
  private func nextPart() throws(WebSocketClosure) -> (Opcode, UnsafeBufferPointer<UInt8>, Bool)? {
    var frame = wslay_frame_iocb()
    let count = wslay_frame_recv(context, &frame)
    if count == Int(WSLAY_ERR_WANT_READ.rawValue) { return nil }
    guard count >= 0, frame.rsv == 0, let opcode = Opcode(rawValue: frame.opcode) else {
      throw .protocolError("A WebSocket frame is malformed")
    }
    if frameRest == 0 { try begin(frame, opcode) }
    frameRest -= count
    let isLast = frameRest == 0 && frame.fin == 1
    if isLast, !opcode.isControl { messageSize = nil }
    return (opcode, UnsafeBufferPointer(start: frame.data, count: count), isLast)
  }

  private func begin(_ frame: wslay_frame_iocb, _ opcode: Opcode) throws(WebSocketClosure) {
    guard (frame.mask == 1) == expectsMask else {
      throw .protocolError("A client masks its frames, and a server does not")
    }
    frameRest = Int(clamping: frame.payload_length)
    if opcode.isControl { return }
    guard opcode != .text else { throw .unsupported("Only binary messages are understood") }
    guard (opcode == .continuation) == (messageSize != nil) else {
      throw .protocolError("The fragments of a message are out of order")
    }
    let sizeSoFar = messageSize ?? 0
    guard frameRest <= messageLimit - sizeSoFar else {
      throw .tooBig("A message is over the limit of \(messageLimit) bytes")
    }
    messageSize = sizeSoFar + frameRest
  }
}

private func makeContext(
  _ callbacks: wslay_frame_callbacks, passing argument: UnsafeMutableRawPointer
) -> wslay_frame_context_ptr? {
  var context: wslay_frame_context_ptr?
  var callbacks = callbacks
  precondition(wslay_frame_context_init(&context, &callbacks, argument) == 0, "out of memory")
  return context
}
