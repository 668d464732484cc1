import EarshotEngine
import EarshotFiles
import EarshotHTTP
import EarshotSystem

package struct APIOptions: Sendable {
  package var addresses: [SocketAddress]
  package var token: String
  /// Where a refused caller is told to find the token.
  package var tokenFile: String
  package var requireToken: Bool
  /// Names that may stand in `Host`, beside `localhost` and IP literals.
  package var allowedHosts: [String]
  /// The folders from which any caller may send by path.
  package var sendFrom: [FilePath]
  /// The dashboard's files; nil if they were not found.
  package var publicFolder: String?

  package init(
    addresses: [SocketAddress], token: String = "", tokenFile: String = "",
    requireToken: Bool = false,
    allowedHosts: [String] = [], sendFrom: [FilePath] = [], publicFolder: String? = nil
  ) {
    self.addresses = addresses
    self.token = token
    self.tokenFile = tokenFile
    self.requireToken = requireToken
    self.allowedHosts = allowedHosts
    self.sendFrom = sendFrom
    self.publicFolder = publicFolder
  }

  /// A browser may not send any file of the user: a flaw in a page would reach the whole disk.
  func pathAccess(of request: Request) -> PathAccess {
    guard case .owner(let isLocalProgram, _) = request.principal else { return .nowhere }
    return isLocalProgram ? .anywhere : .under(sendFrom)
  }
}
