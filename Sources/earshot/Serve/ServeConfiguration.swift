import EarshotAPI
import EarshotDomain
import EarshotEngine
import EarshotFiles
import EarshotLinks
import EarshotModels
import EarshotSystem
import Glibc

/// The options of `earshot serve`, read and checked before anything is touched.
struct ServeConfiguration {
  private static let httpPort: UInt16 = 7470

  let gateway: GatewayOptions
  let network: NetworkOptions
  /// Its token is empty unless the environment gives one.
  let api: APIOptions
  let phones: PhoneOptions

  init(_ arguments: Arguments) throws {
    gateway = try Self.gatewayOptions(arguments)
    network = try Self.networkOptions(arguments)
    api = try Self.apiOptions(arguments)
    phones = try Self.phoneOptions(arguments)
  }

  /// A typo in `--send-from` would otherwise show only later, as a refused transfer.
  func checkFolders() throws(Failure) {
    for folder in api.sendFrom
    where access(FilePath(bytes: folder.bytes + "/.".utf8).cString, X_OK) != 0 {
      throw Failure(
        "folder_unusable", "\(SystemError("send from \(folder)")). Give --send-from a folder.")
    }
  }

  private static func gatewayOptions(_ arguments: Arguments) throws -> GatewayOptions {
    let standard = StandardFolders(environment: arguments.environment)
    var options = GatewayOptions(
      dataFolder: try arguments.path(of: ServeOptions.dataFolder) ?? standard.data(),
      downloads: try arguments.path(of: ServeOptions.downloads) ?? standard.downloads())
    options.downloadsLayout = try arguments.choice(of: ServeOptions.downloadsLayout) ?? .flat
    options.onReceive = try receiveProgram(arguments)
    options.sendLimit = try arguments.value(of: ServeOptions.sendLimit) { try $0.asSendLimit() }
    options.name = try arguments.value(of: ServeOptions.name, DisplayName.init(_:))
    options.info = try info(arguments)
    options.service = try arguments.value(of: ServeOptions.service, ServiceType.init) ?? .standard
    options.accept = try arguments.choice(of: ServeOptions.accept)
    options.autoInvite = try arguments.isSet(ServeOptions.autoInvite)
    options.forwarding = try arguments.boolean(of: ServeOptions.forwarding)
    // `--relay-only` turns LocalSend off, whatever has been saved, unless `--localsend` is given.
    options.localSend =
      try arguments.boolean(of: ServeOptions.localSend)
      ?? (arguments.isSet(ServeOptions.relayOnly) ? false : nil)
    options.localSendPIN = try arguments.value(of: ServeOptions.localSendPIN, PIN.init(_:))
    // Passed on as text, so that a link without a secret gets the one that was saved for it.
    options.relay = try arguments.value(of: ServeOptions.relay) { text in
      _ = try RelayURL(text)
      return text
    }
    return options
  }

  /// A name without a slash is looked for in `PATH`, and then in the current folder.
  private static func receiveProgram(_ arguments: Arguments) throws -> String? {
    let option = ServeOptions.onReceive
    guard let path = try arguments.path(of: option), let given = arguments.given(option).last else {
      return nil
    }
    let name = given.text.trimmed
    let folders = name.contains("/") ? nil : arguments.environment["PATH"]?.split(separator: ":")
    let candidates = (folders ?? []).filter { $0.hasPrefix("/") }.map { "\($0)/\(name)" } + [path]
    let files = candidates.filter { (try? FileStatus(path: $0))?.kind == .file }
    if let program = files.first(where: { access($0, X_OK) == 0 }) { return program }
    let cause =
      if let file = files.first {
        "\(file.quoted) may not be run. Allow that with chmod +x."
      } else if name.contains(where: \.isWhitespace) {
        "There is no program \(name.quoted). No shell reads it, so put a command line in a script."
      } else {
        "There is no program \(name.quoted)."
      }
    throw UsageError("\(given.source): \(cause)")
  }

  private static func networkOptions(_ arguments: Arguments) throws -> NetworkOptions {
    var options = NetworkOptions()
    options.port = try arguments.number(of: ServeOptions.port, in: 0...65535).map(UInt16.init)
    options.interfaces = try arguments.values(of: ServeOptions.interface, interfaceName)
    options.isRelayOnly = try arguments.isSet(ServeOptions.relayOnly)
    options.identityFile = try arguments.path(of: ServeOptions.identity)
    options.caFile = try arguments.path(of: ServeOptions.authority)
    return options
  }

  private static func phoneOptions(_ arguments: Arguments) throws -> PhoneOptions {
    var options = PhoneOptions()
    options.guests.port = try arguments.number(of: ServeOptions.guestPort, in: 0...65535).map(
      UInt16.init)
    options.guests.certificateFile = try arguments.path(of: ServeOptions.guestCertificate)
    options.localSend.allowsHTTP = try arguments.isSet(ServeOptions.localSendHTTP)
    return options
  }

  private static func apiOptions(_ arguments: Arguments) throws -> APIOptions {
    let environment = arguments.environment
    return APIOptions(
      addresses: try arguments.value(of: ServeOptions.http) {
        try ServerProcess.listeningAddresses($0, defaultPort: httpPort)
      } ?? ServerProcess.listeningAddresses("localhost", defaultPort: httpPort),
      token: try environment.token(in: "EARSHOT_TOKEN") ?? "",
      requireToken: try arguments.isSet(ServeOptions.requireToken),
      allowedHosts: try arguments.values(of: ServeOptions.allowHost, hostName),
      sendFrom: try arguments.paths(of: ServeOptions.sendFrom),
      publicFolder: try DashboardFolder.find(in: environment))
  }

  /// Each pair is checked together with those before it, so that an error names its source.
  private static func info(_ arguments: Arguments) throws(UsageError) -> DiscoveryInfo? {
    var pairs: [String: String] = [:]
    return try arguments.value(of: ServeOptions.info) { text in
      let (key, value) = try text.asInfoPair
      pairs[key] = value
      return try DiscoveryInfo(pairs)
    }
  }

  /// An interface need not exist yet: it is used from when it appears.
  private static func interfaceName(_ text: String) throws -> String {
    guard (1..<Int(IF_NAMESIZE)).contains(text.utf8.count), IPAddress(text) == nil,
      !text.contains(where: { $0.isWhitespace || "/,".contains($0) })
    else { throw UsageError("Give one name as 'ip link' lists it, not \(text.quoted).") }
    return text
  }

  private static func hostName(_ text: String) throws -> String {
    guard let name = HostAndPort(typed: text, defaultPort: httpPort)?.host else {
      throw UsageError("Give a host name such as desk.example.org, not \(text.quoted).")
    }
    return name
  }
}
