extension Array {
  /// The first elements whose sizes add up to `limit` at most. Empty if the first alone is larger.
  func prefix(totalling limit: Int, _ size: (Element) -> Int) -> ArraySlice<Element> {
    var total = 0
    return prefix {
      total += size($0)
      return total <= limit
    }
  }

  /// The last element of that prefix, or the first if it alone is larger. Nil if there is none.
  func lastOfSlice(totalling limit: Int, _ size: (Element) -> Int) -> Element? {
    prefix(totalling: limit, size).last ?? first
  }
}
