import Glibc

/// A failed system call: what was being done, and the kernel's reason.
package struct SystemError: Error, Equatable, CustomStringConvertible {
  package let action: String
  package let code: Int32

  package init(_ action: String, code: Int32 = errno) {
    self.action = action
    self.code = code
  }

  package var reason: String { String(cString: strerror(code)) }
  package var description: String { "Cannot \(action): \(reason)" }
}

/// Runs a system call until no signal interrupts it, and throws if it returns -1.
@discardableResult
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
