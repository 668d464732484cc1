import EarshotEngine
import EarshotModels

/// The options of `earshot serve`, in the order in which help lists them.
enum ServeOptions {
  static let all = [
    name, dataFolder, downloads, downloadsLayout, onReceive, sendLimit, http, port, service, info,
    interface, accept, autoInvite, relay, relayOnly, forwarding, identity, authority, allowHost,
    sendFrom, requireToken, guestPort, guestCertificate, localSend, localSendPIN, localSendHTTP,
    ServerProcess.logLevel,
  ]

  static let name = Option(
    name: "name", value: .text(placeholder: "NAME"), summary: "The name that peers see",
    byDefault: "the saved name, or the host name")
  static let dataFolder = Option(
    name: "data-dir", value: .folder, summary: "Where the key, token and history are kept",
    byDefault: "$XDG_DATA_HOME/earshot or ~/.local/share/earshot")
  static let downloads = Option(
    name: "downloads", value: .folder, summary: "Where received files land",
    byDefault: "Earshot in the desktop's folder for downloads, or ~/Downloads/Earshot")
  static let downloadsLayout = Option(
    name: "downloads-layout", value: .choice(of: GatewayOptions.DownloadsLayout.self),
    summary: "With peer, each sender gets a folder", byDefault: "flat")
  static let onReceive = Option(
    name: "on-receive", value: .file,
    summary: "A program to run for each file or folder that has arrived, with its path")
  static let sendLimit = Option(
    name: "send-limit", value: .text(placeholder: "RATE"),
    summary: "The most to send or forward of files and streams, such as 2M or 20Mbit",
    byDefault: "the saved limit, or off")
  static let http = Option(
    name: "http", value: .text(placeholder: "ADDR:PORT"),
    summary: "Where the dashboard and the API listen; port 0 picks a free one",
    byDefault: "127.0.0.1:7470 and [::1]:7470")
  static let port = Option(
    name: "port", value: .text(placeholder: "N"), summary: "The TCP and UDP port for peers",
    byDefault: "7471, or a free one if that is taken")
  static let service = Option(
    name: "service", value: .text(placeholder: "TYPE"), summary: "Only gateways of one type meet",
    byDefault: ServiceType.standard.text)
  static let info = Option(
    name: "info", value: .text(placeholder: "KEY=VALUE"),
    summary: "Shown to everyone who finds this gateway", isRepeatable: true)
  static let interface = Option(
    name: "interface", value: .text(placeholder: "NAME"),
    summary: "Confine discovery, peers and phones to this network interface", byDefault: "all",
    isRepeatable: true)
  static let accept = Option(
    name: "accept", value: .choice(of: AcceptPolicy.self),
    summary: "Ask about invitations from peers that are not trusted, decline them, or accept all",
    byDefault: "the saved policy, or ask")
  static let autoInvite = Option(name: "auto-invite", summary: "Invite each peer that is found")
  static let relay = Option(
    name: "relay", value: .text(placeholder: "LINK"),
    summary: "A relay link, such as https://host/#secret, for when the direct path fails")
  static let relayOnly = Option(
    name: "relay-only", summary: "Find and reach peers through the relay alone")
  static let forwarding = Option(
    name: "forwarding",
    summary: "Carry traffic between members of a group who cannot reach each other; "
      + "--forwarding=false turns that off", byDefault: "the saved setting, or on")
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
  static let guestPort = Option(
    name: "guest-port", value: .text(placeholder: "N"),
    summary: "The TCP port for guest links, open only while one lives",
    byDefault: "7473, or a free one if that is taken")
  static let guestCertificate = Option(
    name: "guest-certificate", value: .file,
    summary: "A PEM key and certificate chain that make guest links HTTPS")
  static let localSend = Option(
    name: "localsend", summary: "Exchange files and text with the LocalSend app")
  static let localSendPIN = Option(
    name: "localsend-pin", value: .text(placeholder: "PIN"),
    summary: "Demand this of LocalSend devices that send here")
  static let localSendHTTP = Option(
    name: "localsend-http", summary: "Admit LocalSend devices that have encryption off")
}
