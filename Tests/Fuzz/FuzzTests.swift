import EarshotModels
import TestSupport
import Testing

/// Keeps the targets in working order between runs of `Scripts/fuzz`.
@Suite(.serialized) struct FuzzTests {
  @Test(arguments: FuzzTarget.allCases)
  func everySeedIsTakenAndNoMutationOfOneBreaksARule(target: FuzzTarget) async throws {
    let probes = try await target.makeProbes()
    var random = SeededRandom(seed: 1)
    var refused = 0
    for seed in probes.seeds {
      #expect(try probes.run(seed), "The seed \(seed.hex) is refused.")
      for _ in 0..<40 {
        let input = seed.prefix(1) + mutated(Array(seed.dropFirst()), using: &random)
        #expect(throws: Never.self, "With the input \(input.hex)") {
          if try !probes.run(Array(input)) { refused += 1 }
        }
      }
    }
    #expect(refused > 0)
  }

  private func mutated(_ bytes: [UInt8], using random: inout SeededRandom) -> [UInt8] {
    var bytes = bytes
    for _ in 0..<Int.random(in: 1...3, using: &random) {
      let start = Int.random(in: 0...bytes.count, using: &random)
      let old = bytes[start...].prefix(Int.random(in: 1...4, using: &random))
      let choices = [
        [], Array(old + old), old.map { _ in 0xFF }, old.map { _ in 0 }, old.map { $0 &+ 1 },
        Array(random.data(count: old.count)),
      ]
      bytes.replaceSubrange(old.indices, with: choices.randomElement(using: &random) ?? [])
    }
    return bytes
  }
}
