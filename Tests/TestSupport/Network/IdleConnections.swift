import Foundation

extension TestHost {
  /// Opens connections that never finish a request. Every other one sends `start`, and no more.
  package func openIdleConnections(
    _ count: Int, to address: String, port: Int, dribbling start: Data
  )
    async throws -> [TestSocket]
  {
    var sockets: [TestSocket] = []
    for number in 0..<count {
      sockets.append(try await TestSocket(from: self, to: address, port: port))
      // The server may have hung up already, to make way for a later one.
      if number.isMultiple(of: 2) { try? await sockets[number].send(start) }
    }
    return sockets
  }
}

extension Data {
  package static let startOfRequest = Data("GET / HTTP/1.1\r\nHost: ".utf8)
  package static let startOfTLSRecord = Data([22, 3, 1, 2, 0, 1])
}
