internal import CAvahi
import EarshotRuntime
import EarshotSystem
import Glibc

/// Keeps a list of the usable interfaces current, from netlink notifications.
@Network
package final class InterfaceWatcher {
  package private(set) var interfaces: [NetworkInterface] = []

  private let names: [String]
  private let runtime: Runtime
  private var task: Task<Void, Never>?

  /// Watches the interfaces called `names`, or all if there are none.
  package init(names: [String], runtime: Runtime) {
    self.runtime = runtime
    self.names = names
    do { interfaces = try list() } catch { Log.warning("\(error)") }
  }

  deinit { task?.cancel() }

  package var addresses: [IPAddress] { interfaces.flatMap(\.addresses) }

  /// What to listen on, so as to be reached through the watched interfaces alone.
  package var listeningHosts: [IPAddress] { names.isEmpty ? [.anyV4, .anyV6] : addresses }

  /// Calls `changed` each time that `interfaces` has changed.
  package func start(changed: @escaping @Network () -> Void) {
    task?.cancel()
    task = runtime.spawn { [weak self, runtime] in
      repeat {
        do {
          let netlink = try Self.subscribe()
          // Listing after subscribing leaves no gap for a change to fall into.
          while !Task.isCancelled {
            if try self?.refresh() == true { changed() }
            try await Self.awaitChange(on: netlink, runtime)
          }
        } catch {
          if !Task.isCancelled { Log.warning("\(error). Trying again in 5 s.") }
        }
      } while await runtime.sleep(for: .seconds(5))
    }
  }

  package func stop() { task.take()?.cancel() }

  private func list() throws(SystemError) -> [NetworkInterface] {
    try NetworkInterface.all().filter { names.isEmpty || names.contains($0.name) }
  }

  /// Tells whether anything changed.
  private func refresh() throws(SystemError) -> Bool {
    let current = try list()
    defer { interfaces = current }
    return current != interfaces
  }

  private static func subscribe() throws(SystemError) -> AsyncDescriptor {
    let action = "watch the network interfaces"
    let netlink = AsyncDescriptor(
      owning: try systemCall(action) {
        socket(AF_NETLINK, Int32(SOCK_RAW.rawValue | SOCK_CLOEXEC.rawValue), NETLINK_ROUTE)
      })
    var address = sockaddr_nl()
    address.nl_family = sa_family_t(AF_NETLINK)
    address.nl_groups = UInt32(RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR)
    try systemCall(action) {
      withUnsafeBytes(of: address) {
        bind(
          netlink.number, $0.baseAddress?.assumingMemoryBound(to: sockaddr.self),
          socklen_t($0.count))
      }
    }
    return netlink
  }

  /// A notification only triggers a new listing, so its content and any overflow are ignored.
  private static func awaitChange(on netlink: AsyncDescriptor, _ runtime: Runtime) async throws {
    try await netlink.wait(until: .readable)
    // One change comes as a burst of notifications.
    await runtime.sleep(for: .milliseconds(20))
    var byte: UInt8 = 0
    for _ in 0..<1000 where recv(netlink.number, &byte, 1, 0) < 0 && errno != ENOBUFS { return }
  }
}
