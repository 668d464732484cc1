import EarshotIO
import EarshotJSON

/// One reader's place in the event feed, across any number of connections.
struct FeedReader: Sendable {
  /// Three of the gateway's heartbeats.
  private static let patience = Duration.seconds(45)
  private static let retryDelays = Duration.milliseconds(50)...(.seconds(2))

  private let api: API
  private let call: Call
  private var exchange: Exchange?
  private var parser = FeedParser()
  private var lastID: String?
  private var isInterrupted = false
  private var retryDelay = retryDelays.lowerBound

  /// Returns once the feed is live.
  init(api: API, call: Call) async throws {
    self.api = api
    self.call = call.with(patience: Self.patience)
    try await connect()
    while try await nextEntry().name != "ready" {}
  }

  mutating func disconnect() { exchange = nil }

  mutating func next() async throws -> GatewayClient.Update {
    while true {
      do {
        try Task.checkCancellation()
        if exchange == nil { try await connect() }
        if isInterrupted {
          isInterrupted = false
          return .resumed
        }
        if let update = Self.update(for: try await nextEntry()) { return update }
      } catch {
        disconnect()
        guard error.mayPass else { throw error }
        guard isInterrupted else {
          isInterrupted = true
          return .interrupted
        }
      }
    }
  }

  private mutating func connect() async throws {
    if isInterrupted {
      await pause(for: retryDelay)
      retryDelay = min(retryDelay * 2, Self.retryDelays.upperBound)
    }
    exchange = try await api.open(call.with(header: "Last-Event-ID", lastID))
    parser = FeedParser()
  }

  private mutating func nextEntry() async throws -> FeedParser.Entry {
    while true {
      if let entry = try parser.next() {
        lastID = entry.id ?? lastID
        retryDelay = Self.retryDelays.lowerBound
        return entry
      }
      guard let bytes = try await exchange?.read() else {
        throw Failure.connectionLost("the event feed ended")
      }
      parser.add(bytes)
    }
  }

  private static func update(for entry: FeedParser.Entry) -> GatewayClient.Update? {
    guard let name = Event.Name(rawValue: entry.name) else {
      return entry.name == "reset" ? .reset : nil
    }
    do {
      return .event(try Event(name, json: entry.data))
    } catch {
      // Such as a state that a later gateway has added. The reader must know that it missed one.
      return .reset
    }
  }
}

extension Event {
  fileprivate init(_ name: Name, json: [UInt8]) throws(Problem) {
    func subject<Subject: Decodable>() throws(Problem) -> Subject {
      try JSON.decode(Subject.self, from: json)
    }
    self =
      switch name {
      case .selfUpdated: .selfUpdated(try subject())
      case .peerFound: .peerFound(try subject())
      case .peerUpdated: .peerUpdated(try subject())
      case .peerLost: .peerLost(try subject())
      case .invitationReceived: .invitationReceived(try subject())
      case .invitationSent: .invitationSent(try subject())
      case .invitationUpdated: .invitationUpdated(try subject())
      case .sessionOpened: .sessionOpened(try subject())
      case .sessionUpdated: .sessionUpdated(try subject())
      case .sessionEnded: .sessionEnded(try subject())
      case .sessionDeleted: .sessionDeleted(try subject())
      case .messageReceived: .messageReceived(try subject())
      case .messageSent: .messageSent(try subject())
      case .messageUpdated: .messageUpdated(try subject())
      case .transferStarted: .transferStarted(try subject())
      case .transferProgress: .transferProgress(try subject())
      case .transferUpdated: .transferUpdated(try subject())
      case .streamOpened: .streamOpened(try subject())
      case .streamProgress: .streamProgress(try subject())
      case .streamUpdated: .streamUpdated(try subject())
      }
  }
}
