import EarshotModels
import EarshotRuntime
import EarshotSystem
import Glibc

/// What the gateway and the relay have in common as long-running processes.
enum ServerProcess {
  static let logLevel = Option(
    name: "log-level", value: .choice(of: Log.Level.self),
    summary: "The least serious lines to write to standard error", byDefault: "warning")

  /// A server that has started.
  struct Running {
    let banner: String
    let stop: @Network () async -> Void
  }

  /// Starts a server, and ends the process if that fails or once a signal has stopped it.
  ///
  /// All of that is on the network thread. Swift's pool gives up its idle threads, and whoever hands
  /// it work while the system has none to spare waits for ever.
  static func run(_ arguments: Arguments, start: @escaping @Network () async throws -> Running)
    async throws
  {
    let shutdownSignal = try prepare(arguments)
    await Runtime.shared.spawn {
      do {
        let server = try await start()
        // Printing can block.
        Worker(named: "banner").post { [banner = server.banner] in Console.output.print(banner) }
        await shutdownSignal.wait()
        await server.stop()
        exit(EXIT_SUCCESS)
      } catch {
        exit(Earshot.program.report(error).rawValue)
      }
    }.value
  }

  /// Sets up logging, signals, limits and the allocator for a process that serves.
  static func prepare(_ arguments: Arguments) throws(UsageError) -> ShutdownSignal {
    Log.level = try arguments.choice(of: logLevel) ?? .warning
    // A write to a closed pipe or past the file size limit must fail, and not end the process.
    for number in [SIGPIPE, SIGXFSZ] { signal(number, SIG_IGN) }
    Log.writeInBackground()
    raiseOpenFileLimit()
    Allocator.keepFreedBuffers()
    return ShutdownSignal()
  }

  /// Reads `ADDR:PORT`, `ADDR` or `PORT`. No address, like `localhost`, means both loopbacks.
  static func listeningAddresses(_ text: String, defaultPort: UInt16) throws -> [SocketAddress] {
    let isBarePort = !text.isEmpty && text.allSatisfy(\.isNumber)
    let spelledOut = isBarePort ? "localhost:\(text)" : text
    if let given = HostAndPort(typed: spelledOut, defaultPort: defaultPort) {
      let literals = given.host.lowercased() == "localhost" ? ["127.0.0.1", "::1"] : [given.host]
      let hosts = literals.compactMap { IPAddress($0) }
      if !hosts.isEmpty { return hosts.map { SocketAddress($0, port: given.port) } }
    }
    throw UsageError(
      "Give an IP address and a port, such as 127.0.0.1:\(defaultPort), or 0.0.0.0:\(defaultPort) "
        + "for every network, not \(text.quoted).")
  }

  /// The URL at which a program on this computer reaches a server that listens on `address`.
  static func localURL(of address: SocketAddress) -> String {
    guard address.host.isUnspecified else { return "http://\(address)".replacing("%", with: "%25") }
    return "http://\(address.host.isV6 ? "[::1]" : "127.0.0.1"):\(address.port)"
  }

  /// The usual soft limit of 1,024 is there for `select`, which nothing here uses.
  private static func raiseOpenFileLimit() {
    let openFiles = __rlimit_resource_t(RLIMIT_NOFILE.rawValue)
    var limit = rlimit()
    guard getrlimit(openFiles, &limit) == 0 else { return }
    limit.rlim_cur = max(limit.rlim_cur, min(limit.rlim_max, 1 << 20))
    if setrlimit(openFiles, &limit) != 0 {
      Log.warning("\(SystemError("raise the limit on open files"))")
    }
  }
}
