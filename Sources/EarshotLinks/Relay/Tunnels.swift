import EarshotIO
import EarshotModels
import Glibc

/// A gateway's open tunnels. Each joins a WebSocket to a local socket, which a link uses as it
/// would a TCP connection.
@Network
final class Tunnels {
  private var open: [ObjectIdentifier: Tunnel] = [:]

  var count: Int { open.count }

  /// Returns the socket through which `socket` is used from now on.
  func carry(_ socket: WebSocket) throws(Failure) -> AsyncDescriptor {
    let outer: AsyncDescriptor
    let inner: AsyncDescriptor
    do {
      (outer, inner) = try AsyncDescriptor.pair()
    } catch {
      throw Failure("no_resources", "\(error). Raise the limit on open files.")
    }
    let tunnel = Tunnel(socket: socket, local: inner)
    let key = ObjectIdentifier(socket)
    open[key] = tunnel
    Task {
      await tunnel.run()
      open[key] = nil
    }
    return outer
  }

  /// What has been written, such as a goodbye, gets a moment to go out.
  func closeAll() {
    let closing = Array(open.values)
    for tunnel in closing { shutdown(tunnel.local.number, Int32(SHUT_RDWR)) }
    Task {
      await pause(for: .seconds(2))
      for tunnel in closing { tunnel.socket.abort() }
    }
  }
}

/// Holds one piece in each direction, so a reader that stalls holds up the writer at the far end.
private actor Tunnel {
  let socket: WebSocket
  let local: AsyncDescriptor

  private let worker = Worker(named: "tunnel")
  nonisolated var unownedExecutor: UnownedSerialExecutor { worker.asUnownedSerialExecutor() }

  init(socket: WebSocket, local: AsyncDescriptor) {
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
