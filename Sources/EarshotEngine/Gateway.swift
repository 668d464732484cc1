import EarshotDiscovery
import EarshotIO
import EarshotLinks
import EarshotModels
import EarshotProtocol
import EarshotStore

/// One gateway. It only wires the parts together; each of them owns its state.
///
/// The parts refer to each other without owning, so a gateway lives as long as its process.
@Network
package final class Gateway {
  package nonisolated let folder: DataFolder
  package let settings: Settings
  package let peers: Peers
  package let sessions: Sessions
  package let invitations: Invitations
  package let messages: Messages
  package let transfers: Transfers
  package let streams: Streams

  private let database: Database
  private let links: Links
  private let visibility: Visibility
  private let memberFinder: MemberFinder
  private let autoInviter: AutoInviter?

  /// Opens the data folder and takes the peer port. Nobody is contacted until `start`.
  package init(_ options: GatewayOptions, emit: @escaping @Network (Event) -> Void)
    async throws(Failure)
  {
    folder = try DataFolder(path: options.dataFolder)
    let credentials = try Credentials(options, folder: folder)
    let identity = credentials.identity
    database = try folder.openDatabase()
    let watcher = InterfaceWatcher(names: options.interfaces)
    let port = try PeerPort(
      wanted: options.port, hosts: options.interfaces.isEmpty ? nil : watcher.addresses)

    // The order matters where several parts hear of a new link: rosters go before all else.
    do {
      settings = try await Settings(
        options, id: identity.id, port: port.number, database: database, emit: emit)
      links = Links(
        configuration: credentials.linkConfiguration, port: port, profile: Profile(settings.current)
      )
      peers = try await Peers(me: identity.id, links: links, database: database, emit: emit)
      sessions = try await Sessions(
        identity: identity, settings: settings, peers: peers, links: links, database: database,
        emit: emit)
    } catch {
      throw Failure(error.code, error.detail)
    }
    invitations = Invitations(
      identity: identity, settings: settings, peers: peers, sessions: sessions, links: links,
      emit: emit)
    messages = Messages(
      identity: identity, folder: folder, sessions: sessions, links: links, database: database,
      emit: emit)
    do {
      transfers = try Transfers(
        options, database: database, links: links, peers: peers, sessions: sessions, emit: emit)
      try await transfers.restore()
    } catch {
      throw Failure(
        "transfers_unusable", "Cannot take up the transfers in \(options.dataFolder). \(error)")
    }
    streams = Streams(sessions: sessions, links: links, emit: emit)
    memberFinder = MemberFinder(sessions: sessions, peers: peers, links: links)
    autoInviter =
      options.autoInvite
      ? AutoInviter(peers: peers, sessions: sessions, invitations: invitations) : nil
    visibility = Visibility(
      options, identity: identity, watcher: watcher, settings: settings, peers: peers, links: links)
  }

  package func start() {
    links.start()
    visibility.start()
  }

  /// Says goodbye to peers, and returns once all that is to be stored is on disk.
  package func stop() async {
    invitations.stop()
    streams.stop()
    await visibility.stop()
    do {
      try await database.write { _ in }
    } catch {
      Log.error("Cannot finish writing the database: \(error)")
    }
  }

  package func diagnostics() async -> Diagnostics {
    let disks = await transfers.diagnose()
    return Diagnostics(
      checks: visibility.checks + invitations.checks + peers.checks + disks,
      interfaces: visibility.interfaces)
  }
}
