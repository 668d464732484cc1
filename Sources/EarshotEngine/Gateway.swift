import EarshotCrypto
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// One gateway: it builds the parts, and offers callers those that take requests.
///
/// A part is given only parts that are built before it. What the later ones must hear of goes
/// through the `Coordinator`.
@Network
package final class Gateway {
  package nonisolated let folder: DataFolder
  package let settings: Settings
  package let apps: Apps
  package let peers: Peers
  package let sessions: Sessions
  package let invitations: Invitations
  package let nearbyGroups: NearbyGroups
  package let messages: Messages
  package let unstoredInbox: UnstoredInbox
  package let transfers: Transfers
  package let streams: Streams
  package let journal: Journal
  package let deletions: Deletions

  private let context: EngineContext
  private let events = EventChannel<EngineEvent>()
  private let drivers: Drivers
  private let eraser: Eraser
  private let spool: Spool
  private let sendQueue: SendQueue
  private let receiveHook: ReceiveHook?
  private let expiry: HistoryExpiry
  private let indexer: SearchIndexer
  private var isConnected = true

  /// Takes up what `folder` holds. Nobody is contacted until `start`.
  /// The gateway needs a `runtime` of its own, since `stop` shuts that down.
  package init(
    _ options: GatewayOptions, folder: DataFolder, key: any Cryptography, runtime: Runtime,
    makeDrivers: @Network (DriverContext) async throws(Failure) -> Drivers,
    emit: @escaping @Network (Announcement) -> Void
  ) async throws(Failure) {
    self.folder = folder
    let database = try folder.openDatabase(runtime: runtime)
    let retries = SaveRetryQueue(database: database, runtime: runtime)
    let me = key.peerID(of: key.publicKey)
    let dataDisk = runtime.worker(named: "data-folder")
    eraser = Eraser(database: database, folder: folder, disk: dataDisk, runtime: runtime)
    await eraser.recover()
    journal = try await Journal(
      of: me, database: database, retries: retries, runtime: runtime, emit: emit)
    context = EngineContext(
      runtime: runtime, database: database, retries: retries, key: key, me: me, journal: journal,
      sessionApps: SessionApps(), report: events.send)

    // The records and files, which drivers write to.
    settings = try await Settings(options, context)
    let peerRegistry = try await PeerRegistry(context, isBrowsing: settings.current.browsing)
    let appRegistry = try await AppRegistry(context, settings: settings)
    let sessionRegistry = try await SessionRegistry(context, peers: peerRegistry)
    let invitationRegistry = InvitationRegistry(context, peers: peerRegistry)
    let policy = InvitationPolicy(
      settings: settings, apps: appRegistry, peers: peerRegistry, sessions: sessionRegistry,
      invitations: invitationRegistry)
    let store = TransferStore(context)
    receiveHook = try await ReceiveHook(options.onReceive, context, folder: folder)
    spool = try Spool(in: folder, cleaner: dataDisk)
    let downloadsDisk = DownloadsDisk(path: options.downloads, dataFolder: folder)
    let stagingCleaner = StagingCleaner(context, disk: downloadsDisk)
    let kept = KeptContent(context, spool: spool, cleaner: stagingCleaner, disk: downloadsDisk)
    let incoming = IncomingTransfers(
      context, store: store, cleaner: stagingCleaner, kept: kept,
      downloads: DownloadsFolder(
        disk: downloadsDisk, hasFolderPerSender: options.downloadsLayout == .peer,
        database: database, peers: peerRegistry, sessions: sessionRegistry))
    drivers = try await makeDrivers(
      DriverContext(
        runtime: runtime, database: database, retries: retries, key: key,
        settings: settings, apps: appRegistry, peers: peerRegistry, sessions: sessionRegistry,
        invitations: invitationRegistry, policy: policy,
        deviceTransfers: DeviceTransfers(
          context: context, store: store, sessions: sessionRegistry, incoming: incoming,
          spool: spool),
        report: { [events] in events.send(.fromDriver($0, about: $1)) }))

    // What moves data through the drivers.
    let unstoredOutbox = UnstoredOutbox(
      context, peers: peerRegistry, sessions: sessionRegistry, drivers: drivers)
    unstoredInbox = UnstoredInbox(
      context, peers: peerRegistry, sessions: sessionRegistry, drivers: drivers)
    let outbox = Outbox(
      context, sessions: sessionRegistry, unstored: unstoredOutbox, drivers: drivers)
    let inbox = Inbox(
      context, folder: folder, sessions: sessionRegistry, unstored: unstoredInbox, drivers: drivers)
    let historyStore = HistoryStore(
      context, folder: folder, peers: peerRegistry, outbox: outbox, drivers: drivers)
    let history = HistorySync(
      context, peers: peerRegistry, sessions: sessionRegistry, store: historyStore, drivers: drivers
    )
    let sharedInbox = SharedInbox(
      context, sessions: sessionRegistry, store: historyStore, inbox: inbox,
      unstored: unstoredInbox, drivers: drivers)
    let sync = TransferSync(context, store: store, sessions: sessionRegistry, drivers: drivers)
    sendQueue = SendQueue(context, store: store, spool: spool, drivers: drivers)
    let transferDeadlines = TransferDeadlines(store: store, peers: peerRegistry)
    streams = Streams(context, peers: peerRegistry, sessions: sessionRegistry, drivers: drivers)
    let deadlines = DeadlineScheduler(
      context,
      watching: [
        transferDeadlines, streams, unstoredOutbox, outbox, kept,
        ReplicaCleaner(context, disk: downloadsDisk),
      ])

    indexer = SearchIndexer(context, folder: folder)
    deletions = Deletions(
      context, sessions: sessionRegistry, peers: peerRegistry, invitations: invitationRegistry,
      transfers: store, kept: kept, eraser: eraser)
    expiry = HistoryExpiry(
      context, sessions: sessionRegistry.store, deletions: deletions, receiveHook: receiveHook)

    // What takes callers' requests.
    peers = Peers(
      context: context, registry: peerRegistry, sessions: sessionRegistry, drivers: drivers,
      eraser: eraser)
    sessions = Sessions(
      context: context, registry: sessionRegistry, apps: appRegistry,
      hostedGroups: HostedGroups(me: me, registry: sessionRegistry, driver: drivers.primary),
      deadlines: deadlines, drivers: drivers, transfers: store, kept: kept, eraser: eraser,
      expiry: expiry)
    invitations = Invitations(context: context, policy: policy, peers: peers, drivers: drivers)
    nearbyGroups = NearbyGroups(
      peers: peerRegistry, sessions: sessionRegistry, invitations: invitations)
    messages = Messages(
      context, sessions: sessionRegistry, outbox: outbox, unstored: unstoredOutbox,
      drivers: drivers)
    apps = Apps(
      settings: AppSettings(context, settings: settings, registry: appRegistry), context: context,
      registry: appRegistry, sessions: sessions, invitations: invitations)
    let sender = FileSender(
      context, store: store, sync: sync, sessions: sessionRegistry, drivers: drivers, spool: spool,
      kept: kept, dataFolder: folder)
    transfers = Transfers(
      context, store: store, downloads: downloadsDisk,
      retrier: TransferRetrier(
        store: store, sessions: sessionRegistry, peers: peerRegistry, sender: sender, spool: spool,
        kept: kept), drivers: drivers)

    let coordinator = Coordinator(
      settings: settings, apps: appRegistry, appSettings: apps.settings, drivers: drivers,
      peers: peerRegistry, sessionRegistry: sessionRegistry,
      sessions: sessions, invitations: invitations,
      autoInviter: options.autoInvite ? AutoInviter(policy: policy, invitations: invitations) : nil,
      messages: messages, outbox: outbox, inbox: sharedInbox, history: history,
      unstoredOutbox: unstoredOutbox,
      unstoredInbox: unstoredInbox, transfers: store, transferSync: sync,
      sendQueue: sendQueue, incoming: incoming, receiveHook: receiveHook, spool: spool, kept: kept,
      progress: ProgressTicker(context, store: store, sync: sync),
      transferDeadlines: transferDeadlines, streams: streams, deadlines: deadlines,
      journal: journal, indexer: indexer)
    events.connect(to: coordinator.handle)
    peerRegistry.setBrowsing(settings.current.browsing, apps: appRegistry.browsing)
    do {
      try await restoreTransfers(in: store, incoming: incoming, kept: kept)
    } catch {
      await stop()
      throw .transfersUnusable(in: folder, error)
    }
    sessionRegistry.resumeDrains()
    history.resume()
    deadlines.checkSoon()
  }

  package func start() {
    eraser.takeBallast()
    receiveHook?.catchUp()
    expiry.start()
    indexer.catchUpSoon()
    for driver in drivers.all { driver.start() }
  }

  /// For routes that belong to one driver, such as those of guest links.
  package func driver<Kind: SecondaryDriver>(_ kind: Kind.Type) -> Kind? {
    drivers.secondaries.lazy.compactMap { $0 as? Kind }.first
  }

  /// The settings, once the drivers have acted on them.
  package func settingsInEffect() async -> SelfInfo {
    for driver in drivers.secondaries { await driver.waitForSettings() }
    return settings.current
  }

  /// Throws unless a filter for `session` could match: it is here, or an invitation leads into it.
  package func checkKnown(_ session: SessionID?, to app: AppName?) throws(Failure) {
    guard let session, !invitations.isPending(into: session, for: app) else { return }
    guard try sessions.get(session.rawValue).app == app else {
      throw .unknown("session", session.rawValue)
    }
  }

  /// Says goodbye to peers, and returns once every queued write has been tried. From then on the
  /// process may exit.
  package func disconnect() async {
    guard isConnected else { return }
    isConnected = false
    invitations.stop()
    messages.stop()
    streams.stop()
    sendQueue.stop()
    receiveHook?.stop()
    for driver in drivers.all { await driver.stop() }
    context.saveRunningTime()
    do {
      // An empty write is a barrier: it returns after all the earlier ones.
      try await context.database.write { _ in }
    } catch {
      Log.error("Cannot finish writing the database: \(error)")
    }
  }

  /// Disconnects, and ends every task, timer, thread and descriptor, which frees the data folder for
  /// another gateway. It waits for work that cannot be cancelled, such as a name lookup.
  package func stop() async {
    await disconnect()
    await context.runtime.shutDown()
    events.close()
    context.database.close()
    spool.folder.close()
    folder.close()
  }

  /// Takes up the transfers that the last run left unfinished.
  private func restoreTransfers(
    in store: TransferStore, incoming: IncomingTransfers, kept: KeptContent
  ) async throws {
    for record in try await context.database.read({ try TransferTable($0).unsettled() }) {
      if let source = record.source { spool.hold(source) }
      store.adopt(record)
    }
    for record in try await context.database.read({ try TransferTable($0).kept() }) {
      if let source = record.source { spool.hold(source) }
      kept.keep(record)
    }
    try await spool.removeUnheld()
    try await store.commit(
      .restarted, to: store.all { $0.state == .running || $0.lifecycle.isUploading })
    try await incoming.recover()
  }

  package func diagnostics() async -> Diagnostics {
    let disks = await transfers.diagnose() + (receiveHook?.checks ?? [])
    let ofDrivers = drivers.all.reversed().map(\.diagnostics)
    return Diagnostics(
      checks: ofDrivers.flatMap(\.checks) + peers.checks + Shortage.checks + disks + eraser.checks,
      interfaces: ofDrivers.flatMap(\.interfaces))
  }
}
