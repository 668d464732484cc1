import EarshotEngine
import EarshotHTTP
import EarshotModels
import EarshotRuntime

/// A reader whose `FeedRequest` has passed the checks that come before the response. Its app counts
/// as running while it is served.
@Network
struct AcceptedReader {
  private static let readersPerApp = 64

  let feed: EventFeed
  private let request: FeedRequest
  private let gateway: Gateway

  init(_ request: Request, gateway: Gateway, feeds: EventFeeds) throws {
    self.gateway = gateway
    self.request = try FeedRequest(request)
    // It throws if the app has been deleted, whose feed must not be made again.
    if let app = request.app { _ = try gateway.apps.settings.current(of: app) }
    feed = feeds[request.app]
    let session = self.request.filter.session
    var isResuming = false
    if case .after = self.request.start { isResuming = true }
    if session != nil, !isResuming || !feed.holdsDeletion(of: session) {
      try gateway.checkKnown(session, to: feed.app)
    }
    try checkRoom()
  }

  private func checkRoom() throws(Problem) {
    guard feed.app == nil || feed.readerCount < Self.readersPerApp else {
      throw Problem.tooMany(
        "too_many_readers", "An app has up to \(Self.readersPerApp) feeds and sockets. Close some.")
    }
  }

  func subscribe(_ sink: any EventSink) -> Subscription {
    Subscription(to: feed, journal: gateway.journal, filter: request.filter, sink: sink)
  }

  func serve(_ subscription: Subscription) async throws {
    guard !feed.isClosed else { return }
    // Others may have been let in at the same time.
    try checkRoom()
    let leave = try feed.app.map(gateway.apps.addReader)
    defer { leave?() }
    try await feed.serve(subscription, from: request.start, journal: gateway.journal)
  }
}
