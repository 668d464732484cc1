internal import CMicroHTTPD
import EarshotIO
import EarshotModels
import Glibc

/// Accepts the clients of one listening socket, and hands them to the library.
///
/// The library can accept by itself, but when descriptors run out it either spins, or stops
/// listening until one of its own connections closes, which an event feed never does.
@Network
final class Doorway {
  private let listener: AsyncDescriptor
  private let daemon: Daemon
  private let connections: Connections
  /// A descriptor to give up when there is no other, so that a client can still be refused.
  private var spare: Int32?

  nonisolated init(_ listener: AsyncDescriptor, daemon: Daemon, connections: Connections) {
    self.listener = listener
    self.daemon = daemon
    self.connections = connections
  }

  /// Runs until it is cancelled, and then stops listening.
  func run() async {
    defer {
      listener.close()
      closeSpare()
    }
    do {
      while !Task.isCancelled {
        if spare == nil, case let number = open("/", O_RDONLY | O_CLOEXEC), number >= 0 {
          spare = number
        }
        if !hasCaller {
          try await listener.wait(until: .readable)
        } else {
          // Even a pause of no length lets the thread's other work have a turn during a flood.
          await pause(for: admitCaller() ? .zero : .milliseconds(5))
        }
      }
    } catch {
      if !Task.isCancelled { Log.error("HTTP clients are no longer accepted: \(error)") }
    }
  }

  /// Asked first, since `accept` reports a lack of descriptors even when nobody is calling.
  private var hasCaller: Bool {
    var watch = pollfd(fd: listener.number, events: Int16(POLLIN), revents: 0)
    return poll(&watch, 1, 0) != 0
  }

  /// False if the caller has to wait a moment.
  private func admitCaller() -> Bool {
    guard connections.occupancy.withLock({ $0.reserveSocket() }) else { return false }
    let socket = earshot_accept_client(listener.number)
    let lacksDescriptors = socket < 0 && [EMFILE, ENFILE].contains(errno)
    if socket >= 0, daemon.adopt(socket) { return true }
    connections.occupancy.withLock { $0.releaseSocket() }
    if lacksDescriptors, !connections.dropLongestIdle() { refuseCaller() }
    return false
  }

  private func closeSpare() {
    if let number = spare.take() { close(number) }
  }

  private func refuseCaller() {
    closeSpare()
    let number = earshot_accept_client(listener.number)
    guard number >= 0 else { return }
    defer { close(number) }
    // Closing a socket with unread bytes resets it, and the refusal might be lost.
    var request = [UInt8](repeating: 0, count: 16 << 10)
    _ = recv(number, &request, request.count, 0)
    ClientSocket(number).sendLast(
      Response.overloaded("The server has run out of open files.").asLastBytes())
  }
}

extension Response {
  package static func overloaded(_ cause: String) -> Response {
    var response = Response(
      Problem(
        status: 503, code: "overloaded", title: "Service Unavailable",
        detail: "\(cause) Try again in a moment. If it lasts, look for a client that leaves "
          + "requests open, or raise the server's limit on open files."))
    response.headers["Retry-After"] = "1"
    response.headers["Connection"] = "close"
    return response
  }
}
