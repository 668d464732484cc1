import EarshotIO
import EarshotModels

/// A DNS record of one of the kinds that DNS-SD uses.
struct Record: Hashable {
  enum Content: Hashable {
    case pointer(to: String)
    case service(host: String, port: UInt16)
    case text([[UInt8]])
    case address(IPAddress)
  }

  /// Short, so that a gateway that vanishes without a goodbye does not linger.
  static let lifetimeSeconds: UInt32 = 30

  var name: String
  var content: Content
  /// The index of the only interface that it is published on. Nil for all.
  var interface: UInt32?
  /// Whether it replaces other records of its name and kind in caches.
  var isUnique = false
}

/// The DNS names of one service type.
struct ServiceNames {
  static let allTypes = "_services._dns-sd._udp.local"

  let type: String

  init(_ service: ServiceType) { type = "_\(service)._tcp.local" }

  func instance(_ id: PeerID) -> String { "\(id).\(type)" }
  func host(_ id: PeerID) -> String { "\(id).local" }

  func id(ofInstance name: String) -> PeerID? {
    let name = name.lowercased()
    return PeerID(rawValue: String(name.prefix { $0 != "." }))
      .flatMap { instance($0) == name ? $0 : nil }
  }
}
