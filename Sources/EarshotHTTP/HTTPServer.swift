import EarshotIO
import EarshotModels
import Glibc

/// Answers one request. Its task is cancelled when the client leaves or the server stops.
///
/// A thrown `Problem` becomes its own answer, and any other error a 500.
package typealias Handler = @Network (Request) async throws -> Response

/// An HTTP/1.1 server. It runs until `stop()`.
package final class HTTPServer: Sendable {
  package struct Options: Sendable {
    /// What a connection in use keeps resident. It bounds a request's head, and half of it is the
    /// most that one read of an upload takes.
    package var memoryPerConnection: Int
    /// At most half the limit on open files is used, whatever this says. A connection that has been
    /// upgraded no longer counts.
    package var connectionLimit: Int
    /// How long a client may be silent, not read, or take over a request's head.
    package var idleTimeout: Duration
    /// How long a handler goes on once its client has ended its side. A client that has left looks
    /// the same as one that still waits for the answer, as `nc -N` does.
    package var halfCloseGrace: Duration

    package init(
      memoryPerConnection: Int = 64 << 10, connectionLimit: Int = 4096,
      idleTimeout: Duration = .seconds(60), halfCloseGrace: Duration = .zero
    ) {
      self.memoryPerConnection = memoryPerConnection
      self.connectionLimit = connectionLimit
      self.idleTimeout = idleTimeout
      self.halfCloseGrace = halfCloseGrace
    }
  }

  /// Where it listens, with the port that was picked in place of 0.
  package let addresses: [SocketAddress]

  private let connections: Connections
  private let daemon: Daemon
  /// Nil once it has been stopped.
  private let doorways: Locked<[Task<Void, Never>]?>

  /// Addresses with port 0 all get the same free port. `[::1]` after another address is left out
  /// on a system without IPv6.
  package init(
    addresses: [SocketAddress], options: Options = Options(), handler: @escaping Handler
  ) throws(Failure) {
    Allocator.keepFreedBuffers()
    let listeners = try Listeners.open(on: addresses)
    self.addresses = listeners.compactMap(\.localAddress)
    do {
      connections = try Connections(options: options, handler: handler)
      daemon = try Daemon(options: options, connections: connections)
    } catch {
      throw Failure("cannot_listen", "\(error). Check the limits on open files and threads.")
    }
    doorways = Locked(
      listeners.map { [daemon, connections] listener in
        let doorway = Doorway(listener, daemon: daemon, connections: connections)
        return Task { await doorway.run() }
      })
  }

  /// The connections that are open now, upgraded ones apart.
  package var connectionCount: Int { connections.count }

  /// Cancels the handlers, gives their answers a moment to go out, and closes every connection
  /// that has not been upgraded.
  package func stop() async {
    guard let running = doorways.withLock({ $0.take() }) else { return }
    for doorway in running {
      doorway.cancel()
      await doorway.value
    }
    await connections.end(grace: .milliseconds(500))
    await Worker(named: "http-stop").run { [daemon] in daemon.stop() }
  }
}
