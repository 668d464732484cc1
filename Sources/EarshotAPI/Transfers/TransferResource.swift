import EarshotEngine
import EarshotHTTP
import EarshotIO
import EarshotModels
import EarshotProtocol

struct TransferResource {
  /// The JSON body of `POST /sessions/{id}/transfers`.
  private struct PathRequest: Decodable {
    let path: String
    let to: [String]?
  }

  let gateway: Gateway
  let access: Access
  let options: APIOptions

  var endpoints: [Endpoint] {
    [
      Endpoint(.put, "/sessions/{id}/files/{name}", upload),
      Endpoint(.post, "/sessions/{id}/transfers", send),
      Endpoint(.get, "/transfers", list),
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
      Endpoint(.get, "/transfers/{id}/content", download),
      Endpoint(.post, "/transfers/{id}/ticket", ticket),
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
      transfers.outbox.send(
        file: BodyUpload(request.body), named: name, length: request.body.length,
        to: destination(of: request)))
  }

  @Network private func send(_ request: Request) async throws -> Response {
    if let boundary = try MultipartParser.boundary(in: request.headers["Content-Type"]) {
      return try await created(
        transfers.outbox.send(
          files: FormUpload(request.body, boundary: boundary), length: request.body.length,
          to: destination(of: request)))
    }
    let body = try await request.json(PathRequest.self)
    return try await created(
      transfers.outbox.send(
        path: body.path,
        access: access.maySendAnyPath(request) ? .anywhere : .under(options.sendFrom),
        to: destination(of: request, with: body)))
  }

  @Network private func list(_ request: Request) async throws -> Response {
    let query = request.query
    return try await .json(
      transfers.list(query.page(), session: query.session(), state: query.state()))
  }

  @Network private func download(_ request: Request) async throws -> Response {
    let (transfer, content) = try await transfers.content(of: request.parameter("id"))
    return try Download(name: transfer.name, content: content).response(to: request)
  }

  @Network private func ticket(_ request: Request) async throws -> Response {
    // A browser that follows the link has no way to show why there is nothing to download.
    let (transfer, _) = try await transfers.content(of: request.parameter("id"))
    return try .json(access.tickets.issue(for: "/transfers/\(transfer.id)/content"))
  }

  private func destination(
    of request: Request, with body: PathRequest? = nil
  ) throws -> FileOutbox.Destination {
    let inBody = body?.to
    let inQuery = try request.query.recipients()
    guard inBody == nil || inQuery == nil else {
      throw Query.invalid("to", "is in the body too. Name the recipients in one place.")
    }
    let recipients = inBody ?? inQuery
    return try FileOutbox.Destination(
      session: request.parameter("id"), recipients: recipients,
      key: request.idempotencyKey(covering: recipients.wireBytes + (body?.path).wireBytes))
  }

  private func created(_ transfers: [Transfer]) throws -> Response {
    try .json(Page(items: transfers), status: 201)
  }
}
