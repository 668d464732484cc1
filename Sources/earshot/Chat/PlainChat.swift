import EarshotModels

/// Plain lines in and out, for a pipe or a terminal that cannot draw.
@MainActor
final class PlainChat: ChatView {
  private var unread: ArraySlice<UInt8> = []

  func show(_ lines: [Line]) throws { try Console.output.show(lines) }
  func handleSendError(_ error: any Error) throws { throw error }
  func close() {}

  func nextEntry() async throws -> String? {
    var line: [UInt8] = []
    while line.count <= Limits.reliableMessageBytes {
      let start = unread.prefix { $0 != UInt8(ascii: "\n") }
      line += start
      unread = unread[start.endIndex...]
      if unread.popFirst() != nil { return try Self.text(of: line) }
      guard let bytes = try await Input.standard.read() else {
        return line.isEmpty ? nil : try Self.text(of: line)
      }
      unread = bytes[...]
    }
    throw Failure("message_too_large", "A line is over 1 MiB. 'earshot send' sends a file.")
  }

  private static func text(of line: [UInt8]) throws(Failure) -> String {
    let bytes = line.dropLast(line.last == UInt8(ascii: "\r") ? 1 : 0)
    guard let text = String(validating: bytes, as: UTF8.self) else {
      throw Failure(
        "not_utf8",
        "The line \(String(decoding: bytes, as: UTF8.self).quoted) is not UTF-8, so the chat ends "
          + "before it. Convert the input with iconv.")
    }
    return text
  }
}
