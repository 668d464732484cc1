internal import CMicroHTTPD
import EarshotRuntime
import EarshotSystem
import Glibc

/// Accepts the clients of one listening socket, and hands them to the library.
///
/// The library can accept by itself, but when descriptors run out it either spins, or stops
/// listening until one of its own connections closes, which an event feed never does.
@Network
final class Acceptor {
  private let listener: AsyncDescriptor
  private let daemon: Daemon
  private let connections: ConnectionRegistry
  private let terminator: TLSTerminator?
  /// Closed when descriptors run out, so that a client can still be accepted and sent a 503.
  private var spare: Int32?

  init(
    listener: AsyncDescriptor, daemon: Daemon, connections: ConnectionRegistry,
    terminator: TLSTerminator?
  ) {
    self.terminator = terminator
    self.listener = listener
    self.daemon = daemon
    self.connections = connections
  }

  /// Runs until it is cancelled, and then stops listening.
  func run(on runtime: Runtime) async {
    defer {
      listener.close()
      closeSpare()
    }
    do {
      while !Task.isCancelled {
        if spare == nil, case let number = open("/", O_RDONLY | O_CLOEXEC), number >= 0 {
          spare = number
        }
        if !hasPendingClient {
          try await listener.wait(until: .readable)
        } else {
          // Even a sleep of zero lets the thread's other work run during a flood.
          await runtime.sleep(for: acceptClient() ? .zero : .milliseconds(5))
        }
      }
    } catch {
      if !Task.isCancelled { Log.error("HTTP clients are no longer accepted: \(error)") }
    }
  }

  /// Checked first, since `accept` reports a lack of descriptors even when no client is waiting.
  private var hasPendingClient: Bool {
    var watch = pollfd(fd: listener.number, events: Int16(POLLIN), revents: 0)
    return poll(&watch, 1, 0) != 0
  }

  /// Returns false if the client cannot be accepted yet.
  private func acceptClient() -> Bool {
    guard connections.limiter.withLock({ $0.reserveSocket() }) else { return false }
    let socket = earshot_accept_client(listener.number)
    let lacksDescriptors = socket < 0 && [EMFILE, ENFILE].contains(errno)
    if socket >= 0, let terminator {
      terminator.admit(AsyncDescriptor(owning: socket))
      return true
    }
    if socket >= 0, daemon.adopt(socket) { return true }
    connections.limiter.withLock { $0.releaseSocket() }
    if lacksDescriptors, !connections.evictLongestIdle() { refuseClient() }
    return false
  }

  private func closeSpare() {
    if let number = spare.take() { close(number) }
  }

  private func refuseClient() {
    closeSpare()
    let number = earshot_accept_client(listener.number)
    guard number >= 0 else { return }
    defer { close(number) }
    // Closing a socket with unread bytes resets it, and the refusal might be lost.
    var request = [UInt8](repeating: 0, count: 16 << 10)
    _ = recv(number, &request, request.count, 0)
    ClientSocket(number).sendLast(Response.outOfDescriptors.serialized())
  }
}
