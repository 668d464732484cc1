import EarshotModels
import EarshotSystem
import Glibc

/// The interactive chat: messages scroll above the line that is being edited.
@MainActor
final class ChatScreen: ChatView {
  private static let (pasteMarksOn, pasteMarksOff) = ("\u{1B}[?2004h", "\u{1B}[?2004l")
  private static let clearLine = "\r\u{1B}[K"

  private let console = Console.output
  private var original = termios()
  private var decoder = KeyDecoder()
  private var unread: ArraySlice<Key> = []
  private var editor = LineEditor()

  init() throws {
    try systemCall("use the terminal") { tcgetattr(STDIN_FILENO, &original) }
    try open()
  }

  func close() {
    // A terminal that has gone needs no restoring.
    try? console.write(Self.clearLine + Self.pasteMarksOff)
    tcsetattr(STDIN_FILENO, TCSANOW, &original)
  }

  func show(_ lines: [Line]) throws {
    try console.write(Self.clearLine)
    try console.show(lines)
    try drawInputLine()
  }

  func nextEntry() async throws -> String? {
    while true {
      switch unread.popFirst() {
      case nil:
        try drawInputLine()
        guard let bytes = try await Input.standard.read() else { return nil }
        unread = decoder.keys(in: bytes)[...]
      case .enter: return editor.take()
      case .interrupt where editor.isEmpty, .endOfInput where editor.isEmpty: return nil
      case .interrupt: _ = editor.take()
      case .suspend:
        close()
        raiseAtOnce(SIGTSTP)
        try open()
      case let key?: editor.edit(with: key)
      }
    }
  }

  func handleSendError(_ error: any Error) throws {
    editor.edit(with: .previous)
    try show(["\("Not sent.", .red) \(String(describing: error))"])
  }

  private func open() throws {
    var raw = original
    raw.c_lflag &= ~tcflag_t(ICANON | ECHO | ISIG | IEXTEN)
    raw.c_iflag &= ~tcflag_t(ICRNL)
    withUnsafeMutableBytes(of: &raw.c_cc) { ($0[Int(VMIN)], $0[Int(VTIME)]) = (1, 0) }
    try systemCall("use the terminal") { tcsetattr(STDIN_FILENO, TCSANOW, &raw) }
    try console.write(Self.pasteMarksOn)
  }

  /// Writing the first part twice leaves the cursor in place, however wide its characters are drawn.
  private func drawInputLine() throws {
    let (before, after) = editor.window(width: console.columns - 4)
    let start = "\r> \(before)"
    try console.write("\(start)\(after)\u{1B}[K\(after.isEmpty ? "" : start)")
  }
}
