import EarshotSystem
import Glibc

/// The folders at which disks are mounted, as this process sees them. With each comes the folder of
/// its disk that shows there, which is `/` unless it is a bind mount.
package func mountPoints() throws(SystemError) -> [String: String] {
  guard let table = fopen("/proc/self/mountinfo", "re") else {
    throw SystemError("list the mounted disks")
  }
  var (line, capacity): (UnsafeMutablePointer<CChar>?, Int) = (nil, 0)
  defer {
    fclose(table)
    free(line)
  }
  var roots: [String: String] = [:]
  while getline(&line, &capacity, table) > 0, let line {
    let fields = String(cString: line).utf8.split(separator: UInt8(ascii: " "))
    if fields.count > 4 { roots[unescaped(fields[4])] = unescaped(fields[3]) }
  }
  return roots
}

/// The kernel writes a blank or a backslash as a backslash and three octal digits.
private func unescaped(_ field: Substring.UTF8View) -> String {
  let parts = field.split(separator: UInt8(ascii: "\\"), omittingEmptySubsequences: false)
  let bytes = parts.dropFirst().reduce(Array(parts[0])) { bytes, part in
    bytes + [UInt8(String(decoding: part.prefix(3), as: UTF8.self), radix: 8) ?? 0]
      + part.dropFirst(3)
  }
  return String(decoding: bytes, as: UTF8.self)
}
