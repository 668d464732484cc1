import Foundation
import TestSupport
import Testing

/// python-zeroconf, an implementation of DNS-SD that shares no code with Avahi.
enum ZeroconfPeer {
  /// Browses until it finds a gateway, and returns what its records say.
  static func browse(on host: TestHost) async throws -> DynamicJSON {
    try await host.run(
      python(
        """
        found = queue.Queue()
        ServiceBrowser(zc, TYPE, handlers=[lambda name, **_: found.put(name)])
        info = zc.get_service_info(TYPE, found.get(), timeout=30_000)
        print(json.dumps({
            "instance": info.name, "host": info.server, "port": info.port,
            "addresses": info.parsed_addresses(), "text": info.decoded_properties,
        }))
        """)
    ).json
  }

  /// Advertises a gateway on `host`, under a host name that is not the ID.
  static func advertise(id: String, name: String, port: Int, on host: TestHost) async throws {
    try await host.launch(
      python(
        """
        zc.register_service(ServiceInfo(
            TYPE, "\(id)." + TYPE, port=\(port), server="elsewhere.local.",
            parsed_addresses=["\(host.address)"],
            properties={"v": "1", "id": "\(id)", "name": "\(name)", "i.made-by": "zeroconf"},
        ), cooperating_responders=True)
        signal.pause()
        """))
  }

  /// Prints “goodbye” when `gateway` withdraws its records, and not when they merely expire.
  static func watchForGoodbye(of gateway: TestGateway) async throws -> TestProcess {
    let watcher = try await TestHost.start().launch(
      python(
        """
        class Watcher(RecordUpdateListener):
            def async_update_records(self, zc, now, records):
                for update in records:
                    if update.new.ttl == 0:
                        print("goodbye", flush=True)
        zc.add_listener(Watcher(), None)
        assert zc.get_service_info(TYPE, "\(gateway.id)." + TYPE, timeout=30_000)
        print("listening", flush=True)
        signal.pause()
        """))
    try await watcher.waitForOutput("listening")
    return watcher
  }

  private static func python(_ script: String) -> [String] {
    let start = """
      import json, queue, signal
      from zeroconf import RecordUpdateListener, ServiceBrowser, ServiceInfo, Zeroconf
      TYPE = "_earshot._tcp.local."
      zc = Zeroconf()
      """
    return [Programs.python, "-c", "\(start)\n\(script)"]
  }
}
