import EarshotDomain
import EarshotEngine
import EarshotHTTP
import EarshotModels
import EarshotRuntime
import EarshotSystem

/// Serves what has been sent to guests: a file as it is, and a folder or all of them as a zip.
@Network
struct DownloadRoutes {
  let context: DriverContext
  let guests: GuestRegistry

  var endpoints: [Endpoint] { [Endpoint(.get, "/files/{guest}/{id}/{name}", respond)] }

  private var throttle: Throttle { context.settings.throttle }

  private func respond(to request: Request) async throws -> Response {
    let unknown = Problem.notFound("unknown_file", "This file is no longer offered.")
    guard let guest = try PeerID(rawValue: request.parameter("guest")).flatMap({ guests[$0] }),
      guest.link == request.link.shown.id, guest.state == .accepted,
      let id = try TransferID(rawValue: request.parameter("id"))
    else { throw unknown }
    let disk = context.runtime.worker(named: "download")
    if id == guest.downloads.idOfAll {
      // One that has gone from the disk would break off the zip for all the others.
      for download in guest.downloads.all { _ = try? await download.open(on: disk) }
      return try zip(of: guest.downloads.all, named: "Earshot.zip", for: guest, request)
    }
    guard let download = guest.downloads[id], let item = try? await download.open(on: disk) else {
      throw unknown
    }
    let summary = download.files.summary
    guard summary.kind == .file else {
      return try zip(of: [download], named: summary.name.text + ".zip", for: guest, request)
    }
    guard case .file(let file) = item else { throw unknown }
    let headers = Headers.download(
      named: summary.name.text, type: (download.type.isActive ? .unknown : download.type).text,
      isInline: download.viewURL != nil && request.query.names.contains("view"))
    var response = Response.file(
      size: file.size, version: file.version, headers: headers, to: request
    ) {
      range, writer in
      guard request.method == .get else { return }
      try await guest.keepPresent {
        try await download.fetch {
          try await write(range, of: file, download, on: disk, to: writer)
        }
      }
    }
    // A browser shows a picture or video in a page of its own making, which has to load it.
    response.headers["Content-Security-Policy"] =
      "default-src 'none'; img-src 'self'; media-src 'self'; style-src 'unsafe-inline'; "
      + "frame-ancestors 'none'; sandbox allow-same-origin allow-downloads"
    return response
  }

  private func write(
    _ range: Range<Int64>, of file: OutgoingFile, _ download: Download, on disk: any WorkQueue,
    to writer: ResponseWriter
  ) async throws {
    var offset = range.lowerBound
    while offset < range.upperBound {
      let count = throttle.pieceSize(
        atMost: Int(min(Int64(ContentLimits.pieceBytes), range.upperBound - offset)))
      try await throttle.waitForTurn(of: count)
      var bytes = try await download.reading { [offset] () throws(Failure) in
        try await disk.run { () throws(Failure) in try file.read(upTo: count, at: offset) }
      }
      if offset + Int64(count) == range.upperBound, let last = bytes.popLast() {
        // The last byte waits until the phone has acknowledged the rest. Otherwise a request that it
        // has given up could count as fetched, while megabytes still lie in buffers.
        try await writer.write(bytes)
        try await writer.waitUntilAcknowledged()
        bytes = [last]
      }
      try await writer.write(bytes)
      download.add(offset..<offset + Int64(count), of: file)
      offset += Int64(count)
    }
    if file.size == 0 { download.add(range, of: file) }
  }

  private func zip(
    of downloads: [Download], named name: String, for guest: Guest, _ request: Request
  )
    throws -> Response
  {
    let zip = try ZipStream(runtime: context.runtime)
    return Response(
      headers: .download(named: name, type: "application/zip"),
      body: .produced(length: nil) { writer in
        guard request.method == .get else { return }
        try await guest.keepPresent {
          var landed: [(Download, TransferSummary)] = []
          for download in downloads {
            try await download.fetch { try await write(download, into: zip, to: writer) }
            if let written = await zip.written { landed.append((download, written)) }
          }
          try await writer.write(zip.finish())
          try await writer.waitUntilAcknowledged()
          // No part of a zip can be opened before its end has arrived.
          for (download, summary) in landed { download.complete(as: summary) }
        }
      })
  }

  private func write(_ download: Download, into zip: ZipStream, to writer: ResponseWriter)
    async throws
  {
    try await download.reading { () throws(Failure) in try await zip.begin(download.files) }
    while let piece = try await download.reading({ () throws(Failure) in try await zip.read() }) {
      try await throttle.pace(piece.count) {
        try await writer.write($0 == piece.indices ? piece : Array(piece[$0]))
      }
      download.files.setProgress(await zip.written?.size ?? 0)
    }
  }
}
