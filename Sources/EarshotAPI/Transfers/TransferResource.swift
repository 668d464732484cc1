import EarshotEngine
import EarshotFiles
import EarshotHTTP
import EarshotModels
import EarshotRuntime
import FoundationEssentials

struct TransferResource {
  /// The JSON body of `POST /sessions/{id}/transfers`.
  private struct PathRequest: Decodable {
    let path: String?
    /// For a path that is not UTF-8, which JSON text cannot hold.
    let pathData: Data?
    let exclude: [String]?
    let update: Bool?
    let to: [String]?
    let pin: PIN?

    func filePath() throws(Problem) -> FilePath {
      switch (path, pathData) {
      case (let text?, nil): FilePath(text)
      case (nil, let bytes?): FilePath(bytes: bytes)
      case (nil, nil): throw .invalid("missing_field", "The field \"path\" is missing. Add it.")
      case (_?, _?): throw .invalid("invalid_path", "Give \"path\" or \"pathData\", not both.")
      }
    }
  }

  private struct RetryRequest: Decodable {
    var to: [String]?
    var pin: PIN?
  }

  let gateway: Gateway
  let tickets: DownloadTickets
  let options: APIOptions

  var endpoints: [Endpoint] {
    [
      Endpoint(.put, "/sessions/{id}/files/{name}", upload),
      Endpoint(.post, "/sessions/{id}/transfers", send),
      Endpoint(.get, "/transfers", list),
      Endpoint(.delete, "/transfers", deleteMany),
      Endpoint(.delete, "/transfers/{id}") { request in
        try await gateway.deletions.deleteTransfer(request.parameter("id"))
        return .noContent
      },
      Endpoint(.get, "/transfers/{id}") {
        try await .json(transfers.transfer($0.parameter("id"), waiting: $0.query.wait()))
      },
      Endpoint(.post, "/transfers/{id}/pause") {
        try await .json(transfers.setPaused(true, $0.parameter("id")))
      },
      Endpoint(.post, "/transfers/{id}/resume") {
        try await .json(transfers.setPaused(false, $0.parameter("id")))
      },
      Endpoint(.post, "/transfers/{id}/cancel") {
        try await .json(transfers.cancel($0.parameter("id")))
      },
      Endpoint(.post, "/transfers/{id}/retry", retry),
      Endpoint(.get, "/transfers/{id}/content", download),
      Endpoint(.post, "/transfers/{id}/ticket", ticket),
      Endpoint(.get, "/transfers/{id}/batch/content") { request in
        let (transfer, content) = try await transfers.content(ofBatchOf: request.parameter("id"))
        return Download(name: "Earshot-\(transfer.id.rawValue.prefix(8))", content: content)
          .response(to: request)
      },
      Endpoint(.post, "/transfers/{id}/batch/ticket") { request in
        let (transfer, _) = try await transfers.content(ofBatchOf: request.parameter("id"))
        return try .json(tickets.issue(for: "/transfers/\(transfer.id)/batch/content"))
      },
    ]
  }

  @Network private var transfers: Transfers { gateway.transfers }

  @Network private func upload(_ request: Request) async throws -> Response {
    let given = request.parameterBytes("name")
    guard let name = FileName(given) else {
      throw Problem.invalid(
        "invalid_file_name",
        "\(String(decoding: given, as: UTF8.self).quoted) cannot be a file's name. Give 1 to "
          + "\(FileName.longest) bytes with no slash or NUL, other than . and .. alone.")
    }
    return try await created(
      transfers.sender.send(
        file: BodyUpload(request.body), named: name,
        with: FileAttributes { request.headers[$0] }, length: request.body.length,
        to: destination(of: request)))
  }

