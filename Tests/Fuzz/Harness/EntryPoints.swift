import Foundation

// What libFuzzer calls, all on one thread. `Scripts/fuzz` links this module to it.

private nonisolated(unsafe) var probes: [Probe] = []

/// `EARSHOT_FUZZ_TARGET` names the target, and its seeds are written into `EARSHOT_FUZZ_CORPUS`.
@_cdecl("LLVMFuzzerInitialize")
public func startFuzzing(_: UnsafeRawPointer?, _: UnsafeRawPointer?) -> CInt {
  let environment = ProcessInfo.processInfo.environment
  guard let target = environment["EARSHOT_FUZZ_TARGET"].flatMap(FuzzTarget.init),
    let corpus = environment["EARSHOT_FUZZ_CORPUS"]
  else { fatalError("Start the fuzzer with Scripts/fuzz.") }
  let ready = DispatchSemaphore(value: 0)
  Task {
    do {
      probes = try await target.makeProbes()
      for (number, seed) in probes.seeds.enumerated() {
        try Data(seed).write(to: URL(filePath: "\(corpus)/seed-\(number)"))
      }
    } catch {
      fatalError("The target \(target) cannot start: \(error)")
    }
    ready.signal()
  }
  ready.wait()
  return 0
}

@_cdecl("LLVMFuzzerTestOneInput")
public func fuzz(_ start: UnsafePointer<UInt8>?, _ count: Int) -> CInt {
  do {
    _ = try probes.run(Array(UnsafeBufferPointer(start: start, count: count)))
  } catch {
    fatalError("\(error)")
  }
  return 0
}
