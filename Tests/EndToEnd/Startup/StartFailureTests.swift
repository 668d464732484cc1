import Foundation
import TestSupport
import Testing

@Suite(.endToEnd) struct StartFailureTests {
  private func expectFailure(
    of gateway: TestGateway, options: [String] = [], naming causes: String...,
    at caller: SourceLocation = #_sourceLocation
  ) async throws {
    let outcome = try await gateway.launch(options: options).wait()
    #expect(outcome.status == 1 && outcome.output.isEmpty, sourceLocation: caller)
    #expect(outcome.errors.split(separator: "\n").count == 1, sourceLocation: caller)
    for cause in causes { #expect(outcome.errors.contains(cause), sourceLocation: caller) }
  }

  @Test func aTakenPortEndsTheStartBeforeAnyPeerHearsOfIt() async throws {
    let first = try await TestGateway.start("first", options: ["--http", "127.0.0.1:8000"])
    let events = try await first.events()
    let second = try TestGateway("second", on: first.host)
    try await expectFailure(of: second, options: ["--http", "8000"], naming: "8000", "--http")
    try await expectFailure(of: second, options: ["--port", "7471"], naming: "7471", "--port")

    try await second.start(options: ["--name", "third"])
    #expect(try await events.next("peer.found").name == "third")
    #expect(try await second.get("/self").port != 7471)
  }

  @Test func aDataFolderInUseIsLeftToItsGateway() async throws {
    let gateway = try await TestGateway.start("ada", on: .start(.unplugged))
    try await expectFailure(of: gateway, naming: gateway.dataFolder, "--data-dir")
    #expect(try gateway.folder.text("data/url") == gateway.url + "\n")
    #expect(try await gateway.get("/self").id == gateway.id)
  }

  @Test func aDataFolderThatCannotBeWrittenIsNamed() async throws {
    let gateway = try TestGateway("ada", on: await .start(.unplugged))
    try #require(mkdir(gateway.dataFolder, 0o500) == 0)
    try await expectFailure(of: gateway, naming: gateway.dataFolder, "Permission denied")
    let file = try gateway.folder.write("file", "")
    try await expectFailure(of: gateway, options: ["--data-dir", file], naming: file)
  }

  @Test(arguments: ["--identity", "--ca", "--send-from"])
  func aPathThatIsMissingOrOfTheWrongKindIsNamed(option: String) async throws {
    let gateway = try TestGateway("ada", on: await .start(.unplugged))
    for path in [gateway.folder["missing"], try gateway.folder.write("notes.txt", "No PEM.")] {
      try await expectFailure(of: gateway, options: [option, path], naming: path)
    }
  }

  @Test(arguments: ["identity.pem", "earshot.db", "token"])
  func aDamagedFileEndsTheStartAndIsKept(name: String) async throws {
    let gateway = try TestGateway("ada", on: await .start(.unplugged))
    let damage = String(repeating: "Not what it was. ", count: 100)
    try gateway.folder.write("data/\(name)", damage)
    try await expectFailure(of: gateway, naming: gateway.dataFolder)
    #expect(try gateway.folder.text("data/\(name)") == damage)
  }
}
