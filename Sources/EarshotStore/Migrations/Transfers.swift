extension Migration {
  static let transfers = Migration(
    name: "transfers",
    script: """
      CREATE TABLE transfers (
        position INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
        peer TEXT NOT NULL,
        source BLOB,                -- where an outgoing one is read from; null for an incoming one
        created_at INTEGER NOT NULL,
        summary BLOB NOT NULL,
        standing BLOB NOT NULL,
        state TEXT NOT NULL,
        transferred INTEGER NOT NULL,
        path TEXT,                  -- where an incoming one landed
        finished_at INTEGER,
        deadline INTEGER NOT NULL,
        parting BLOB,               -- what the deadline means once either end has left the session
        is_uploading INTEGER NOT NULL,
        is_open INTEGER NOT NULL    -- unsettled, or the receiver has yet to confirm the outcome
      ) STRICT;
      CREATE INDEX transfers_by_session ON transfers (session);
      CREATE INDEX transfers_by_state ON transfers (state);
      CREATE INDEX transfers_by_path ON transfers (path) WHERE path IS NOT NULL;
      CREATE INDEX open_transfers ON transfers (peer) WHERE is_open;

      -- A row outlives its transfer until the hidden folder that it stands for is removed.
      CREATE TABLE stagings (
        transfer TEXT PRIMARY KEY,
        downloads TEXT NOT NULL,
        checkpoint BLOB NOT NULL,
        landing BLOB
      ) STRICT;

      CREATE TABLE sender_folders (
        peer TEXT PRIMARY KEY,
        name TEXT NOT NULL UNIQUE COLLATE NOCASE
      ) STRICT;
      """)
}
