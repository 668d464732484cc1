import EarshotClient
import EarshotIO
import Glibc

/// Something on this computer that is to be sent.
enum Parcel: Sendable {
  /// A file or folder, by its absolute path.
  case stored(path: String)
  /// What can be read only once, such as a pipe.
  case flow(Input, name: String)

  /// Why a gateway may not get at a path that this program can read.
  private static let beyondGateway = ["path_not_allowed", "path_not_found", "path_unreadable"]

  init(path given: String, in environment: Environment) throws {
    let path = try environment.absolutePath(given)
    guard access(path, R_OK) == 0 else {
      throw Failure("path_unreadable", "\(SystemError("send \(given.quoted)")).")
    }
    let kind = try FileStatus(path: path).kind
    // Such names lead somewhere else in the gateway's process, and /proc's files tell no size.
    let isOfThisProcess = ["/dev/fd/", "/dev/stdin", "/proc/"].contains(where: path.hasPrefix)
    if kind == .folder || kind == .file && !isOfThisProcess {
      self = .stored(path: path)
    } else {
      self = .flow(try Input(path: path), name: Self.lastName(of: path))
    }
  }

  var name: String {
    switch self {
    case .stored(let path): Self.lastName(of: path)
    case .flow(_, let name): name
    }
  }

  /// Has the gateway read it in place if it can, and uploads it otherwise.
  func handOver(
    to gateway: GatewayClient, for session: SessionID, recipients: [PeerID]?,
    progress: @escaping @Sendable (Int64) -> Void = { _ in }
  ) async throws -> [Transfer] {
    let transfers = gateway.transfers
    switch self {
    case .flow(let input, let name):
      let count = Locked<Int64>(0)
      let counted = input.map { piece in
        progress(
          count.withLock { count in
            count += Int64(piece.count)
            return count
          })
        return piece
      }
      return try await transfers.upload(counted, named: name, in: session, to: recipients)
    case .stored(let path):
      // Behind a URL, even a loopback one, may be a tunnel to a computer with other files.
      if gateway.isLocal {
        do {
          // Left half way, the call could make transfers whose IDs nobody learns to cancel them.
          return try await uncancelled {
            try await transfers.send(path: path, in: session, to: recipients)
          }
        } catch {
          guard let problem = error as? Problem, Self.beyondGateway.contains(problem.code) else {
            throw error
          }
        }
      }
      return try await transfers.upload(path: path, in: session, to: recipients, progress: progress)
    }
  }

  private static func lastName(of path: String) -> String {
    String(path.split(separator: "/").last ?? "/")
  }
}
