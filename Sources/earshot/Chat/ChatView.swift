/// A chat's input and output: an interactive terminal, or plain lines.
@MainActor
protocol ChatView: AnyObject, Sendable {
  func show(_ lines: [Line]) throws
  /// Nil at the end of the input.
  func nextEntry() async throws -> String?
  /// Shows why an entry could not be sent, or throws to end the chat.
  func handleSendError(_ error: any Error) throws
  func close()
}
