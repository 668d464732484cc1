internal import CCurl
import EarshotIO
import Glibc

/// A connection to a web server, through the proxy and the TLS that its origin calls for.
///
/// Its encryption runs on the executor that reads or writes.
package final class CurlConnection: ByteChannel {
  private let handle: Locked<CurlHandle>
  /// A second descriptor of libcurl's socket, only to wait on.
  private let socket: AsyncDescriptor

  /// It sets no deadline of its own, and ends when its task is cancelled.
  package init(to origin: Origin) async throws {
    let handle = CurlHandle(url: origin.description, bypassingProxies: origin.isLoopback)
    handle.set(CURLOPT_CONNECT_ONLY, 1)
    handle.set(CURLOPT_HTTPPROXYTUNNEL, 1)
    try await handle.perform()
    let number = try systemCall("use the connection") {
      fcntl(earshot_curl_socket(handle.easy), F_DUPFD_CLOEXEC, 0)
    }
    socket = AsyncDescriptor(owning: number)
    self.handle = Locked(handle)
  }

  package func read(upTo limit: Int) async throws -> [UInt8] {
    while true {
      if let bytes = try readNow(upTo: limit) { return bytes }
      try await socket.wait(until: .readable)
    }
  }

  package func write(_ bytes: [UInt8]) async throws {
    var rest = bytes[...]
    while !rest.isEmpty {
      var written = 0
      let code = handle.withLock { handle in
        rest.withUnsafeBytes { curl_easy_send(handle.easy, $0.baseAddress, $0.count, &written) }
      }
      switch code {
      case CURLE_OK: rest = rest.dropFirst(written)
      case CURLE_AGAIN: try await socket.wait(until: .writable)
      default: throw CurlError(code)
      }
    }
  }

  package func close() { socket.close() }

  /// Nil if nothing has arrived. TLS gives one record a call, so this gathers all that there are.
  private func readNow(upTo limit: Int) throws(CurlError) -> [UInt8]? {
    var code = CURLE_OK
    let bytes = [UInt8](unsafeUninitializedCapacity: limit) { buffer, filled in
      handle.withLock { handle in
        var count = 0
        repeat {
          let free = UnsafeMutableBufferPointer(rebasing: buffer[filled..<limit])
          code = curl_easy_recv(handle.easy, free.baseAddress, free.count, &count)
          if code == CURLE_OK { filled += count }
        } while code == CURLE_OK && count > 0 && filled < limit
      }
    }
    if code == CURLE_OK || !bytes.isEmpty { return bytes }
    guard code == CURLE_AGAIN else { throw CurlError(code) }
    return nil
  }
}
