import EarshotModels
import EarshotSystem

/// The latest unstored messages of one app that have settled, for callers who ask afterwards.
final class UnstoredHistory {
  private static let limit = (count: 1024, bytes: 4 << 20)

  private(set) var sends = Queue<UnstoredSend>()
  private var bytes = 0

  func add(_ sent: UnstoredSend) {
    sends.append(sent)
    bytes += sent.size
    while sends.count > Self.limit.count || bytes > Self.limit.bytes, let oldest = sends.popFirst()
    {
      bytes -= oldest.size
    }
  }

  func remove(in session: SessionID) {
    sends.removeAll { $0.envelope.session == session }
    bytes = sends.elements.reduce(0) { $0 + $1.size }
  }
}
