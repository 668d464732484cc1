import EarshotFiles
import FoundationEssentials

extension GatewayClient {
  /// Files and folders, in both directions. They resume by themselves, through restarts too.
  ///
  /// Sending makes one transfer for each recipient: every other member, unless `to` names some.
  public struct Transfers: Sendable {
    private struct PathRequest: Encodable {
      let path: String?
      let pathData: Data?
      let exclude: [String]?
      let update: Bool?
      let to: [PeerID]?
      let pin: PIN?
    }

    let api: APITransport
    var pin: PIN?
    var patterns: [String] = []
    var batch: BatchID?
    var isUpdate = false

    /// The same calls, with a PIN on each send, for a LocalSend device that demands one.
    public func with(pin: PIN?) -> Transfers { setting(\.pin, to: pin) }

    /// The same calls, which leave out of each folder what these shell patterns match: names such as
    /// `*.tmp`, or paths within it such as `build/cache`.
    public func excluding(_ patterns: [String]) -> Transfers { setting(\.patterns, to: patterns) }

    /// The same calls, whose transfers join the `batch` of an earlier one, as if sent together with it.
    public func joining(_ batch: BatchID?) -> Transfers { setting(\.batch, to: batch) }

    /// The same calls, which update the copy that was delivered earlier under the same name.
    /// Only new and changed files are sent, and the receiver keeps what they replace.
    public func updating(_ isUpdate: Bool = true) -> Transfers { setting(\.isUpdate, to: isUpdate) }

    private func setting<Value>(_ option: WritableKeyPath<Self, Value>, to value: Value) -> Self {
      var changed = self
      changed[keyPath: option] = value
      return changed
    }

    private func withOptions(
      _ request: APIRequest, to recipients: [PeerID]?, idempotencyKey: String?
    ) throws -> APIRequest {
      try request.with(recipients: recipients).with(idempotencyKey: idempotencyKey).with("pin", pin)
        .with("batch", batch).with("update", isUpdate ? "true" : nil)
    }

    private func created(by call: () async throws -> Page<Transfer>) async throws -> [Transfer] {
      do {
        return try await call().items
      } catch let problem as Problem where problem.refuses("update") {
        throw Failure.noUpdates
      }
    }

    /// Sends the file or folder at an absolute path on the gateway's disk, without copying it first.
    @discardableResult
    public func send(
      path: String, in session: SessionID, to recipients: [PeerID]? = nil,
      idempotencyKey: String? = nil
    ) async throws -> [Transfer] {
      try await send(FilePath(path), in: session, to: recipients, idempotencyKey: idempotencyKey)
    }

    /// Like `send(path:in:)`, for a path that need not be UTF-8.
    @discardableResult
    public func send(
      pathData: Data, in session: SessionID, to recipients: [PeerID]? = nil,
      idempotencyKey: String? = nil
    ) async throws -> [Transfer] {
      try await send(
        FilePath(bytes: pathData), in: session, to: recipients, idempotencyKey: idempotencyKey)
    }

    package func send(
      _ path: FilePath, in session: SessionID, to recipients: [PeerID]?,
      idempotencyKey: String? = nil
    ) async throws -> [Transfer] {
      let body = PathRequest(
        path: path.text, pathData: path.text == nil ? Data(path.bytes) : nil,
        exclude: patterns.isEmpty ? nil : patterns, update: isUpdate ? true : nil, to: recipients,
        pin: pin)
      // The gateway looks through a folder before it answers, however long that takes.
      let request = try APIRequest.post("sessions", session, "transfers").with(timeout: nil)
        .with("batch", batch).with(json: body).with(idempotencyKey: idempotencyKey)
      return try await created { try await api.response(to: request) }
    }

    /// Hands the gateway a file or folder that only this program can read, and sends it.
    ///
    /// It keeps permissions, dates, holes and symlinks, and returns once the gateway has it all on
    /// disk. `progress` is told how many bytes have gone. It throws `path_unreadable`, or
    /// `source_changed` if a file changes while it is read.
    @discardableResult
    public func upload(
      path: String, in session: SessionID, to recipients: [PeerID]? = nil,
      idempotencyKey: String? = nil, progress: (Int64) -> Void = { _ in }
    ) async throws -> [Transfer] {
      try await upload(
        FilePath(path), in: session, to: recipients, idempotencyKey: idempotencyKey,
        progress: progress)
    }

