extension Migration {
  static let updates = Migration(
    name: "updates",
    script: """
      ALTER TABLE transfers ADD COLUMN details BLOB;

      -- What other gateways have delivered, and may update. A row outlives its transfer, and so
      -- holds no name that deleting the history would have to erase.
      CREATE TABLE replicas (
        position INTEGER PRIMARY KEY,
        owner BLOB NOT NULL,          -- a digest of the sender, app, kind and name
        place BLOB NOT NULL UNIQUE,   -- a digest of its path within the downloads folder
        revision TEXT NOT NULL,       -- the transfer that landed there last
        is_updated INTEGER NOT NULL,
        inode INTEGER NOT NULL,
        top BLOB NOT NULL,            -- the index entry of the file or folder itself
        sha256 BLOB,
        index_id TEXT,                -- names the file that lists a folder's entries
        index_count INTEGER NOT NULL, -- how many of that file's entries hold
        missing_since INTEGER
      ) STRICT;
      CREATE INDEX replicas_by_owner ON replicas (owner);

      -- The folders in .earshot-versions, each with what one update has replaced.
      CREATE TABLE kept_versions (
        downloads TEXT NOT NULL,
        name TEXT NOT NULL,
        deadline INTEGER NOT NULL,
        PRIMARY KEY (downloads, name)
      ) STRICT;
      """)
}
