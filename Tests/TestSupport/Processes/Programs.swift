import Foundation

/// Where the programs are that tests run.
package enum Programs {
  /// The product, which SwiftPM builds beside the test binary.
  package static let earshot =
    environment["EARSHOT_BINARY"]
    ?? URL(filePath: "/proc/self/exe").resolvingSymlinksInPath().deletingLastPathComponent()
    .appending(path: "earshot").path

  /// Where Scripts/build-releases puts the product of an earlier commit.
  package static func earshot(atCommit commit: String) -> String {
    "\(toolsFolder)/releases/\(commit)/earshot"
  }

  /// The Python that has the packages of Scripts/requirements.txt.
  package static let python = "\(toolsFolder)/python/bin/python"

  /// The root of the checkout.
  package static let checkout = URL(filePath: #filePath + "/../../../..").standardized.path

  /// What `Scripts/test threads` tells ThreadSanitizer. Nil in any other run.
  package static let sanitizerOptions = environment["TSAN_OPTIONS"]

  /// Whether they run as the real root, and not as that of a user namespace.
  package static let isRoot =
    geteuid() == 0
    && (try? String(contentsOfFile: "/proc/self/uid_map", encoding: .utf8))?.contains(
      "\(UInt32.max)") == true

  /// Debian keeps `ip`, `nft` and `nginx` off an ordinary user's path.
  static let searchPath = (environment["PATH"] ?? "/usr/bin:/bin") + ":/usr/sbin:/sbin"

  private static let environment = ProcessInfo.processInfo.environment
  private static let toolsFolder =
    environment["EARSHOT_TOOLS"]
    ?? (environment["XDG_CACHE_HOME"] ?? "\(environment["HOME"] ?? "")/.cache") + "/earshot"

  /// The path of a program, if it is installed.
  package static func find(_ name: String) -> String? {
    let candidates =
      name.contains("/") ? [name] : searchPath.split(separator: ":").map { "\($0)/\(name)" }
    return candidates.first { access($0, X_OK) == 0 }
  }
}
