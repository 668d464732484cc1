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
    /// For each address. A connection that has been upgraded no longer counts.
    package var connectionLimit: Int
    /// How long a client may be silent, not read, or take over the head of a request.
    package var idleTimeout: Duration

    package init(
      memoryPerConnection: Int = 64 << 10, connectionLimit: Int = 4096,
      idleTimeout: Duration = .seconds(60)
    ) {
      self.memoryPerConnection = memoryPerConnection
      self.connectionLimit = connectionLimit
      self.idleTimeout = idleTimeout
    }
  }

  /// Where it listens, with the port that was picked in place of 0.
  package let addresses: [SocketAddress]

  private let connections: Connections
  private let daemons: Locked<[Daemon]>

  /// Addresses with port 0 all get the same free port. `[::1]` after another address is left out
  /// on a system without IPv6.
  package init(
    addresses: [SocketAddress], options: Options = Options(), handler: @escaping Handler
  ) throws(Failure) {
    let listeners = try Listeners.open(on: addresses)
    self.addresses = listeners.compactMap(\.localAddress)
    var started: [Daemon] = []
    do {
      connections = try Connections(idleTimeout: options.idleTimeout, handler: handler)
      for listener in listeners {
        started.append(try Daemon(on: listener, options: options, connections: connections))
      }
    } catch {
      for daemon in started { daemon.stop() }
      throw Failure("cannot_listen", "\(error). Check the limits on open files and threads.")
    }
    daemons = Locked(started)
  }

  /// The connections that are open now, upgraded ones apart.
  package var connectionCount: Int { connections.count }

  /// Cancels the handlers, gives their answers a moment to go out, and closes every connection
  /// that has not been upgraded.
  package func stop() async {
    let running = daemons.withLock { daemons in
      defer { daemons = [] }
      return daemons
    }
    guard !running.isEmpty else { return }
    await connections.end(grace: .milliseconds(500))
    await Worker(named: "http-stop").run { for daemon in running { daemon.stop() } }
  }
}
