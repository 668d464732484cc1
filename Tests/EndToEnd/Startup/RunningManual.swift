import Foundation

/// The text of docs/running.md, which these tests hold to what the program does.
func runningManual() throws -> String {
  let checkout = (0..<4).reduce(URL(filePath: #filePath)) { url, _ in
    url.deletingLastPathComponent()
  }
  return try String(contentsOf: checkout.appending(path: "docs/running.md"), encoding: .utf8)
}
