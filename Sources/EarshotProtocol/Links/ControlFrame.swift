import EarshotEncoding

/// A frame of the control link.
package protocol ControlFrame: Frame {
  /// The link drops the frame instead of sending it to a peer that lacks any of these.
  static var requiredCapabilities: Capabilities { get }
  /// Whether its sender awaits receipts, and so keeps the number that are queued within bounds.
  static var isWindowed: Bool { get }
}

extension ControlFrame {
  package static var requiredCapabilities: Capabilities { [] }
  package static var isWindowed: Bool { false }
}
