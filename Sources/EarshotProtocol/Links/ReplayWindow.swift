/// Lets each datagram counter through once, and allows for some reordering (as in RFC 4303, 3.4.3).
package struct ReplayWindow: Sendable {
  private var highest: UInt64 = 0
  /// Bit `n` is set if `highest - n` has been seen.
  private var seen: UInt128 = 0

  package init() {}

  /// Ask only for a datagram that is authentic, since the answer moves the window.
  package mutating func admit(_ counter: UInt64) -> Bool {
    if counter > highest {
      seen <<= counter - highest
      highest = counter
    }
    let bit = UInt128(1) << (highest - counter)
    guard bit != 0, seen & bit == 0 else { return false }
    seen |= bit
    return true
  }
}
