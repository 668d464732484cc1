import EarshotModels
import EarshotRuntime
import EarshotSystem
import EarshotWebSocket
import Glibc

/// A gateway's open tunnels through its relay. Each joins a WebSocket to a local socket, which a
/// link uses as it would a TCP connection.
@Network
final class RelayTunnels {
  private var open: [ObjectIdentifier: Tunnel] = [:]

  private let runtime: Runtime
  private let emptied: Waiters<Bool>

  init(_ runtime: Runtime) {
    self.runtime = runtime
    emptied = Waiters(runtime)
  }

  var count: Int { open.count }

  /// Starts copying between `socket` and a socket pair, and returns the pair's other end.
  func bridge(_ socket: WebSocket) throws(Failure) -> AsyncDescriptor {
    let outer: AsyncDescriptor
    let inner: AsyncDescriptor
    do {
      (outer, inner) = try AsyncDescriptor.pair()
    } catch {
      throw Failure("no_resources", "\(error). Raise the limit on open files.")
    }
    let tunnel = Tunnel(socket: socket, local: inner, queue: runtime.worker(named: "tunnel"))
    let key = ObjectIdentifier(socket)
    open[key] = tunnel
    runtime.spawn { [self] in
      await tunnel.run()
      open[key] = nil
      if open.isEmpty { emptied.wake(true) }
    }
    return outer
  }

  /// Waits up to 2 s for the tunnels to send what was written, such as a goodbye, and to close.
  func closeAll() async {
    for tunnel in open.values { shutdown(tunnel.local.number, Int32(SHUT_RDWR)) }
    await emptied.wait(for: true, atMost: .seconds(2)) { open.isEmpty }
    for tunnel in open.values { tunnel.socket.abort() }
  }
}

/// Copies both ways on its own thread, a piece at a time, so a stalled reader holds the writer
/// back.
private actor Tunnel {
  let socket: WebSocket
  let local: AsyncDescriptor

  private let worker: WorkerExecutor
  nonisolated var unownedExecutor: UnownedSerialExecutor { worker.asUnownedSerialExecutor() }

  init(socket: WebSocket, local: AsyncDescriptor, queue: any WorkQueue) {
    worker = WorkerExecutor(queue)
    self.socket = socket
    self.local = local
  }

  func run() async {
    async let sending: Void = sendAll()
    await receiveAll()
    local.close()
    await socket.end()
    await sending
  }

  private func sendAll() async {
    var reader = AdaptiveReader(local)
    do {
      while case let bytes = try await reader.read(), !bytes.isEmpty {
        try await socket.send(bytes)
      }
    } catch {
      // The link's writes fail from now on, while it can still read what has arrived.
      shutdown(local.number, Int32(SHUT_RD))
    }
    socket.beginClosing()
  }

  private func receiveAll() async {
    do {
      while true {
        let bytes = try await socket.receiveBytes()
        // If the link has closed its end, reading goes on until the relay answers the close
        // frame, which shows that it has passed on everything before that.
        try? await local.write(bytes)
      }
    } catch {
      Log.debug("A tunnel ended: \(error)")
    }
  }
}
