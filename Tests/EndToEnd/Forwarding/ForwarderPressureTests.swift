import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct ForwarderPressureTests {
  @Test func tunnelsPastTheLimitAreRefusedWhileAllChatOn() async throws {
    let line = try await MeshLayout.line(of: 3)
    let (near, forwarder, far) = (line[0], line[1], line[2])
    // An eighth of its open files are for tunnels, and half of those for one neighbour.
    try await forwarder.stop()
    let script = try forwarder.folder.write(
      "limited", "#!/bin/sh\nexec prlimit --nofile=256 '\(Programs.earshot)' \"$@\"\n")
    chmod(script, 0o755)
    forwarder.install(script)
    try await forwarder.start()
    try await line.waitForPath(0, via: [1], 2)
    let memory = try forwarder.peakMemory()

    var writers: [TestExchange] = []
    for number in 0..<24 {
      writers.append(
        try await near.open("PUT", "/sessions/\(line.group)/streams/s\(number)?to=\(far.id)"))
    }
    try await forwarder.wait(for: "/diagnostics") {
      $0.checks.array.contains { $0.code == "forwarding_full" }
    }
    let failed = try await eventually("a stream is refused") {
      try await near.list("/streams").first { $0.state == "failed" }
    }
    #expect("\(failed.error.detail)".contains("as many tunnels as it may"), "\(failed)")
    try await near.chat(with: far, in: line.group)
    try await near.chat(with: forwarder, in: line.group)
    try expectMemory(forwarder.peakMemory(), under: memory + (16 << 20))
    withExtendedLifetime(writers) {}
  }
}
