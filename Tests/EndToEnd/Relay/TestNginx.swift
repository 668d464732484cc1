import Foundation
import TestSupport
import Testing

/// A real nginx on a host of its own, with the configuration that docs/relay.md gives.
///
/// Only the addresses and the paths of the certificate are put in.
struct TestNginx {
  let host: TestHost

  var link: String { "https://\(host.address)/earshot/#\(TestRelay.secret)" }
  /// What a gateway needs in its environment to trust the private CA.
  var trust: [String: String] { ["SSL_CERT_FILE": host.folder["ca.pem"]] }

  /// `settings` go around the documented part, in the `http` block.
  static func start(before relays: [TestRelay], settings: String = "") async throws -> TestNginx {
    let host = try await TestHost.start()
    let newKey = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    try await host.shell(
      """
      openssl req -x509 \(newKey) -subj /CN=test-ca -keyout ca.key -out ca.pem
      openssl req -x509 \(newKey) -subj /CN=relay -keyout key.pem -out fullchain.pem \
        -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:\(host.address) \
        -addext basicConstraints=CA:FALSE
      """)
    let temporaries = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    try host.folder.write(
      "nginx.conf",
      """
      daemon off; master_process off; user root; pid nginx.pid;
      events {}
      http {
        access_log off; \(temporaries.map { "\($0)_temp_path temp;" }.joined()) \(settings)
        \(try documented(for: relays).replacing("/etc/ssl/earshot", with: host.folder.path))
      }
      """)
    try await host.launch(["nginx", "-e", "stderr", "-p", host.folder.path, "-c", "nginx.conf"])
    try await eventually("nginx listens") {
      try await TestSocket(from: host, to: "127.0.0.1", port: 443)
    }
    return TestNginx(host: host)
  }

  private static func documented(for relays: [TestRelay]) throws -> String {
    let page = try String(contentsOfFile: Programs.checkout + "/docs/relay.md", encoding: .utf8)
    let block = try #require(page.firstMatch(of: /(?s)```nginx\n(.*?)```/)).1
    var addresses = relays.map(\.address)[...]
    let configuration = block.replacing(/server 10\.0\.0\.\d+:7480(.*)/) { line in
      addresses.popFirst().map { "server \($0)\(line.1)" } ?? ""
    }
    try #require(addresses.isEmpty)
    return String(configuration)
  }
}
