import EarshotModels

/// One message or transfer.
package enum SendID: Hashable, Sendable {
  case message(MessageID)
  case transfer(TransferID)
}
