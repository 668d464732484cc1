internal import CAvahi
import EarshotSystem
import FoundationEssentials
import Glibc

/// Puts the real networks before the bridges and tunnels of containers and virtual machines, for
/// whatever has room for only some interfaces.
enum InterfaceRanking {
  /// On how many interfaces Linux lets one socket join an IPv4 multicast group.
  static var multicastLimit: Int {
    lines(of: "/proc/sys/net/ipv4/igmp_max_memberships").first.flatMap { Int($0) } ?? 20
  }

  /// Loopback, those with a default route, hardware, and then the rest. Ties keep the kernel's order.
  static func sorted(_ interfaces: some Sequence<NetworkInterface>) -> [NetworkInterface] {
    let routed = lines(of: "/proc/net/route").map { $0.split(separator: "\t") }
      .filter { $0.dropFirst().first == "00000000" }.map { String($0[0]) }
    let probe = socket(AF_INET, Int32(SOCK_DGRAM.rawValue | SOCK_CLOEXEC.rawValue), 0)
    defer { close(probe) }
    func rank(_ interface: NetworkInterface) -> Int {
      if interface.isLoopback { return 0 }
      if routed.contains(interface.name) { return 1 }
      var driver = [CChar](repeating: 0, count: 33)
      earshot_interface_driver(probe, interface.name, &driver)
      switch String(nulTerminated: driver) {
      // Inside a container, this is the way out.
      case "veth": return 3
      case "bridge", "tun", "dummy", "vxlan", "wireguard", "openvswitch": return 4
      default: return 2
      }
    }
    return interfaces.map { (rank: rank($0), interface: $0) }
      .sorted { ($0.rank, $0.interface.index) < ($1.rank, $1.interface.index) }.map(\.interface)
  }

  /// Those of `ranked` on which discovery cannot listen, with `limit` places for IPv4.
  static func beyond(_ limit: Int, of ranked: [NetworkInterface]) -> [NetworkInterface] {
    Array(ranked.filter { $0.multicast && $0.addresses.contains { !$0.isV6 } }.dropFirst(limit))
  }

  private static func lines(of path: String) -> [Substring] {
    ((try? String(contentsOfFile: path, encoding: .utf8)) ?? "").split(separator: "\n")
  }
}
