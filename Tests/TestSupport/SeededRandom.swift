import Foundation

/// Random numbers that are the same on every run (SplitMix64), so that a failure can be repeated.
package struct SeededRandom: RandomNumberGenerator, Sendable {
  private var state: UInt64

  package init(seed: UInt64) {
    state = seed
  }

  package mutating func next() -> UInt64 {
    state &+= 0x9E37_79B9_7F4A_7C15
    var mixed = (state ^ (state >> 30)) &* 0xBF58_476D_1CE4_E5B9
    mixed = (mixed ^ (mixed >> 27)) &* 0x94D0_49BB_1331_11EB
    return mixed ^ (mixed >> 31)
  }

  package mutating func data(count: Int) -> Data {
    var data = Data(count: (count + 7) / 8 * 8)
    data.withUnsafeMutableBytes { bytes in
      guard var word = bytes.bindMemory(to: UInt64.self).baseAddress else { return }
      // Unoptimised, a `for` loop over a range is many times slower.
      let end = word + bytes.count / 8
      while word != end {
        word.pointee = next()
        word += 1
      }
    }
    return data.prefix(count)
  }
}
