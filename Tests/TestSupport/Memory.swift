import Testing

/// Checks a figure of memory, except under ThreadSanitizer, whose own records dwarf any.
package func expectMemory(
  _ bytes: Int, under limit: Int, at caller: SourceLocation = #_sourceLocation
) {
  guard Programs.sanitizerOptions == nil else { return }
  #expect(bytes < limit, sourceLocation: caller)
}
