import Foundation

/// A value behind a lock that ThreadSanitizer understands, which Swift's own `Mutex` is not.
///
/// Safe to share because the value is reached only while the lock is held.
package final class Guarded<Value>: @unchecked Sendable {
  private let lock = NSLock()
  private var value: Value

  package init(_ value: Value) { self.value = value }

  package func withLock<Result>(_ body: (inout Value) throws -> Result) rethrows -> Result {
    try lock.withLock { try body(&value) }
  }
}
