extension Migration {
  static let refusedMessages = Migration(
    name: "refused-messages",
    script: """
      -- The latest that each peer was told would never be stored.
      CREATE TABLE refused_messages (
        position INTEGER PRIMARY KEY,
        peer TEXT NOT NULL,
        id TEXT NOT NULL,
        cause BLOB NOT NULL,
        UNIQUE (peer, id)
      ) STRICT;
      """)
}
