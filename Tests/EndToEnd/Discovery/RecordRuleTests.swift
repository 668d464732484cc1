import Foundation
import TestSupport
import Testing

/// What RFC 6762 and RFC 6763 let other responders do.
@Suite(.endToEnd) struct RecordRuleTests {
  @Test func aGoodbyeToTheListingAloneIsEnough() async throws {
    let (alice, responder) = try await (TestGateway.start("alice"), ScriptedResponder())
    let phantom = try await responder.introduce(to: alice)
    try responder.send([phantom.listing.goodbye])
    try await alice.lose(id: phantom.id)
  }

  @Test func aRecordMayGoInAnotherSpellingThanItCame() async throws {
    let (alice, responder) = try await (TestGateway.start("alice"), ScriptedResponder())
    let phantom = try await responder.introduce(to: alice)
    let respelled = phantom.service(inCapitals: true)
    try responder.send([respelled, respelled.goodbye])
    try await alice.lose(id: phantom.id)
  }

  @Test func aPeerThatChangesItsPriorityStaysFound() async throws {
    let (alice, responder) = try await (TestGateway.start("alice"), ScriptedResponder())
    let staying = try await responder.introduce(to: alice)
    let leaving = try await responder.introduce(to: alice)
    try responder.send([
      staying.service(priority: 1), staying.service().goodbye, leaving.listing.goodbye,
    ])
    try await alice.lose(id: leaving.id)
    let last = try await responder.introduce(to: alice)
    #expect(try await alice.foundIDs() == [staying.id, last.id].sorted())
  }

  @Test func anAnswerFromAnotherPortIsIgnored() async throws {
    let (alice, responder) = try await (TestGateway.start("alice"), ScriptedResponder())
    let first = try await responder.introduce(to: alice)
    try await ScriptedResponder(port: 5354).send(ScriptedResponder.Phantom().records)
    let last = try await responder.introduce(to: alice)
    #expect(try await alice.foundIDs() == [first.id, last.id].sorted())
  }
}
