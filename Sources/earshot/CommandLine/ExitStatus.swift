enum ExitStatus: Int32, CaseIterable {
  case success, failure, usage, noGateway

  var meaning: String {
    switch self {
    case .success: "It was done. What was sent is on the other disk, unless --no-wait was given."
    case .failure: "It was refused, declined or cancelled, or has failed, wholly or in part."
    case .usage: "The command line is wrong."
    case .noGateway: "No gateway is running, or it went away."
    }
  }
}
