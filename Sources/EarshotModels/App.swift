import FoundationEssentials

/// A program or web page with a view of its own: its peers, invitations, sessions and events.
public struct App: Codable, Hashable, Sendable, Identifiable {
  public var name: AppName
  /// The web pages that may call as this app, each with its own token.
  public var origins: [WebOrigin]
  /// Only in the answer that has made it.
  public var token: String?
  /// Whether it has a feed or socket open, or has had in the last 5 s.
  public var running: Bool
  public var createdAt: Date
  /// How many it holds, ended ones included.
  public var sessions: Int
  public var messages: Int
  public var transfers: Int

  public var id: AppName { name }

  package init(
    name: AppName, origins: [WebOrigin], running: Bool, createdAt: Date, sessions: Int,
    messages: Int, transfers: Int
  ) {
    self.name = name
    self.origins = origins
    self.running = running
    self.createdAt = createdAt
    self.sessions = sessions
    self.messages = messages
    self.transfers = transfers
  }
}

/// The body of `POST /apps`.
public struct NewApp: Codable, Hashable, Sendable {
  public var name: AppName
  /// The pages that may use the token; nil for a program that is no page.
  public var origins: [WebOrigin]?

  public init(name: AppName, origins: [WebOrigin]? = nil) {
    self.name = name
    self.origins = origins
  }
}

/// What an app is called, by the rules of a `ServiceType`. Only apps of one name meet.
public struct AppName: CheckedText, Comparable {
  package let service: ServiceType

  public var text: String { service.text }

  public init(_ text: String) throws(Problem) {
    do {
      service = try ServiceType(text.trimmed)
    } catch {
      throw .invalid("invalid_app", "\(text.quoted) cannot name an app. Give \(ServiceType.rule).")
    }
  }

  public static func < (left: Self, right: Self) -> Bool { left.text < right.text }

  /// The apps that a peer has announced, as they are shown: in order, each once, and not too many.
  package static func listing(_ announced: some Sequence<Self>) -> [Self] {
    Array(Set(announced).sorted().prefix(Limits.apps))
  }
}
