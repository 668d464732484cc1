import FoundationEssentials

/// A file or folder on its way between this gateway and one peer.
public struct Transfer: Codable, Hashable, Sendable, Identifiable {
  public enum Kind: String, Codable, Sendable, CaseIterable {
    case file, folder
  }

  public enum State: String, Codable, Sendable, CaseIterable {
    case queued, running, paused, completed, cancelled, failed

    public var isSettled: Bool { self == .completed || self == .cancelled || self == .failed }
  }

  /// An entry of a folder that was left out.
  public struct Skipped: Codable, Hashable, Sendable {
    /// Relative to the folder.
    public var path: String
    /// `symlink` (one that leads out of the folder, or that the receiver cannot take), `special` (a
    /// FIFO, socket or device), `unreadable`, `too_deep`, `data_folder`, `vanished`, `changing`,
    /// `too_large`, `unwritable`, `declined` or `interrupted`; or `more`, in a last item that says the
    /// list is cut.
    public var reason: String

    package init(path: String, reason: String) {
      self.path = path
      self.reason = reason
    }
  }

  public var id: TransferID
  public var session: SessionID
  public var peer: PeerID
  public var direction: Direction
  public var name: String
  public var kind: Kind
  /// In bytes; nil while a chunked upload still arrives.
  public var size: Int64?
  public var transferred: Int64
  /// How many regular files it holds.
  public var files: Int
  public var bytesPerSecond: Int64
  /// A file's digest in hex, once it is known.
  public var sha256: String?
  /// Where an incoming transfer landed.
  public var path: String?
  public var skipped: [Skipped]
  public var createdAt: Date
  public var finishedAt: Date?
  public var state: State
  public var error: Failure?
  /// What it waits for: while it is running and nothing has moved for 15 s, or queued for a phone.
  public var stall: Failure?
  /// Whether `retry` can send it again. Nil from a gateway that has no `retry`.
  public var retryable: Bool?
  /// Shared by the transfers that were sent together and by their retries, at both ends.
  public var batch: BatchID?
  /// Whether it brings an earlier copy up to date. Nil from a gateway that cannot.
  public var update: Bool?
  /// Of a completed update: how many of `files` did not have to be sent.
  public var unchanged: Int?
  /// Of a completed update: how much of `size` did not have to be sent.
  public var unchangedBytes: Int64?
  /// Of a completed update: how many earlier versions it moved to `.earshot-versions`.
  public var replaced: Int?
  /// Of a completed update: how many files landed beside one that the receiver had changed or made.
  public var conflicts: Int?

  package init(
    id: TransferID, session: SessionID, peer: PeerID, direction: Direction, name: String,
    kind: Kind, size: Int64? = nil, transferred: Int64 = 0, files: Int, bytesPerSecond: Int64 = 0,
    sha256: String? = nil, path: String? = nil, skipped: [Skipped] = [], createdAt: Date,
    finishedAt: Date? = nil, state: State, error: Failure? = nil, retryable: Bool = false
  ) {
    self.id = id
    self.session = session
    self.peer = peer
    self.direction = direction
    self.name = name
    self.kind = kind
    self.size = size
    self.transferred = transferred
    self.files = files
    self.bytesPerSecond = bytesPerSecond
    self.sha256 = sha256
    self.path = path
    self.skipped = skipped
    self.createdAt = createdAt
    self.finishedAt = finishedAt
    self.state = state
    self.error = error
    self.retryable = retryable
  }
}
