import EarshotIO
import EarshotModels

/// What has changed in memory and has been refused by the store, as on a full disk.
///
/// Each is saved again, as it stands by then, every second until the store takes it.
@Network
final class Arrears<Key: Hashable> {
  var saveAgain: ([Key]) -> Void = { _ in }

  private let kind: String
  private let alarm = Alarm()
  private var owed: Set<Key> = []

  /// `kind` is what the log calls one of them.
  init(of kind: String) { self.kind = kind }

  /// Takes the outcome of each attempt to save.
  func note(_ result: Result<Void, Problem>, for key: Key) {
    guard case .failure(let problem) = result else { return drop(key) }
    if owed.insert(key).inserted { Log.error("Cannot save the \(kind) \(key) yet: \(problem)") }
    guard !alarm.isSet else { return }
    alarm.set(after: .seconds(1)) { [self] in if !owed.isEmpty { saveAgain(Array(owed)) } }
  }

  func drop(_ key: Key) { owed.remove(key) }
}