    package func upload(
      _ path: FilePath, in session: SessionID, to recipients: [PeerID]?,
      idempotencyKey: String? = nil, progress: (Int64) -> Void
    ) async throws -> [Transfer] {
      func upload(withSymlinks: Bool) async throws -> [Transfer] {
        let source = try await DiskUpload(
          path: path, excluding: Exclusions(patterns), withSymlinks: withSymlinks,
          avoiding: api.locator.dataFolder ?? defaultDataFolder)
        let request = try withOptions(
          source.request(in: session), to: recipients, idempotencyKey: idempotencyKey)
        var sent: Int64 = 0
        var transfers = try await created {
          try await api.response(to: request, length: source.length) {
            progress(sent)
            let piece = try await source.next()
            sent += Int64(piece?.count ?? 0)
            return piece
          }
        }
        for index in transfers.indices { transfers[index].skipped += source.skipped }
        return transfers
      }
      do {
        return try await upload(withSymlinks: true)
      } catch let problem as Problem where problem.refuses("symlinks") {
        return try await upload(withSymlinks: false)
      }
    }

    /// Sends a file that is made as it goes. If `content` throws, nothing is delivered.
    @discardableResult
    public func upload(
      _ content: some AsyncSequence<Data, some Error>, named name: String, in session: SessionID,
      to recipients: [PeerID]? = nil, idempotencyKey: String? = nil
    ) async throws -> [Transfer] {
      let request = try withOptions(
        .put("sessions", session, "files", name), to: recipients, idempotencyKey: idempotencyKey)
      var pieces = content.filter { !$0.isEmpty }.makeAsyncIterator()
      // The gateway takes an empty file only if its length is stated.
      var first = try await pieces.next(isolation: #isolation)
      let isEmpty = first == nil
      return try await created {
        try await api.response(to: request, length: isEmpty ? 0 : nil) {
          if let piece = first.take() { return Array(piece) }
          return isEmpty ? nil : try await pieces.next(isolation: #isolation).map(Array.init)
        }
      }
    }

    /// Sends a settled transfer again: to its recipient, unless `to` names others. One that has
    /// failed goes on from what had arrived.
    @discardableResult
    public func retry(
      _ id: TransferID, to recipients: [PeerID]? = nil, idempotencyKey: String? = nil
    ) async throws -> [Transfer] {
      var request = try APIRequest.post("transfers", id, "retry").with(timeout: nil)
        .with(recipients: recipients).with(idempotencyKey: idempotencyKey)
      if let pin { request = try request.with(json: ["pin": pin]) }
      return (try await api.response(to: request) as Page<Transfer>).items
    }

    /// A page of the transfers, oldest first: by default the last.
    public func list(
      in session: SessionID? = nil, state: Transfer.State? = nil,
      page: PageRequest = PageRequest(.end)
    ) async throws -> Page<Transfer> {
      try await api.response(
        to: .get("transfers").with("session", session).with("state", state?.rawValue).with(page))
    }

    /// A page of the transfers whose names hold `text`, in any case: by default the last.
    public func search(_ text: String, page: PageRequest = PageRequest(.end)) async throws
      -> Page<Transfer>
    {
      try await api.response(to: .get("transfers").with("q", text).with(page))
    }

    /// Deletes a settled one from this gateway's history. What it has brought stays on the disk.
    public func delete(_ id: TransferID) async throws {
      _ = try await api.open(.delete("transfers", id))
    }

    /// The same for all that are in one of these states.
    public func deleteAll(
      _ states: [Transfer.State] = [.completed, .cancelled, .failed], in session: SessionID? = nil
    ) async throws {
      let request = states.reduce(APIRequest.delete("transfers")) { $0.with("state", $1.rawValue) }
      _ = try await api.open(request.with("session", session).with(timeout: nil))
    }

    package func listAll(in session: SessionID?) async throws -> [Transfer] {
      try await api.all(.get("transfers").with("session", session))
    }

    /// The transfer as it is once it has settled, or the time is up.
    public func get(_ id: TransferID, waiting time: Duration = .zero) async throws -> Transfer {
      try await api.response(to: .get("transfers", id).waiting(time))
    }

    /// Waits until the transfer is completed, cancelled or has failed. Its `state` tells which, so a
    /// failure is not thrown.
    public func outcome(of id: TransferID) async throws -> Transfer {
      try await api.outcome(of: .get("transfers", id)) { $0.state.isSettled }
    }

    /// What a completed incoming transfer brought: a file, or a folder as a tar archive.
    public func content(of id: TransferID) async throws -> Bytes {
      Bytes(exchange: try await api.open(.get("transfers", id, "content")))
    }

    /// Either end may pause, resume or cancel, also while the other end is away.
    @discardableResult
    public func pause(_ id: TransferID) async throws -> Transfer {
      try await api.response(to: .post("transfers", id, "pause"))
    }

    @discardableResult
    public func resume(_ id: TransferID) async throws -> Transfer {
      try await api.response(to: .post("transfers", id, "resume"))
    }

    @discardableResult
    public func cancel(_ id: TransferID) async throws -> Transfer {
      try await api.response(to: .post("transfers", id, "cancel"))
    }
  }
}

extension Problem {
  /// Whether the gateway is too old to know that field or query parameter.
  fileprivate func refuses(_ name: String) -> Bool {
    ["unknown_field", "invalid_query"].contains(code) && detail.contains(name.quoted)
  }
}
