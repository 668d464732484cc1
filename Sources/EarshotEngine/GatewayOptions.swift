import EarshotModels

/// How a gateway is started. A setting that is nil here comes from what was saved, or its default.
package struct GatewayOptions: Sendable {
  package enum DownloadsLayout: String, Sendable, CaseIterable {
    case flat
    /// Each sender has a folder.
    case peer
  }

  /// An absolute path, as are the other folders and files.
  package var dataFolder: String
  package var downloads: String
  package var downloadsLayout = DownloadsLayout.flat
  package var name: DisplayName?
  package var info: DiscoveryInfo?
  package var port: UInt16?
  package var service = ServiceType.standard
  /// Empty for all.
  package var interfaces: [String] = []
  package var accept: AcceptPolicy?
  package var autoInvite = false
  package var relay: String?
  /// Peers are found and reached through the relay alone: no peer port and no multicast.
  package var isRelayOnly = false
  package var identityFile: String?
  package var caFile: String?
  /// The command that calls `runDiscoveryChild`.
  package var discoveryCommand = ["/proc/self/exe", "discovery-child"]

  package init(dataFolder: String, downloads: String) {
    self.dataFolder = dataFolder
    self.downloads = downloads
  }
}
