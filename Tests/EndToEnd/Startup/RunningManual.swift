import Foundation
import TestSupport

/// The text of docs/running.md, which these tests hold to what the program does.
func runningManual() throws -> String {
  try String(contentsOfFile: Programs.checkout + "/docs/running.md", encoding: .utf8)
}
