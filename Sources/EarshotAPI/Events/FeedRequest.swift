import EarshotHTTP
import EarshotModels

/// What a reader asks of a feed, by `GET /events` or `GET /socket`.
struct FeedRequest {
  enum Start {
    case present
    case after(id: String)
    /// The reader has waited this long for the gateway to start.
    case afterWaiting(Duration)
  }

  let filter: EventFilter
  let start: Start

  init(_ request: Request) throws(Problem) {
    filter = try EventFilter(request.query)
    let waited = try request.query.seconds("waited")
    // An `EventSource` that reconnects repeats its URL, and has the later ID in the header.
    let ids = [request.headers["Last-Event-ID"], try request.query.value("since")]
    if let id = ids.compactMap(\.self).first(where: { !$0.isEmpty }) {
      start = .after(id: id)
    } else {
      start = waited.map(Start.afterWaiting) ?? .present
    }
  }
}
