internal import CCurl
import EarshotIO
import Glibc

/// One libcurl transfer, with the settings that every outgoing connection shares.
///
/// Safe to share because its owner uses it from one thread at a time. Only cancelling crosses
/// threads, by a lock and a call that libcurl makes for that purpose.
final class CurlHandle: @unchecked Sendable {
  private static let libraryStatus = earshot_curl_start()

  let easy: UnsafeMutableRawPointer?
  /// Unlike `curl_easy_perform`, a multi handle can be woken. It also owns the connection.
  private let multi: UnsafeMutableRawPointer?
  private let errorText = UnsafeMutablePointer<CChar>.allocate(capacity: Int(CURL_ERROR_SIZE))
  private let isCancelled = Locked(false)

  /// libcurl itself reads `https_proxy`, `no_proxy` and their like.
  init(url: String, bypassingProxies: Bool) {
    precondition(Self.libraryStatus == CURLE_OK, "\(CurlError(Self.libraryStatus))")
    easy = curl_easy_init()
    multi = curl_multi_init()
    errorText.initialize(to: 0)
    earshot_curl_set_text(easy, CURLOPT_ERRORBUFFER, errorText)
    earshot_curl_close_sockets_on_exec(easy)
    set(CURLOPT_URL, url)
    set(CURLOPT_NOSIGNAL, 1)
    set(CURLOPT_HTTP_VERSION, Int(CURL_HTTP_VERSION_1_1))
    if bypassingProxies { set(CURLOPT_NOPROXY, "*") }
    chooseAuthorities()
  }

  deinit {
    curl_multi_remove_handle(multi, easy)
    curl_easy_cleanup(easy)
    curl_multi_cleanup(multi)
    errorText.deallocate()
  }

  func set(_ option: CURLoption, _ value: Int) { earshot_curl_set_number(easy, option, value) }
  func set(_ option: CURLoption, _ value: String?) { earshot_curl_set_text(easy, option, value) }

  /// Runs the transfer on a thread of its own, since resolving names and loading CAs can block.
  func perform() async throws {
    let result = await withTaskCancellationHandler {
      await withCheckedContinuation { continuation in
        startThread(named: "curl") { self.run { continuation.resume(returning: $0) } }
      }
    } onCancel: {
      isCancelled.withLock { $0 = true }
      curl_multi_wakeup(multi)
    }
    try result.get()
  }

  private func run(then finish: (Result<Void, any Error>) -> Void) {
    var running: Int32 = 0
    curl_multi_add_handle(multi, easy)
    while curl_multi_perform(multi, &running) == CURLM_OK, running > 0 {
      guard !isCancelled.withLock({ $0 }) else {
        finish(.failure(CancellationError()))
        // This waits for a name look-up that is under way, so the caller has been let go first.
        curl_multi_remove_handle(multi, easy)
        return
      }
      curl_multi_poll(multi, nil, 0, 1000, nil)
    }
    let code = earshot_curl_result(multi)
    guard code != CURLE_OK else { return finish(.success(())) }
    let proxyStatus = earshot_curl_number(easy, CURLINFO_HTTP_CONNECTCODE)
    finish(.failure(CurlError(code, detail: String(cString: errorText), proxyStatus: proxyStatus)))
  }

  /// The curl program honours OpenSSL's two variables, but the library leaves that to its caller.
  private func chooseAuthorities() {
    func variable(_ name: String) -> String? {
      getenv(name).map { String(cString: $0) }.flatMap { $0.isEmpty ? nil : $0 }
    }
    if let folder = variable("SSL_CERT_DIR") {
      set(CURLOPT_CAPATH, folder)
      set(CURLOPT_PROXY_CAPATH, folder)
    }
    // The system's bundle is parsed whole for each connection, while its folder, which holds the
    // same certificates, is searched only for the one that is needed.
    let file = variable("SSL_CERT_FILE")
    if file != nil || earshot_curl_has_ca_folder(easy) {
      set(CURLOPT_CAINFO, file)
      set(CURLOPT_PROXY_CAINFO, file)
    }
  }
}
