import EarshotEngine
import EarshotModels

/// The options of `earshot serve`, in the order in which help lists them.
enum ServeOptions {
  static let all = [
    name, dataFolder, downloads, downloadsLayout, http, port, service, info, interface, accept,
    autoInvite, relay, relayOnly, identity, authority, allowHost, sendFrom, requireToken,
    ServerProcess.logLevel,
  ]

  static let name = Option(
    name: "name", value: .text(placeholder: "NAME"), summary: "The name that peers see",
    standard: "the saved name, or the host name")
  static let dataFolder = Option(
    name: "data-dir", value: .folder, summary: "Where the key, token and history are kept",
    standard: "$XDG_DATA_HOME/earshot or ~/.local/share/earshot")
  static let downloads = Option(
    name: "downloads", value: .folder, summary: "Where received files land",
    standard: "~/Downloads/Earshot")
  static let downloadsLayout = Option(
    name: "downloads-layout", value: .choice(of: GatewayOptions.DownloadsLayout.self),
    summary: "With peer, each sender gets a folder", standard: "flat")
  static let http = Option(
    name: "http", value: .text(placeholder: "ADDR:PORT"),
    summary: "Where the dashboard and the API listen; port 0 picks a free one",
    standard: "127.0.0.1:7470 and [::1]:7470")
  static let port = Option(
    name: "port", value: .text(placeholder: "N"), summary: "The TCP and UDP port for peers",
    standard: "7471, or a free one if that is taken")
  static let service = Option(
    name: "service", value: .text(placeholder: "TYPE"), summary: "Only gateways of one type meet",
    standard: ServiceType.standard.text)
  static let info = Option(
    name: "info", value: .text(placeholder: "KEY=VALUE"),
    summary: "Shown to everyone who finds this gateway", isRepeatable: true)
  static let interface = Option(
    name: "interface", value: .text(placeholder: "NAME"),
    summary: "Confine discovery and the peer port to this network interface", standard: "all",
    isRepeatable: true)
  static let accept = Option(
    name: "accept", value: .choice(of: AcceptPolicy.self),
    summary: "Ask about invitations from peers that are not trusted, decline them, or accept all",
    standard: "the saved policy, or ask")
  static let autoInvite = Option(name: "auto-invite", summary: "Invite each peer that is found")
  static let relay = Option(
    name: "relay", value: .text(placeholder: "LINK"),
    summary: "A relay link, such as https://host/#secret, for when the direct path fails")
  static let relayOnly = Option(
    name: "relay-only", summary: "Find and reach peers through the relay alone")
  static let identity = Option(
    name: "identity", value: .file, summary: "Your own PEM key and certificate chain")
  static let authority = Option(
    name: "ca", value: .file, summary: "Admit only peers that chain to this PEM certificate")
  static let allowHost = Option(
    name: "allow-host", value: .text(placeholder: "NAME"),
    summary: "A further host name that the API answers to", isRepeatable: true)
  static let sendFrom = Option(
    name: "send-from", value: .folder, summary: "Where a holder of the token may send from by path",
    isRepeatable: true)
  static let requireToken = Option(
    name: "require-token", summary: "Ask every caller for the token, your own user too")
}