  @Network private func send(_ request: Request) async throws -> Response {
    if let boundary = try MultipartParser.boundary(in: request.headers["Content-Type"]) {
      return try await created(
        transfers.sender.send(
          files: FormUpload(request.body, boundary: boundary), length: request.body.length,
          to: destination(of: request)))
    }
    let body = try await request.json(PathRequest.self)
    return try await created(
      transfers.sender.send(
        path: body.filePath(), excluding: Exclusions(body.exclude ?? []),
        access: options.pathAccess(of: request),
        to: destination(of: request, with: body)))
  }

  @Network private func retry(_ request: Request) async throws -> Response {
    let body = try await request.json(ifEmpty: RetryRequest())
    let recipients = try recipients(of: request, inBody: body.to)
    return try await created(
      transfers.retrier.retry(
        request.parameter("id"), to: recipients, access: options.pathAccess(of: request),
        key: request.idempotencyKey(covering: recipients.encoded), pin: body.pin ?? pin(in: request)
      ))
  }

  @Network private func list(_ request: Request) async throws -> Response {
    let query = request.query
    try gateway.checkKnown(query.session(), to: request.app)
    let filter = try TransferFilter(
      session: query.session(), states: [query.state()].compactMap(\.self), batch: query.batch(),
      search: query.value("q"))
    return try await .json(transfers.list(query.page(), matching: filter, for: request.app))
  }

  @Network private func deleteMany(_ request: Request) async throws -> Response {
    let query = request.query
    try query.refuseAll(but: "state", "session", "batch")
    try gateway.checkKnown(query.session(), to: request.app)
    let states = try query.all("state").flatMap { $0.split(separator: ",") }.map {
      Transfer.State(rawValue: $0.trimmed)
    }
    guard !states.isEmpty, states.allSatisfy({ $0?.isSettled == true }) else {
      throw Query.invalid("state", "must be one or more of completed, cancelled and failed.")
    }
    try await gateway.deletions.deleteTransfers(
      TransferFilter(
        session: query.session(), states: states.compactMap(\.self), batch: query.batch()),
      of: request.app)
    return .noContent
  }

  @Network private func download(_ request: Request) async throws -> Response {
    let (transfer, content) = try await transfers.content(of: request.parameter("id"))
    return Download(name: transfer.name, content: content).response(to: request)
  }

  @Network private func ticket(_ request: Request) async throws -> Response {
    // Fail now if there is nothing to download: a browser that follows the link cannot show why.
    let (transfer, _) = try await transfers.content(of: request.parameter("id"))
    return try .json(tickets.issue(for: "/transfers/\(transfer.id)/content"))
  }

  private func destination(
    of request: Request, with body: PathRequest? = nil
  ) throws -> FileSender.Destination {
    // `symlinks` has no effect here. A client sends it so that an older gateway refuses the upload.
    let recipients = try recipients(
      of: request, inBody: body?.to, besides: ["pin", "batch", "update", "symlinks"])
    let isUpdate = try body?.update ?? request.query.flag("update")
    // Nothing is added without these, so that a key of an earlier version still fits its request.
    let extras = (body?.exclude?.encoded ?? []) + (isUpdate ? true.encoded : [])
    return try FileSender.Destination(
      session: request.parameter("id"), recipients: recipients,
      key: request.idempotencyKey(
        covering: recipients.encoded + (body?.filePath()).encoded + extras),
      pin: body?.pin ?? pin(in: request), batch: request.query.batch(), isUpdate: isUpdate)
  }

  private func recipients(
    of request: Request, inBody: [String]?, besides known: Set<String> = ["pin"]
  ) throws -> [String]? {
    let inQuery = try request.query.recipients(besides: known)
    guard inBody == nil || inQuery == nil else {
      throw Query.invalid("to", "is in the body too. Name the recipients in one place.")
    }
    return inBody ?? inQuery
  }

  private func pin(in request: Request) throws -> PIN? {
    try request.query.value("pin").map(PIN.init)
  }

  private func created(_ transfers: [Transfer]) throws -> Response {
    try .json(Page(items: transfers), status: 201)
  }
}
