/// The bounds that the API and the wire protocol both enforce.
public enum Limits {
  public static let nameBytes = 63
  public static let infoPairBytes = 250
  public static let infoBytes = 800
  public static let invitationContextBytes = 4096
  public static let invitationTimeoutSeconds = 1.0...86_400.0
  public static let pendingInvitations = 100
  public static let groupMembers = 64
  public static let reliableMessageBytes = 1 << 20
  public static let unreliableMessageBytes = 1100
  public static let undeliveredBytesPerPeer = 1 << 30
  public static let folderEntries = 1_000_000
  public static let pageSize = 1...1000

  /// How long messages and transfers wait for an absent member.
  public static let absence = Duration.seconds(7 * 86_400)
  /// How long what was queued may still go out after its sender or recipient has left.
  public static let leavingGrace = Duration.seconds(30)
}
