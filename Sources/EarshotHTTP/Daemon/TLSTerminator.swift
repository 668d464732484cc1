import EarshotCrypto
import EarshotRuntime
import EarshotSystem

/// Speaks TLS with a server's clients, and passes each on to libmicrohttpd over a socket pair.
///
/// The library's own HTTPS would bring in GnuTLS, and leave no way to answer during an upload.
actor TLSTerminator {
  private static let handshakeLimit = 64
  private static let pieceBytes = 128 << 10
  /// After this much, a moment's wait lets more pile up. Each piece wakes three threads, and a sender
  /// that is slower than the gateway would otherwise make a piece of every TLS record.
  private static let bulkBytes = 4096
  /// How long a client may go on sending after the server has ended the connection.
  private static let lingerTime = Duration.seconds(5)

  private let worker: WorkerExecutor
  nonisolated var unownedExecutor: UnownedSerialExecutor { worker.asUnownedSerialExecutor() }

  private let tls: TLSContext
  private let context: ServerContext
  private let daemon: Daemon
  private let connections: ConnectionRegistry
  /// Oldest first, so that clients which never finish make way for new ones.
  private var handshaking: [AsyncDescriptor] = []
  private var open: [Int32: AsyncDescriptor] = [:]
  private var isAdmitting = true

  init(_ tls: TLSContext, context: ServerContext, daemon: Daemon, connections: ConnectionRegistry) {
    worker = WorkerExecutor(context.runtime.worker(named: "https"))
    self.tls = tls
    self.context = context
    self.daemon = daemon
    self.connections = connections
  }

  /// Takes over a socket that has been reserved with the `ConnectionLimiter`.
  nonisolated func admit(_ socket: AsyncDescriptor) {
    context.runtime.spawn { await self.serve(socket) }
  }

  /// Nothing is handed to the library afterwards.
  func stopAdmitting() {
    isAdmitting = false
    for socket in handshaking { socket.close() }
  }

  /// Call it once the library has stopped. Its last answers get `grace` to go out.
  func closeAll(grace: Duration) async {
    let deadline = context.runtime.now + grace
    while !open.isEmpty, context.runtime.now < deadline,
      await context.runtime.sleep(for: .milliseconds(5))
    {}
    for socket in open.values { socket.close() }
  }

  private func serve(_ socket: AsyncDescriptor) async {
    defer { socket.close() }
    // The library's idle timeout covers only the socket pair, so the client's socket needs its own.
    socket.tuneForRequests(givingUpAfter: context.options.idleTimeout)
    let client: HTTPSConnection
    let plain: AsyncDescriptor
    do {
      client = try await handshake(over: socket)
      plain = try handToLibrary(client)
    } catch {
      Log.debug("An HTTPS client is dropped: \(error)")
      return connections.limiter.withLock { $0.releaseSocket() }
    }
    open[socket.number] = socket
    defer { open[socket.number] = nil }
    await withTaskGroup { group in
      group.addTask { await self.decrypt(client, to: plain) }
      await encrypt(plain, to: client)
      group.addTask { await self.context.runtime.sleep(for: Self.lingerTime) }
      await group.next()
      group.cancelAll()
    }
  }

  private func handshake(over socket: AsyncDescriptor) async throws -> HTTPSConnection {
    if handshaking.count == Self.handshakeLimit { handshaking.removeFirst().close() }
    handshaking.append(socket)
    defer { handshaking.removeAll { $0 === socket } }
    return try await context.runtime.withTimeout(context.options.firstRequestTimeout) {
      try await self.accept(socket)
    }
  }

  private func accept(_ socket: AsyncDescriptor) async throws -> HTTPSConnection {
    try await HTTPSConnection(accepting: socket, context: tls)
  }

  /// Returns this end of the pair.
  private func handToLibrary(_ client: HTTPSConnection) throws -> AsyncDescriptor {
    guard isAdmitting else { throw CancellationError() }
    let (own, other) = try AsyncDescriptor.pair()
    let number = try withExtendedLifetime(other) { try duplicate($0.number) }
    context.tlsClients.withLock { $0[number] = client }
    guard daemon.adopt(number) else {
      context.tlsClients.withLock { $0[number] = nil }
      throw SystemError("hand a client to the HTTP server")
    }
    return own
  }

  private func decrypt(_ client: HTTPSConnection, to plain: AsyncDescriptor) async {
    do {
      while case let bytes = try await client.read(upTo: Self.pieceBytes), !bytes.isEmpty {
        try await plain.write(bytes)
        if (Self.bulkBytes..<Self.pieceBytes).contains(bytes.count) {
          await context.runtime.sleep(for: .milliseconds(1))
        } else {
          await Task.yield()
        }
      }
    } catch {
      Log.debug("An HTTPS client's requests break off: \(error)")
    }
    // What the library has answered, such as a refusal of the rest, still goes out.
    plain.finishWriting()
  }

  private func encrypt(_ plain: AsyncDescriptor, to client: HTTPSConnection) async {
    var reader = AdaptiveReader(plain)
    do {
      while case let bytes = try await reader.read(), !bytes.isEmpty {
        try await client.write(bytes)
      }
      client.finishWriting()
    } catch {
      plain.close()
      client.socket.close()
    }
  }
}
