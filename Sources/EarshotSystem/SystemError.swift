import Glibc

/// A failed system call: what was being done, and the kernel's reason.
@usableFromInline
package struct SystemError: Error, Equatable, CustomStringConvertible {
  package let action: String
  package let code: Int32

  @usableFromInline package init(_ action: String, code: Int32 = errno) {
    self.action = action
    self.code = code
    // Noted here, since any call that opens something can fail this way, and most callers just
    // retry.
    if code == EMFILE || code == ENFILE { Shortage.descriptors.note() }
  }

  package var reason: String { String(cString: strerror(code)) }
  @usableFromInline package var description: String { "Cannot \(action): \(reason)" }
}

/// Runs a system call until no signal interrupts it, and throws if it returns -1.
///
/// Inlinable, or other modules would run it unspecialised, several times for each file.
@inlinable @discardableResult
package func systemCall<Result: SignedInteger>(
  _ action: @autoclosure () -> String, _ call: () -> Result
) throws(SystemError) -> Result {
  while true {
    let result = call()
    if result != -1 { return result }
    let code = errno
    if code != EINTR { throw SystemError(action(), code: code) }
  }
}
