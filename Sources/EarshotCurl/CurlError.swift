internal import CCurl

/// Why libcurl could not make or use a connection.
package struct CurlError: Error, CustomStringConvertible {
  package enum Kind: Sendable {
    case unknownHost, unreachable, proxy, certificate, trustStore, tls, other
  }

  package let kind: Kind
  /// In libcurl's words.
  package let description: String

  /// `proxyStatus` is what a proxy answered to CONNECT, and 0 if none did.
  init(_ code: CURLcode, detail: String = "", proxyStatus: Int = 0) {
    // libcurl quotes a proxy setting that it cannot use, password included.
    description =
      detail.isEmpty || detail.contains("@") ? String(cString: curl_easy_strerror(code)) : detail
    kind =
      switch code {
      case _ where proxyStatus >= 300: .proxy
      case CURLE_COULDNT_RESOLVE_PROXY, CURLE_PROXY: .proxy
      case CURLE_COULDNT_RESOLVE_HOST: .unknownHost
      case CURLE_COULDNT_CONNECT, CURLE_OPERATION_TIMEDOUT: .unreachable
      case CURLE_PEER_FAILED_VERIFICATION: .certificate
      case CURLE_SSL_CACERT_BADFILE: .trustStore
      case CURLE_SSL_CONNECT_ERROR: .tls
      default: .other
      }
  }
}
