import EarshotDomain
import EarshotModels
import EarshotRuntime
import EarshotSystem
import Glibc

/// The TCP and UDP port on which peers reach this gateway.
@Network
final class PeerPort {
  /// Nothing is known of the sender yet.
  enum Event {
    case connection(AsyncDescriptor)
    case datagram([UInt8])
  }

  private struct Sockets {
    let tcp: AsyncDescriptor
    let udp: AsyncDescriptor

    init(on address: SocketAddress) throws(SystemError) {
      tcp = try .listening(on: address)
      udp = try .datagrams(on: tcp.localAddress ?? address)
    }
  }

  private(set) var number: UInt16 = 0
  /// The largest TCP segment of connections that are accepted from now on.
  var segmentLimit: Int? {
    didSet { for pair in sockets.values { pair.tcp.limitSegments(to: segmentLimit) } }
  }

  private let runtime: Runtime
  private let report: @Network (Event) -> Void
  private var sockets: [IPAddress: Sockets] = [:]
  private var tasks: [IPAddress: [Task<Void, Never>]] = [:]
  /// Why an address that came after the start could not be listened on.
  private var listenError: SystemError?

  /// With no `wanted` port it takes the standard one, or any.
  init(
    wanted: UInt16?, hosts: [IPAddress], runtime: Runtime,
    report: @escaping @Network (Event) -> Void
  ) throws(Failure) {
    self.runtime = runtime
    self.report = report
    // A port that is free for one protocol and address may be taken for the next, so try a few.
    var tries =
      [wanted ?? standardPeerPort] + (wanted ?? 0 == 0 ? Array(repeating: 0, count: 8) : [])
    while true {
      do {
        try open(port: tries.removeFirst(), on: hosts)
        return
      } catch {
        sockets = [:]
        guard error.code == EADDRINUSE, !tries.isEmpty else {
          throw Failure("port_unavailable", "\(error). Choose another peer port with --port.")
        }
      }
    }
  }

  var check: Diagnostics.Check {
    guard let listenError else {
      return .init(
        topic: .ports, status: .ok, code: "port_open",
        summary: "Peers reach this gateway on TCP and UDP port \(number).")
    }
    return .init(
      topic: .ports, status: .error, code: "port_unavailable", summary: "\(listenError).",
      advice: "Stop the program that has the port, or choose another with --port.")
  }

  /// Listens on `hosts` from now on, and on no other address.
  func confine(to hosts: [IPAddress]) {
    for host in sockets.keys where !hosts.contains(host) { stopServing(host) }
    listenError = nil
    for host in hosts where sockets[host] == nil {
      do {
        sockets[host] = try Sockets(on: SocketAddress(host, port: number))
        sockets[host]?.tcp.limitSegments(to: segmentLimit)
        serve(host)
      } catch {
        listenError = error
        Log.warning("\(error)")
      }
    }
  }

  func start() { for host in sockets.keys { serve(host) } }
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
    guard let sockets = sockets[host] else { return }
    tasks[host] = [
      loop { [report] in report(.connection(try await sockets.tcp.accept())) },
      loop { [report] in
        report(.datagram(try await sockets.udp.read(upTo: DatagramChannel.sizeLimit)))
      },
    ]
  }

  private func stopServing(_ host: IPAddress) {
    for task in tasks.removeValue(forKey: host) ?? [] { task.cancel() }
    sockets[host] = nil
  }

  /// Repeats `step` until cancelled. After an error, such as a lack of descriptors, it pauses.
  private func loop(_ step: @escaping @Network () async throws -> Void) -> Task<Void, Never> {
    runtime.spawn { [runtime] in
      while !Task.isCancelled {
        do {
          for _ in 0..<32 { try await step() }
          await Network.yield()
        } catch {
          if await runtime.sleep(for: .milliseconds(200)) {
            Log.debug("Peer port: \(error)")
          }
        }
      }
    }
  }
}
