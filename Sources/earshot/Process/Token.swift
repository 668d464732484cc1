import EarshotProtocol

extension String {
  /// The token that this text holds, less any space around it; nil if no header could carry it.
  var asToken: String? {
    let words = drop { $0 == "\u{FEFF}" }.split(whereSeparator: \.isWhitespace).map(String.init)
    return words.count == 1 ? words.first(where: RelayProtocol.isValid(token:)) : nil
  }
}

extension Environment {
  /// Tokens have no option, because `ps` shows options to every user.
  func token(in variable: String) throws(UsageError) -> String? {
    guard let text = self[variable] else { return nil }
    guard let token = text.asToken else {
      throw UsageError("\(variable): A token takes 1 to 512 ASCII characters, with no spaces.")
    }
    return token
  }
}
