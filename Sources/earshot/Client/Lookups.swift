import EarshotClient
import EarshotIO

extension GatewayClient.Peers {
  /// Nil if no peer answers to that name or ID.
  func find(_ text: String) async throws -> Peer? {
    do {
      return try await get(text)
    } catch {
      guard (error as? Problem)?.status == 404 else { throw error }
      return nil
    }
  }

  /// Gives a gateway that has only just started a moment to be found, and else suggests a name.
  func look(for text: String, alsoKnowing others: [String] = []) async throws -> Peer {
    for _ in 1...10 {
      if let peer = try await find(text) { return peer }
      await pause(for: .milliseconds(150))
    }
    let hint = suggestion(for: text, in: try await list().map(\.name.text) + others)
    throw Failure(
      "unknown_peer",
      "No peer here answers to \(text.quoted).\(hint) 'earshot peers' lists them, "
        + "and 'earshot add' meets one by address.")
  }
}

extension GatewayClient.Transfers {
  /// Those that have not settled, oldest first: up to a page in each state.
  func unsettled() async throws -> [Transfer] {
    var found: [TransferID: Transfer] = [:]
    for state in Transfer.State.allCases where !state.isSettled {
      let page = PageRequest(limit: Limits.pageSize.upperBound)
      for transfer in try await list(state: state, page: page).items {
        found[transfer.id] = transfer
      }
    }
    return found.values.sorted { $0.createdAt < $1.createdAt }
  }
}

extension TextIdentifier {
  /// Whether `text` is this ID, or six or more characters from its start.
  func answers(to text: String) -> Bool { text.count >= 6 && rawValue.hasPrefix(text.lowercased()) }
}

extension Array where Element: Identifiable, Element.ID: TextIdentifier {
  /// The only match of `text`; nil if there is none.
  func single(matching text: String) throws(Failure) -> Element? {
    guard count > 1 else { return first }
    let ids = prefix(10).map(\.id.abbreviated).joined(separator: " or ")
    throw Failure("ambiguous", "\(text.quoted) could mean \(ids). Give one of these IDs.")
  }
}
