import EarshotDomain
import EarshotFiles
import EarshotModels
import EarshotRuntime

/// Holds an update back until what was sent before it under the same name has landed. Otherwise it
/// could find no copy yet, or be replaced by an older version.
@Network
struct UpdateOrder {
  struct Name: Hashable {
    let flow: Flow
    let name: FileName
  }

  /// The outgoing transfers that are neither settled nor paused.
  private var active: [Name: [LiveTransfer]] = [:]

  /// Call it whenever a transfer changes. Returns the update whose turn has come by that, if any.
  mutating func note(_ transfer: LiveTransfer, as name: Name) -> LiveTransfer? {
    let index = active[name]?.firstIndex { $0 === transfer }
    if transfer.record.lifecycle.shared.isActive {
      if index == nil { active[name, default: []].append(transfer) }
      return nil
    }
    guard let index else { return nil }
    active[name]?.remove(at: index)
    guard let oldest = active[name]?.min(by: { $0.rank < $1.rank }) else {
      active[name] = nil
      return nil
    }
    return oldest.record.summary.isUpdate ? oldest : nil
  }

  func holds(_ transfer: LiveTransfer, as name: Name) -> Bool {
    transfer.record.summary.isUpdate && active[name]?.contains { $0.rank < transfer.rank } == true
  }
}
