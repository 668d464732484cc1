/// The two ends of a chat at which a person or a script sits.
@MainActor
protocol ChatView: AnyObject, Sendable {
  func show(_ lines: [Line]) throws
  /// Nil when there is no more to say.
  func nextEntry() async throws -> String?
  /// Deals with an entry that could not be sent.
  func giveBack(because error: any Error) throws
  func close()
}
