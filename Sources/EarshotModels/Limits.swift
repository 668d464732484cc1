/// The bounds that the API and the wire protocol both enforce.
public enum Limits {
  public static let nameBytes = 63
  public static let infoPairBytes = 250
  public static let infoBytes = 800
  public static let invitationContextBytes = 4096
  public static let invitationTimeoutSeconds = 1.0...86_400.0
  public static let pendingInvitations = 100
  public static let groupMembers = 64
  /// How many groups one gateway lists at a time: for its owner, and for each app.
  public static let listedGroups = 32
  /// How many members may forward between two others.
  public static let forwarders = 8
  /// In a group with more members than this, idle links are checked and redialled less often.
  package static let smallGroupMembers = 8
  public static let reliableMessageBytes = 1 << 20
  public static let unreliableMessageBytes = 1100
  public static let undeliveredBytesPerPeer = 1 << 30
  public static let folderEntries = 2_000_000
  public static let excludePatterns = 1000
  public static let excludePatternBytes = 4096
  /// In bytes a second.
  public static let sendLimit: ClosedRange<Int64> = 1000...1_000_000_000_000
  public static let keepSeconds = 1...315_360_000
  public static let pageSize = 1...1000
  public static let pinBytes = 64
  public static let guestLinkSeconds = 1.0...604_800.0
  public static let guestLinkPaths = 5000
  public static let apps = 32
  public static let tokensPerApp = 64
  public static let originsPerToken = 16
  public static let originBytes = 300
  public static let declineReasonBytes = 1000
  public static let messageTTLSeconds = 0.01...604_800.0
  /// How long a message with `store: false` waits for a link.
  public static let unstoredAbsence = Duration.seconds(30)

  /// How long messages and transfers wait for an absent member.
  public static let absence = Duration.seconds(7 * 86_400)
  /// How long what was queued may still go out after its sender or recipient has left.
  public static let leavingGrace = Duration.seconds(30)
}
