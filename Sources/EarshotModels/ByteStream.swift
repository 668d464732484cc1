import FoundationEssentials

/// Live bytes from one client to one reader on a peer. They are never stored.
public struct ByteStream: Codable, Hashable, Sendable, Identifiable {
  public enum State: String, Codable, Sendable, CaseIterable {
    case waiting, open, closed, cancelled, failed

    public var isSettled: Bool { self != .waiting && self != .open }
  }

  public var id: StreamID
  public var session: SessionID
  public var peer: PeerID
  public var direction: Direction
  public var name: String
  public var transferred: Int64
  public var bytesPerSecond: Int64
  public var createdAt: Date
  public var state: State
  public var error: Failure?

  package init(
    id: StreamID, session: SessionID, peer: PeerID, direction: Direction, name: String,
    transferred: Int64 = 0, bytesPerSecond: Int64 = 0, createdAt: Date, state: State,
    error: Failure? = nil
  ) {
    self.id = id
    self.session = session
    self.peer = peer
    self.direction = direction
    self.name = name
    self.transferred = transferred
    self.bytesPerSecond = bytesPerSecond
    self.createdAt = createdAt
    self.state = state
    self.error = error
  }
}
