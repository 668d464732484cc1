import EarshotHTTP
import EarshotModels
import EarshotRuntime
import EarshotSystem
import Foundation
import RuntimeTestSupport
import TestSupport
import Testing

@Suite struct ServerTests {
  @Test func bothLoopbackAddressesShareOneFreePort() async throws {
    let clock = VirtualClock()
    let server = try HTTPServer(
      addresses: [loopback(), loopback("::1")], options: .patient(), runtime: Runtime(clock: clock)
    ) {
      .text("\($0.remoteAddress?.host.description ?? "") \($0.localUser == geteuid())")
    }
    #expect(Set(server.addresses.map(\.port)).count == 1)
    for address in server.addresses {
      #expect(try await client(of: address).request("GET", "/").text == "\(address.host) true")
    }
    await clock.fastForward { await server.stop() }
  }

  @Test func aTakenPortIsOneClearFailure() throws {
    let holder = try AsyncDescriptor.listening(on: loopback())
    let taken = try #require(holder.localAddress)
    let failure = #expect(throws: Failure.self) {
      try HTTPServer(addresses: [taken], runtime: Runtime()) { _ in .noContent }
    }
    #expect(failure?.code == "port_in_use")
    #expect(failure?.detail.contains("\(taken)") == true)
    withExtendedLifetime(holder) {}
  }

  @Test func aHandlerIsCancelledWhenItsClientLeaves() async throws {
    let started = Observed<Bool>()
    let cancelled = Observed<Bool>()
    try await withServer { _ in
      started.set(true)
      cancelled.set(await !Runtime.shared.sleep(for: .seconds(600)))
      return .noContent
    } test: { client in
      let exchange = try await client.open("GET", "/")
      try await started.value()
      exchange.hangUp()
      #expect(try await cancelled.value())
    }
  }

  @Test func aClientThatHasClosedIsNobody() async throws {
    let user = Observed<uid_t?>()
    try await withServer { request in
      await Runtime.shared.sleep(for: .seconds(600))
      user.set(request.localUser)
      return .noContent
    } test: { client in
      try await client.open("GET", "/").hangUp()
      #expect(try await user.value() == nil)
    }
  }

  @Test func stoppingEndsWaitingHandlersAndOutlastsStuckOnes() async throws {
    let started = Locked(0)
    let stuck = Locked<CheckedContinuation<Void, Never>?>(nil)
    let clock = VirtualClock()
    let server = try HTTPServer(
      addresses: [loopback()], options: .patient(), runtime: Runtime(clock: clock)
    ) { request in
      started.withLock { $0 += 1 }
      if request.path == ["stuck"] {
        await withCheckedContinuation { waiter in stuck.withLock { $0 = waiter } }
      }
      try await Task.sleep(for: .seconds(600))
      return .noContent
    }
    let client = try client(of: server.addresses[0])
    let waiting = try await client.open("GET", "/waiting")
    let unanswered = try await client.open("GET", "/stuck")
    try await eventually("both run") { started.withLock { $0 } == 2 }

    let stopping = Task { await server.stop() }
    #expect(try await waiting.response().status == 503)
    await clock.fastForward { await stopping.value }
    await #expect(throws: TestFailure.self) { try await unanswered.response() }
    #expect(server.connectionCount == 0)
    stuck.withLock { $0 }?.resume()
    await server.stop()
  }

  @Test func aClientThatEndsItsSideStillGetsItsAnswerUnlessTheRequestIsLive() async throws {
    let clock = VirtualClock()
    try await withServer(options: .patient(halfCloseGrace: .seconds(600)), clock: clock) {
      request in
      if request.path == ["live"] { request.disableIdleTimeout() }
      try await Task.sleep(for: request.path == ["live"] ? .seconds(600) : .milliseconds(300))
      return Response(body: .bytes(try await request.body.collect(upTo: 10)))
    } test: { client in
      // The library treats its oldest connection differently, so that must be another.
      _ = try await client.request("GET", "/")
      for (path, status) in [("/plain", 200), ("/live", 503)] {
        let socket = try await client.connect()
        try await socket.send("POST \(path) HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\nhi")
        shutdown(socket.descriptor, Int32(SHUT_WR))
        #expect(try await TestExchange(socket: socket).response().status == status)
        _ = try await clock.fastForward { try await socket.receiveAll() }
      }
    }
  }

  /// The sizes lie around the point at which a sender is held back.
  @Test(arguments: [512, 528, 544, 560, 576, 592].map { (kibibytes: Int) in kibibytes << 10 })
  func anUploadThatIsHeldBackSurvivesItsClientEndingItsSide(size: Int) async throws {
    try await withServer(options: .patient(halfCloseGrace: .seconds(600))) { request in
      var first: [UInt8] = []
      _ = try await request.body.read(into: &first)
      try await Task.sleep(for: .milliseconds(300))
      return .text("\(try await request.body.collect(upTo: size + 1).count + first.count)")
    } test: { client in
      _ = try await client.request("GET", "/")
      let exchange = try await client.open("PUT", "/", headers: ["Content-Length": "\(size)"])
      try await exchange.socket.send(Data(count: size))
      shutdown(exchange.socket.descriptor, Int32(SHUT_WR))
      #expect(try await exchange.response().text == "\(size)")
    }
  }

  @Test func aStoppedServerLeavesNoTaskTimerThreadOrDescriptor() async {
    await #expect(processExitsWith: .success) {
      let before = try await ProcessResources.baseline()
      let clock = VirtualClock()
      let runtime = Runtime(clock: clock)
      let started = Observed<Bool>()
      let server = try HTTPServer(addresses: [loopback()], options: .patient(), runtime: runtime) {
        request in
        await request.worker.run { started.set(true) }
        await runtime.sleep(for: .seconds(600))
        return .noContent
      }
      do {
        let exchange = try await client(of: server.addresses[0]).open("GET", "/")
        try await started.value()
        await clock.fastForward { await server.stop() }
        await runtime.shutDown()
        withExtendedLifetime(exchange) {}
      }
      #expect(clock.timerCount == 0)
      await before.expectNoLeak()
      withExtendedLifetime(server) {}
    }
  }

  @Test func aWholeURLAsTargetNamesTheHost() async throws {
    try await withServer { request in
      .text("\(request.headers.all("Host")) \(request.path) \(request.query.names)")
    } test: { client in
      let answer = try await client.answer(to: "GET HTTP://b:1/x/y?z HTTP/1.1\r\nHost: a\r\n\r\n")
      #expect(answer.text == #"["b:1"] ["x", "y"] ["z"]"#)
    }
  }

  @Test(arguments: [
    ("If-None-Match", #""0", W/"1""#, 304), ("If-None-Match", "*", 304),
    ("If-None-Match", #""0""#, 200), ("If-Match", #""0","1""#, 200), ("If-Match", #"W/"1""#, 412),
  ])
  func aConditionIsHeldAgainstTheETag(header: String, value: String, status: Int) async throws {
    let handler = ([Preconditions()] as [any Middleware]).chained { _ in
      Response(headers: ["ETag": #""1""#], body: .bytes([1]))
    }
    try await withServer(handler) { client async throws in
      #expect(try await client.request("GET", "/", headers: [header: value]).status == status)
    }
  }

  @Test func aSilentUploadOutlivesTheIdleTimeoutOnlyIfItMay() async throws {
    let (patientReads, otherReads) = (Observed<Bool>(), Observed<Bool>())
    try await withServer(options: .init(idleTimeout: .seconds(2))) { request in
      if request.path == ["patient"] { request.disableIdleTimeout() }
      (request.path == ["patient"] ? patientReads : otherReads).set(true)
      return Response(body: .bytes(try await request.body.collect(upTo: 10)))
    } test: { client in
      let patient = try await client.open("PUT", "/patient", until: patientReads)
      let other = try await client.open("PUT", "/other", until: otherReads)
      await #expect(throws: TestFailure.self) { try await other.response() }
      try await patient.send(Data("late".utf8))
      try await patient.finishSending()
      #expect(try await patient.response().text == "late")
    }
  }

  @Test(arguments: [
    "GET / HTTP/1.1\r\n\r\n",
    "GET / HTTP/1.1\r\nHost: a\r\nHost: b\r\n\r\n",
    "GET ftp://a/ HTTP/1.1\r\nHost: a\r\n\r\n",
    "PUT / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding : chunked\r\n\r\n",
    "PUT / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
    "PUT / HTTP/1.1\r\nHost: a\r\nContent-Range: bytes 5-9/10\r\n\r\n",
    "PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 0\r\nContent-Length: 1\r\n\r\n",
    "PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
    "PUT / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: gzip\r\n\r\n",
  ])
  func anAmbiguousRequestIsRefused(request: String) async throws {
    try await withServer { _ in
      .noContent
    } test: { client in
      let answer = try await client.answer(to: request)
      #expect(answer.status == 400)
      #expect(try answer.json.code == "malformed_request")
    }
  }

  @Test func anUpgradeInHTTP10IsIgnored() async throws {
    try await withServer {
      .text($0.headers["Upgrade"] ?? "none")
    } test: { client async throws in
      let socket = try await client.connect()
      try await socket.send("GET / HTTP/1.0\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
      #expect(try await TestExchange(socket: socket).response().text == "none")
    }
  }

  /// A handler that takes its time has the connection suspended first.
  @Test(arguments: [0, 100])
  func anUpgradeHandsOverTheSocketAndTheEarlyBytes(afterMilliseconds delay: Int) async throws {
    let clock = VirtualClock()
    let server = try HTTPServer(
      addresses: [loopback()], options: .patient(), runtime: Runtime(clock: clock)
    ) { _ in
      await Runtime.shared.sleep(for: .milliseconds(delay))
      return .upgrade(to: "echo") { socket, early in
        var (sendsAtOnce, size) = (Int32(0), socklen_t(4))
        getsockopt(socket.number, Int32(IPPROTO_TCP), TCP_NODELAY, &sendsAtOnce, &size)
        #expect(sendsAtOnce != 0, "Nagle's algorithm would hold small frames back.")
        await #expect(throws: Never.self) {
          try await socket.write(early)
          while case let more = try await socket.read(upTo: 100), !more.isEmpty {
            try await socket.write(more)
          }
        }
      }
    }
    let socket = try await client(of: server.addresses[0]).connect()
    try await socket.send(
      "GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\nearly,")
    let exchange = TestExchange(socket: socket)
    let head = try await exchange.head()
    #expect(head.status == 101)
    #expect(head.headers["connection"] == "Upgrade")
    try await eventually("the server lets go of it") { server.connectionCount == 0 }
    await server.stop()

    try await socket.send("late")
    shutdown(socket.descriptor, Int32(SHUT_WR))
    #expect(try await exchange.response().text == "early,late")
  }
}
