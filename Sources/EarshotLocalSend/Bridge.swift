import EarshotDiscovery
import EarshotEngine
import EarshotHTTP
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// All that runs while LocalSend is switched on.
@Network
final class Bridge {
  let receiver: Receiver

  private let context: DriverContext
  private let me: OwnDevice
  private let devices: DeviceRegistry
  private let senders: Senders
  private let interfaces: InterfaceWatcher
  private let finder: DeviceFinder
  private let handler: Handler
  private var server: HTTPServer?
  private var listenFailure: Failure?

  init(
    _ context: DriverContext, options: LocalSendOptions, me: OwnDevice, devices: DeviceRegistry,
    senders: Senders, pairs: DevicePairs, inbox: DeviceInbox
  ) throws(Failure) {
    (self.context, self.me, self.devices, self.senders) = (context, me, devices, senders)
    interfaces = InterfaceWatcher(names: options.interfaces, runtime: context.runtime)
    finder = DeviceFinder(
      devices: devices, me: me, interfaces: interfaces, runtime: context.runtime,
      isAwaited: senders.awaits)
    receiver = Receiver(context, me: me, devices: devices, pairs: pairs, inbox: inbox)
    handler =
      Routes(me: me, devices: devices, finder: finder, receiver: receiver, senders: senders).handler
    try listen()
    finder.start()
    interfaces.start { [weak self] in self?.interfacesChanged() }
    senders.start(as: me, finder: finder)
  }

  func settingsChanged() { finder.announce() }

  /// Tells the devices that are in the middle of something, so that none is left busy.
  func stop() async {
    interfaces.stop()
    finder.stop()
    let farewell = context.runtime.spawn { await self.receiver.stop() }
    await senders.stop()
    await farewell.value
    await server.take()?.stop()
    for id in devices.devices.keys { devices.lose(id) }
    context.settings.show(localSendPort: nil)
  }

  var check: Diagnostics.Check {
    guard let port = server?.addresses[0].port, finder.error == nil, listenFailure == nil,
      !interfaces.listeningHosts.isEmpty
    else {
      let portAdvice = finder.error.map { "\($0). Stop the program that has the port." }
      return .init(
        topic: .ports, status: .error, code: "localsend_unavailable",
        summary: "LocalSend devices cannot find this gateway.",
        advice: listenFailure?.detail ?? portAdvice
          ?? "No interface that --interface names has an address.")
    }
    let firewall = "A firewall must let in TCP port \(port) and UDP port \(Wire.port)."
    guard port == Wire.port else {
      return .init(
        topic: .ports, status: .warning, code: "localsend_port_moved",
        summary: "Another program has TCP port \(Wire.port), so LocalSend uses \(port).",
        advice: "Devices then find this gateway by multicast alone. " + firewall)
    }
    return .init(
      topic: .ports, status: .ok, code: "localsend_open", summary: "LocalSend is on. " + firewall)
  }

  private func listen() throws(Failure) {
    let hosts = interfaces.listeningHosts
    if let server { return try server.move(to: hosts) }
    guard !hosts.isEmpty else { return }
    let running = try HTTPServer.onFirstFree(of: [Wire.port, 0]) { port throws(Failure) in
      try HTTPServer(
        addresses: hosts.map { SocketAddress($0, port: port) },
        options: .init(
          memoryPerConnection: 256 << 10, connectionLimit: 128, requestsPerAddress: 32),
        tls: me.tls,
        portOption: "--interface", runtime: context.runtime, handler: handler)
    }
    server = running
    context.settings.show(localSendPort: running.addresses[0].port)
  }

  private func interfacesChanged() {
    listenFailure = nil
    do throws(Failure) { try listen() } catch { listenFailure = error }
    finder.announce()
  }
}
