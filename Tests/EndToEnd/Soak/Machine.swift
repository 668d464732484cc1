import Foundation
import TestSupport
import Testing

/// One gateway of the soak, with what is needed to break its disks and its clock.
struct Machine: Sendable {
  enum Part: String, CaseIterable {
    /// Hosts the class and the phones. She is never killed, since a new process has had no time to leak.
    case alice
    /// His power is cut, and his clock jumps.
    case bob
    /// Her downloads disk fails late. She keeps a folder on the NAS.
    case carol
    /// Only the relay reaches him.
    case dave
    /// She has no relay, and only Bob and Carol are in her range.
    case erin
    /// Its power is cut too.
    case nas
    /// She runs 0.2.0.
    case olga
  }

  /// ThreadSanitizer cannot start with its library.
  static let canFakeClocks = Programs.find("faketime") != nil && Programs.sanitizerOptions == nil

  let part: Part
  let gateway: TestGateway
  private(set) var lateFailures: DiskFaultInjector?
  /// Empty unless its power can be cut.
  private(set) var forgetfulDisks: [ForgetfulDisk] = []
  /// Held while the test reads or unmounts those.
  private let diskLock = AsyncSemaphore(places: 1)

  /// The data folder has room for `historyMegabytes` beside its spool.
  init(_ part: Part, relay: String, historyMegabytes: Int, build: Build) async throws {
    self.part = part
    var environment: [String: String?] =
      [.erin, .nas].contains(part) ? [:] : ["EARSHOT_RELAY": relay]
    if part == .carol {
      // Only a disk that has each file synced by itself can fail for one.
      let injector = try await DiskFaultInjector(
        unstarted: part.rawValue, lacking: ["fsync"], environment: environment)
      (lateFailures, gateway) = (injector, injector.gateway)
    } else {
      let host = try await TestHost.start()
      if part == .bob, Self.canFakeClocks {
        environment.merge(try await Self.fakeClock(on: host)) { $1 }
      }
      let options: [Part: [String]] = [.alice: ["--localsend"], .dave: ["--relay-only"]]
      gateway = try TestGateway(
        part.rawValue, on: host, options: options[part] ?? [], environment: environment)
    }
    for (path, megabytes) in [
      (gateway.dataFolder, 64 + historyMegabytes), (gateway.downloads, 128),
    ] {
      if [.bob, .nas].contains(part), ForgetfulDisk.isAvailable {
        forgetfulDisks.append(try await ForgetfulDisk(at: path, on: gateway.host))
      } else {
        try await gateway.host.mountDisk(megabytes: megabytes, at: path)
      }
    }
    try await build.start(gateway)
  }

  func setClock(offBy seconds: Int) async throws {
    try await gateway.host.shell("printf %+d \(seconds) > next; mv next clock")
  }

  func withDisks<Value>(_ work: () async throws -> Value) async throws -> Value {
    await diskLock.enter()
    do {
      let value = try await work()
      await diskLock.leave()
      return value
    } catch {
      await diskLock.leave()
      throw error
    }
  }

  private static func fakeClock(on host: TestHost) async throws -> [String: String?] {
    try await host.fakeClock([
      "FAKETIME_TIMESTAMP_FILE": host.folder.write("clock", "+0"),
      "FAKETIME_CACHE_DURATION": "1",
      "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1",
    ])
  }
}
