import EarshotDomain
import EarshotModels

/// An unstored message at its sender.
final class UnstoredSend {
  let number: Int64
  let envelope: Envelope
  /// The position of the latest stored message that was sent before it.
  let barrier: Int64
  /// As callers see it.
  var message: Message

  init(number: Int64, _ envelope: Envelope, behind barrier: Int64, as message: Message) {
    self.number = number
    self.envelope = envelope
    self.barrier = barrier
    self.message = message
  }

  var size: Int { envelope.body.count }
}
