internal import CCurl
import EarshotIO

/// Runs one request after another on one connection.
///
/// libcurl runs only while a caller waits for it, so a slow caller slows the server down and no
/// bytes pile up. Safe to share because all but `result` and cancelling is for one exchange at a
/// time, which touches libcurl only on the worker or while the worker is idle.
final class RequestDriver: @unchecked Sendable {
  private static let bufferSize = 256 << 10

  let origin: Origin
  private let handle: CurlHandle
  /// Resolving names and loading CAs can block.
  private let worker = Worker(named: "http")
  private let result = Locked<CURLcode?>(nil)
  private var traffic = Traffic(isRepeatable: true)
  private var headers: UnsafeMutablePointer<curl_slist>?

  var hasSucceeded: Bool { result.withLock { $0 == CURLE_OK } }

  init(to origin: Origin) {
    self.origin = origin
    handle = CurlHandle(url: origin.description, bypassingProxies: origin.isLoopback)
    handle.set(CURLOPT_PATH_AS_IS, 1)
    handle.set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1)
    handle.set(CURLOPT_CONNECTTIMEOUT, 15)
    handle.set(CURLOPT_TCP_KEEPALIVE, 1)
    // Well within a gateway's idle time-out, so that no request crosses the end of its connection.
    handle.set(CURLOPT_MAXAGE_CONN, 30)
    handle.set(CURLOPT_BUFFERSIZE, Self.bufferSize)
    handle.set(CURLOPT_UPLOAD_BUFFERSIZE, Self.bufferSize)
    installCallbacks()
  }

  deinit {
    handle.stop()
    curl_slist_free_all(headers)
  }

  func begin(_ request: HTTPRequest) {
    handle.stop()
    traffic = Traffic(isRepeatable: request.isRepeatable)
    result.withLock { $0 = nil }
    handle.set(CURLOPT_URL, origin.description + request.target)
    handle.set(CURLOPT_CUSTOMREQUEST, request.method)
    let lines = request.headers.map { "\($0): \($1)" } + [prepare(request.body)]
    curl_slist_free_all(headers)
    headers = lines.reduce(nil) { curl_slist_append($0, $1) }
    earshot_curl_set_pointer(handle.easy, CURLOPT_HTTPHEADER, headers)
    handle.start()
  }

  /// Makes a change, and runs libcurl until the goal is reached or the answer has ended well.
  func advance<Value: Sendable>(
    within patience: Duration?, after change: @escaping @Sendable (inout Traffic) -> Void,
    until isReached: @escaping @Sendable (Traffic) -> Bool,
    then take: @escaping @Sendable (inout Traffic) -> Value
  ) async throws -> Value {
    try await withTaskCancellationHandler {
      try await worker.run { [self] in
        try handle.checkCancellation()
        change(&traffic)
        try run(within: patience, until: isReached)
        return take(&traffic)
      }
    } onCancel: {
      handle.cancel()
    }
  }

  private func run(within patience: Duration?, until isReached: (Traffic) -> Bool) throws {
    let start = ContinuousClock.now
    if traffic.isStarved {
      traffic.isStarved = false
      curl_easy_pause(handle.easy, CURLPAUSE_CONT)
    }
    var hasRun = false
    while !isReached(traffic) {
      if let code = result.withLock({ $0 }) {
        guard code != CURLE_OK else { return }
        // A callback aborts only to keep a request that got no answer from being sent again.
        let cause = code == CURLE_ABORTED_BY_CALLBACK ? CURLE_GOT_NOTHING : code
        throw CurlError(cause, proxyStatus: handle.proxyStatus)
      }
      if hasRun {
        if let patience, .now - start > patience { throw TimeoutError(limit: patience) }
        try handle.wait()
      }
      if let code = handle.step() { result.withLock { $0 = code } }
      hasRun = true
    }
  }

  /// Returns the `Expect` header that suits the body.
  private func prepare(_ body: HTTPRequest.Body) -> String {
    handle.set(CURLOPT_HTTPGET, 1)
    handle.set(CURLOPT_FRESH_CONNECT, 0)
    switch body {
    case .none:
      return "Expect:"
    case .whole(let bytes):
      earshot_curl_set_size(handle.easy, CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t(bytes.count))
      earshot_curl_set_pointer(handle.easy, CURLOPT_COPYPOSTFIELDS, bytes + [0])
      return "Expect:"
    case .streamed(let length):
      handle.set(CURLOPT_UPLOAD, 1)
      earshot_curl_set_size(handle.easy, CURLOPT_INFILESIZE_LARGE, curl_off_t(length ?? -1))
      // A kept connection may turn out to be dead, and this body cannot be sent a second time.
      handle.set(CURLOPT_FRESH_CONNECT, 1)
      return "Expect: 100-continue"
    }
  }

  private func installCallbacks() {
    let context = Unmanaged.passUnretained(self).toOpaque()
    for option in [CURLOPT_READDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_PREREQDATA] {
      earshot_curl_set_pointer(handle.easy, option, context)
    }
    earshot_curl_ask_before_sending(handle.easy) { context, _, _, _, _ in
      RequestDriver.at(context)?.traffic.maySend() == true
        ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT
    }
    earshot_curl_set_callback(handle.easy, CURLOPT_READFUNCTION) { start, _, count, context in
      RequestDriver.at(context)?.traffic.fill(.init(start: start, count: count)) ?? 0
    }
    earshot_curl_set_callback(handle.easy, CURLOPT_HEADERFUNCTION) { start, _, count, context in
      RequestDriver.at(context)?.traffic.takeHeadLine(.init(start: start, count: count))
      return count
    }
    earshot_curl_set_callback(handle.easy, CURLOPT_WRITEFUNCTION) { start, _, count, context in
      RequestDriver.at(context)?.traffic.incoming += UnsafeRawBufferPointer(
        start: start, count: count)
      return count
    }
  }

  private static func at(_ context: UnsafeMutableRawPointer?) -> RequestDriver? {
    context.map { Unmanaged.fromOpaque($0).takeUnretainedValue() }
  }
}
