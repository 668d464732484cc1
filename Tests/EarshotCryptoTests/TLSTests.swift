import EarshotRuntime
import EarshotSystem
import Glibc
import Testing

@testable import EarshotCrypto

/// Both ends of a TLS connection over a socket pair.
struct TLSPair {
  let client: TLSConnection
  let server: TLSConnection

  init(client: Identity, server: Identity, bytesPerKey: Int = .max) async throws {
    let (near, far) = try AsyncDescriptor.pair()
    async let accepted = TLSConnection(over: far, as: .server, context: .init(identity: server))
    self.client = try await TLSConnection(
      over: near, as: .client, context: .init(identity: client, bytesPerKey: bytesPerKey))
    self.server = try await accepted
  }
}

extension TLSConnection {
  fileprivate func read(exactly count: Int) async throws -> [UInt8] {
    let buffer = UnsafeMutableRawBufferPointer.allocate(byteCount: count, alignment: 1)
    defer { buffer.deallocate() }
    var filled = 0
    while filled < count { filled += try await read(into: .init(rebasing: buffer[filled...])) }
    return Array(buffer)
  }
}

@Suite(.timeLimit(.minutes(10))) struct TLSTests {
  private let ada: Identity
  private let bob: Identity

  init() throws {
    ada = try Identity(pem: Identity.generatePEM())
    bob = try Identity(pem: Identity.generatePEM())
  }

  @Test(arguments: Cipher.allCases, Cipher.allCases)
  func chaChaIsUsedIfEitherEndPrefersIt(client: Cipher, server: Cipher) async throws {
    let (near, far) = try AsyncDescriptor.pair()
    async let accepted = TLSConnection(
      over: far, as: .server, context: .init(identity: bob, preferring: server))
    let dialled = try await TLSConnection(
      over: near, as: .client, context: .init(identity: ada, preferring: client))
    let wanted: Cipher = [client, server].contains(.chaCha) ? .chaCha : .aes
    #expect(try await [dialled.cipher, accepted.cipher] == [wanted, wanted])
  }

  @Test(arguments: [
    ("OPENSSL_ia32cap=0xfffa3203078bfffd:0x40069c219c07ab", Cipher.aes),
    ("OPENSSL_ia32cap=0xfdfa3201078bfffd:0x40069c019c07ab env:~0x200000200000000", .chaCha),
    ("OPENSSL_armcap=0xbd", .aes), ("OPENSSL_armcap=0x81", .chaCha), ("", .aes),
  ])
  func aProcessorWithoutAESInstructionsPrefersChaCha(settings: String, fastest: Cipher) {
    #expect(Cipher.fastest(with: settings) == fastest)
  }

  @Test func eachEndLearnsTheOthersKey() async throws {
    let pair = try await TLSPair(client: ada, server: bob)
    #expect(pair.client.peer == bob.id)
    #expect(pair.server.peer == ada.id)
  }

  @Test func anExportedSecretBelongsToOneConnectionAndLabel() async throws {
    let pair = try await TLSPair(client: ada, server: bob)
    let other = try await TLSPair(client: ada, server: bob)
    let secret = pair.client.exportedSecret(label: "one", count: 32)
    #expect(pair.server.exportedSecret(label: "one", count: 32) == secret)
    #expect(pair.server.exportedSecret(label: "two", count: 32) != secret)
    #expect(other.server.exportedSecret(label: "one", count: 32) != secret)
  }

  @Test(arguments: [false, true])
  func aWriterWaitsForItsReaderAndNothingIsLost(largeBuffers: Bool) async throws {
    let pair = try await TLSPair(client: ada, server: bob)
    if largeBuffers { for end in [pair.client, pair.server] { end.useLargeBuffers() } }
    let sent = randomBytes(8 << 20 + 1)
    let isWritten = Locked(false)
    let writing = Task {
      try await pair.client.write(sent)
      try await pair.client.flush()
      isWritten.withLock { $0 = true }
    }
    let start = try await pair.server.read(exactly: 1 << 20)
    #expect(!isWritten.withLock { $0 })
    let rest = try await pair.server.read(exactly: sent.count - start.count)
    try await writing.value
    #expect(SHA256.digest(start + rest) == SHA256.digest(sent))
  }

  @Network @Test(arguments: [false, true])
  func bothEndsCanWriteWhileTheyRead(largeBuffers: Bool) async throws {
    let pair = try await TLSPair(client: ada, server: bob)
    let sent = randomBytes(2 << 20)
    let ends = [pair.client, pair.server]
    if largeBuffers { for end in ends { end.useLargeBuffers() } }
    let writers = ends.map { end in
      Task {
        try await end.write(sent)
        try await end.flush()
      }
    }
    let readers = ends.map { end in Task { try await end.read(exactly: sent.count) } }
    for writer in writers { try await writer.value }
    for reader in readers { #expect(try await SHA256.digest(reader.value) == SHA256.digest(sent)) }
  }

  @Test(arguments: [false, true])
  func aKeyIsChangedOnceItHasSealedItsShare(largeBuffers: Bool) async throws {
    func bytesOnTheWire(bytesPerKey: Int) async throws -> Int32 {
      let pair = try await TLSPair(client: ada, server: bob, bytesPerKey: bytesPerKey)
      if largeBuffers { for end in [pair.client, pair.server] { end.useLargeBuffers() } }
      let sent = randomBytes(100)
      for _ in 0..<5 { try await pair.client.write(sent) }
      try await pair.client.flush()
      var waiting: Int32 = 0
      _ = ioctl(pair.server.socket.number, UInt(FIONREAD), &waiting)
      #expect(try await pair.server.read(exactly: 500) == sent + sent + sent + sent + sent)
      return waiting
    }
    let keyUpdateRecord: Int32 = 27
    let extra = try await bytesOnTheWire(bytesPerKey: 200) - bytesOnTheWire(bytesPerKey: .max)
    #expect(extra == 2 * keyUpdateRecord)
  }

  @Test func whatHadBeenReadAheadSurvivesTheChangeToLargeBuffers() async throws {
    let pair = try await TLSPair(client: ada, server: bob)
    let sent = randomBytes(50_000)
    try await pair.client.write([1])
    try await pair.client.write(sent)
    #expect(try await pair.server.read(exactly: 1) == [1])
    pair.server.useLargeBuffers()
    #expect(try await pair.server.read(exactly: sent.count) == sent)
  }

  @Test func whatWasSentBeforeACloseIsStillRead() async throws {
    let pair = try await TLSPair(client: ada, server: bob)
    try await pair.client.write([1, 2, 3])
    pair.client.close()
    #expect(try await pair.server.read(exactly: 3) == [1, 2, 3])
    await #expect(throws: ConnectionClosed.self) { try await pair.server.read(exactly: 1) }
  }

  @Test func aClientThatSpeaksNoTLSFailsTheHandshake() async throws {
    let (near, far) = try AsyncDescriptor.pair()
    try await near.write(Array("GET / HTTP/1.1\r\n\r\n".utf8))
    await #expect(throws: OpenSSLError.self) {
      try await TLSConnection(over: far, as: .server, context: TLSContext(identity: bob))
    }
  }
}
