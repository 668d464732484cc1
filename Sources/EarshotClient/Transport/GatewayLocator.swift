import EarshotSystem
import FoundationEssentials
import Glibc

/// How a client finds its gateway.
enum GatewayLocator: Sendable {
  case dataFolder(String, token: String?)
  case fixed(GatewayAddress)

  var dataFolder: String? {
    guard case .dataFolder(let folder, _) = self else { return nil }
    return folder
  }

  /// The token that the caller gave, as opposed to the one in the data folder.
  var givenToken: String? {
    switch self {
    case .dataFolder(_, let token): token
    case .fixed(let address): address.token
    }
  }

  func address() throws(Failure) -> GatewayAddress {
    switch self {
    case .fixed(let address):
      return address
    case .dataFolder(let folder, let token):
      guard let url = try Self.text(of: "\(folder)/url"), Self.isLocked(folder) else {
        throw .noGateway("No gateway is running with the data folder \(folder).")
      }
      return try GatewayAddress(url, token: token != nil ? token : Self.text(of: "\(folder)/token"))
    }
  }

  /// Nil if there is no such file.
  private static func text(of file: String) throws(Failure) -> String? {
    let descriptor = open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
    if descriptor < 0, errno == ENOENT { return nil }
    defer { if descriptor >= 0 { close(descriptor) } }
    var bytes = [UInt8](repeating: 0, count: 2048)
    let count = descriptor < 0 ? -1 : read(descriptor, &bytes, bytes.count)
    guard count >= 0 else {
      throw Failure(
        "data_folder_unusable",
        "\(SystemError("read \(file)")). Run as the gateway's user, or give its URL and token.")
    }
    return String(decoding: bytes[..<count], as: UTF8.self)
  }

  /// Whether a running gateway holds the folder's lock. A killed one leaves its `url` file behind,
  /// and whoever listens there now must not be sent the token.
  private static func isLocked(_ folder: String) -> Bool {
    let descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
    guard descriptor >= 0 else { return false }
    defer { close(descriptor) }
    return flock(descriptor, LOCK_SH | LOCK_NB) != 0
  }
}

/// Where a gateway keeps its data unless it is told otherwise.
var defaultDataFolder: String {
  let variables = ProcessInfo.processInfo.environment.filter { $0.value.hasPrefix("/") }
  let home = variables["HOME"] ?? FileManager.default.homeDirectoryForCurrentUser.path
  return (variables["XDG_DATA_HOME"] ?? "\(home)/.local/share") + "/earshot"
}
