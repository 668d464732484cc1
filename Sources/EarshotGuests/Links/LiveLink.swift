import EarshotFiles
import EarshotModels
import EarshotRuntime

/// What a link sends to each guest who is let in, and how.
package struct SharedPaths: Sendable {
  package typealias Send = @Network (FilePath, _ pair: SessionID) async throws(Failure) -> Void

  let paths: [FilePath]
  let send: Send

  package init(_ paths: [FilePath], send: @escaping Send) {
    self.paths = paths
    self.send = send
  }
}

/// A guest link that is live.
struct LiveLink: Sendable {
  let shown: GuestLink
  let secret: Secret.Digest
  let shared: SharedPaths
  let expiry: OneShotTimer
}

/// The live links, oldest first.
@Network
final class LiveLinks {
  var all: [LiveLink] = []
}
