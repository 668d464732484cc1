import EarshotIO
import EarshotModels
import Glibc

/// The TCP and UDP port on which peers reach this gateway.
@Network
package final class PeerPort {
  package static let standard: UInt16 = 7471

  private struct Sockets {
    let tcp: AsyncDescriptor
    let udp: AsyncDescriptor

    init(on address: SocketAddress) throws(SystemError) {
      tcp = try .listening(on: address)
      udp = try .datagrams(on: tcp.localAddress ?? address)
    }
  }

  package private(set) var number: UInt16 = 0
  /// Why an address that came after the start could not be listened on.
  package private(set) var trouble: SystemError?

  private var sockets: [IPAddress: Sockets] = [:]
  private var tasks: [IPAddress: [Task<Void, Never>]] = [:]
  private var onConnection: ((AsyncDescriptor) -> Void)?
  private var onDatagram: (([UInt8]) -> Void)?

  /// `hosts` is nil for all addresses. With no `wanted` port it takes the standard one, or any.
  package init(wanted: UInt16?, hosts: [IPAddress]?) throws(Failure) {
    // A port that is free for one protocol and address may be taken for the next, so try a few.
    var tries = [wanted ?? Self.standard] + (wanted ?? 0 == 0 ? Array(repeating: 0, count: 8) : [])
    while true {
      do {
        try open(port: tries.removeFirst(), on: hosts ?? [.anyV4, .anyV6])
        return
      } catch {
        sockets = [:]
        guard error.code == EADDRINUSE, !tries.isEmpty else {
          throw Failure("port_unavailable", "\(error). Choose another peer port with --port.")
        }
      }
    }
  }

  /// Follows the addresses of the interfaces to which the port is confined.
  package func confine(to hosts: [IPAddress]) {
    for host in sockets.keys where !hosts.contains(host) { stopServing(host) }
    trouble = nil
    for host in hosts where sockets[host] == nil {
      do {
        sockets[host] = try Sockets(on: SocketAddress(host, port: number))
        serve(host)
      } catch {
        trouble = error
        Log.warning("\(error)")
      }
    }
  }

  func start(
    onConnection: @escaping (AsyncDescriptor) -> Void, onDatagram: @escaping ([UInt8]) -> Void
  ) {
    self.onConnection = onConnection
    self.onDatagram = onDatagram
    for host in sockets.keys { serve(host) }
  }

  func stop() { for host in sockets.keys { stopServing(host) } }

  /// `local` is this end's address on the link that the datagram belongs to.
  func send(_ datagram: [UInt8], to address: SocketAddress, from local: IPAddress) -> Bool {
    let socket = sockets[local] ?? sockets[address.host.isV6 ? .anyV6 : .anyV4]
    return socket?.udp.sendDatagram(datagram, to: address) ?? false
  }

  private func open(port: UInt16, on hosts: [IPAddress]) throws(SystemError) {
    number = port
    for host in hosts {
      do {
        sockets[host] = try Sockets(on: SocketAddress(host, port: number))
        number = sockets[host]?.tcp.localAddress?.port ?? number
      } catch {
        guard host.isV6, error.code == EAFNOSUPPORT || error.code == EADDRNOTAVAIL else {
          throw error
        }
      }
    }
    // With no address yet there is nothing to listen on, but the number must be settled.
    if number == 0 {
      number = try Sockets(on: SocketAddress(.anyV4, port: 0)).tcp.localAddress?.port ?? 0
    }
  }

  private func serve(_ host: IPAddress) {
    guard let sockets = sockets[host], let onConnection, let onDatagram else { return }
    tasks[host] = [
      keep { onConnection(try await sockets.tcp.accept()) },
      keep { onDatagram(try await sockets.udp.read(upTo: DatagramPath.sizeLimit)) },
    ]
  }

  private func stopServing(_ host: IPAddress) {
    for task in tasks.removeValue(forKey: host) ?? [] { task.cancel() }
    sockets[host] = nil
  }

  /// Repeats `step` until cancelled. Its errors, such as a lack of descriptors, pass with time.
  private func keep(_ step: @escaping @Network () async throws -> Void) -> Task<Void, Never> {
    Task {
      while !Task.isCancelled {
        do {
          for _ in 0..<32 { try await step() }
          await Network.yield()
        } catch {
          if await pause(for: .milliseconds(200)) { Log.debug("Peer port: \(error)") }
        }
      }
    }
  }
}
