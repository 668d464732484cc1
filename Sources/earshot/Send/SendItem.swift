import EarshotClient
import EarshotFiles
import EarshotModels
import EarshotSystem
import Glibc

/// Something on this computer that is to be sent.
enum SendItem: Sendable {
  /// A file or folder, by its absolute path.
  case onDisk(path: FilePath)
  /// What can be read only once, such as a pipe.
  case stream(Input, name: String)

  /// Only a FIFO that is sent alone waits for its writer without a limit.
  init(_ path: FilePath, isAlone: Bool = true) throws {
    guard access(path.cString, R_OK) == 0 else {
      throw Failure("path_unreadable", "\(SystemError("send \(path.quoted)")).")
    }
    let kind = try FileStatus(path: path).kind
    // These paths mean something else in the gateway's process, and files in /proc report no size.
    let isOfThisProcess = path.isOwnDescriptor || path.description.hasPrefix("/proc/")
    if kind == .folder || kind == .file && !isOfThisProcess {
      self = .onDisk(path: path)
    } else {
      self = .stream(try Input(path: path, waitsForWriter: isAlone), name: Self.lastName(of: path))
    }
  }

  var name: String {
    switch self {
    case .onDisk(let path): Self.lastName(of: path)
    case .stream(_, let name): name
    }
  }

  /// Nil for a stream.
  var path: FilePath? { if case .onDisk(let path) = self { path } else { nil } }

  /// Has the gateway read it in place if it can, and uploads it otherwise.
  func submit(
    to gateway: GatewayClient, for session: SessionID, recipients: [PeerID]?, pin: PIN? = nil,
    excluding exclusions: Exclusions = .none, joining batch: BatchID? = nil,
    updating isUpdate: Bool = false,
    progress: @escaping @Sendable (Int64) -> Void = { _ in }
  ) async throws -> [Transfer] {
    let transfers = gateway.transfers.with(pin: pin).excluding(exclusions.texts).joining(batch)
      .updating(isUpdate)
    switch self {
    case .stream(let input, let name):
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
    case .onDisk(let path):
      // Behind a URL, even a loopback one, may be a tunnel to a computer with other files.
      if gateway.isLocal {
        do {
          // Cancelled midway, it could start transfers that `SendJob` has no IDs to cancel by.
          return try await uncancelled {
            try await transfers.send(path, in: session, to: recipients)
          }
        } catch {
          guard error.isPathHiddenFromGateway else { throw error }
        }
      }
      return try await transfers.upload(
        path, in: session, to: recipients, progress: progress)
    }
  }

  private static func lastName(of path: FilePath) -> String {
    path.components.last.map { String(decoding: $0, as: UTF8.self) } ?? "/"
  }
}

extension Error {
  /// Whether the gateway has refused a path that it cannot read, although this program may.
  var isPathHiddenFromGateway: Bool {
    ["path_not_allowed", "path_not_found", "path_unreadable"].contains((self as? Problem)?.code)
  }
}

extension FilePath {
  /// Whether it names one of this process's descriptors, as the shell's `<(…)` does.
  var isOwnDescriptor: Bool {
    ["/dev/fd/", "/dev/stdin", "/proc/self/fd/"].contains(where: description.hasPrefix)
  }
}
