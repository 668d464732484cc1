import EarshotCrypto
import EarshotModels
import EarshotRuntime
import EarshotSystem
import Glibc

/// Answers one request. Its task is cancelled when the client leaves or the server stops.
///
/// A thrown `Problem` becomes its own answer, and any other error a 500.
package typealias Handler = @Network (Request) async throws -> Response

/// An HTTP/1.1 server. It runs until `stop()`.
package final class HTTPServer: Sendable {
  package struct Options: Sendable {
    /// The size of each active connection's buffer. It limits a request's head, and one read of an
    /// upload takes at most half of it.
    package var memoryPerConnection: Int
    /// At most half the limit on open files is used, whatever this says. A connection that has been
    /// upgraded no longer counts.
    package var connectionLimit: Int
    /// How many requests one client may have under way, so that it cannot keep the others out.
    package var requestsPerAddress: Int?
    /// How long a client may take to send a request's head, by the runtime's clock. Also how long
    /// it may neither send nor read, which libmicrohttpd measures in real time.
    package var idleTimeout: Duration
    /// How long a handler keeps running after its client has half-closed the connection. A client
    /// that has left looks the same as one that still waits for the response, as `nc -N` does.
    package var halfCloseGrace: Duration

    /// A new connection gets less time to send a request than one that is kept alive.
    var firstRequestTimeout: Duration { min(idleTimeout, .seconds(10)) }

    package init(
      memoryPerConnection: Int = 64 << 10, connectionLimit: Int = 4096,
      requestsPerAddress: Int? = nil,
      idleTimeout: Duration = .seconds(60), halfCloseGrace: Duration = .zero
    ) {
      self.memoryPerConnection = memoryPerConnection
      self.connectionLimit = connectionLimit
      self.requestsPerAddress = requestsPerAddress
      self.idleTimeout = idleTimeout
      self.halfCloseGrace = halfCloseGrace
    }
  }

  /// Where it began to listen, with the port that was picked in place of 0.
  package let addresses: [SocketAddress]

  private let connections: ConnectionRegistry
  private let daemon: Daemon
  private let terminator: TLSTerminator?
  private let worker: any WorkQueue
  private let runtime: Runtime
  private let portOption: String
  /// Nil once it has been stopped.
  private let acceptors = Locked<[(host: IPAddress?, task: Task<Void, Never>)]?>([])

  /// Addresses with port 0 all get the same free port. `[::1]` or `[::]` after another address is
  /// left out on a system without IPv6. With `tls` it speaks HTTPS. `portOption` is named in errors.
  package init(
    addresses: [SocketAddress], options: Options = Options(), tls: TLSContext? = nil,
    portOption: String = "--http", runtime: Runtime,
    handler: @escaping Handler
  ) throws(Failure) {
    let listeners = try Listeners.open(on: addresses, chosenBy: portOption)
    self.addresses = listeners.compactMap(\.localAddress)
    worker = runtime.worker(named: "http-worker")
    let context = ServerContext(
      options: options, runtime: runtime, worker: worker, handler: handler)
    do {
      connections = try ConnectionRegistry(context)
      daemon = try Daemon(options: options, connections: connections)
    } catch {
      throw Failure("cannot_listen", "\(error). Check the limits on open files and threads.")
    }
    terminator = tls.map { [daemon, connections] in
      TLSTerminator($0, context: context, daemon: daemon, connections: connections)
    }
    (self.runtime, self.portOption) = (runtime, portOption)
    listeners.forEach(startAccepting)
  }

  /// Listens on the addresses that a confined server has now, at the same port. Connections stay.
  package func move(to hosts: [IPAddress]) throws(Failure) {
    let kept = acceptors.withLock { acceptors in
      for gone in acceptors ?? [] where gone.host.map(hosts.contains) != true { gone.task.cancel() }
      acceptors?.removeAll(where: \.task.isCancelled)
      return acceptors?.map(\.host)
    }
    guard let kept else { return }
    let new = hosts.filter { !$0.isUnspecified && !kept.contains($0) }
    try Listeners.open(
      on: new.map { SocketAddress($0, port: addresses[0].port) }, chosenBy: portOption
    ).forEach(startAccepting)
  }

  private func startAccepting(on listener: AsyncDescriptor) {
    let host = listener.localAddress?.host
    let task = runtime.spawn { [daemon, connections, terminator, runtime] in
      await Acceptor(
        listener: listener, daemon: daemon, connections: connections, terminator: terminator
      ).run(on: runtime)
    }
    if acceptors.withLock({ $0?.append((host, task)) }) == nil { task.cancel() }
  }

  /// Calls `listen` with one port after another, for as long as they turn out to be taken.
  package static func onFirstFree(
    of ports: [UInt16], _ listen: (UInt16) throws(Failure) -> HTTPServer
  ) throws(Failure) -> HTTPServer {
    do {
      return try listen(ports[0])
    } catch {
      guard error.code == "port_in_use", ports.count > 1 else { throw error }
      return try onFirstFree(of: Array(ports.dropFirst()), listen)
    }
  }

  /// The number of open connections, not counting upgraded ones.
  package var connectionCount: Int { connections.count }

  /// Cancels the handlers, gives their answers a moment to go out, and closes every connection
  /// that has not been upgraded.
  package func stop() async {
    guard let running = acceptors.withLock({ $0.take() }) else { return }
    for (_, acceptor) in running {
      acceptor.cancel()
      await acceptor.value
    }
    await terminator?.stopAdmitting()
    await connections.end(grace: .milliseconds(500))
    await worker.run { [daemon] in daemon.stop() }
    await terminator?.closeAll(grace: .milliseconds(200))
  }
}

/// What all connections of one server share.
struct ServerContext {
  let options: HTTPServer.Options
  let runtime: Runtime
  let worker: any WorkQueue
  let handler: Handler
  /// From `TLSTerminator` to `HTTPConnection`, by the descriptor that the library is given.
  let tlsClients = Locked<[Int32: HTTPSConnection]>([:])
}
