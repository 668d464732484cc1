import EarshotDomain
import EarshotModels

extension RelayStatus {
  /// The status as diagnostics, which people paste into reports, and so without the secret.
  func checks(of url: RelayURL, hasDuplicateKey: Bool) -> [Diagnostics.Check] {
    let duplicate = Diagnostics.Check(
      topic: .relay, status: .error, code: "relay_twin",
      summary: "Another gateway in the relay's room has this gateway's key.",
      advice: "A data folder was copied. Start one of the two with a new, empty data folder.")
    return [check(of: url)] + (hasDuplicateKey ? [duplicate] : [])
  }

  private func check(of url: RelayURL) -> Diagnostics.Check {
    switch state {
    case .connecting:
      Diagnostics.Check(
        topic: .relay, status: .warning, code: "relay_connecting",
        summary: "Connecting to the relay at \(url).", advice: error?.detail ?? "Wait a moment.")
    case .failed:
      Diagnostics.Check(
        topic: .relay, status: .error, code: error?.code ?? "relay_unreachable",
        summary: "The relay at \(url) cannot be used. The gateway keeps trying.",
        advice: error?.detail)
    case .connected where peers == 0:
      Diagnostics.Check(
        topic: .relay, status: .warning, code: "relay_room_empty",
        summary: "Connected to the relay at \(url), but the room is empty.",
        advice: "Share this gateway's whole relay link, with the secret after #, and have the "
          + "others use it. The relay's address alone gives each gateway a room of its own.")
    case .connected:
      Diagnostics.Check(
        topic: .relay, status: .ok, code: "relay_connected",
        summary: "Connected to the relay at \(url), with \(peers) other "
          + "\(peers == 1 ? "gateway" : "gateways") in the room.")
    }
  }
}
