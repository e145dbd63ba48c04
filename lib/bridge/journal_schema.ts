import type { DatabaseKind } from "../system/database.ts";

/** Entries with something to send. It must match the index `outgoing` word for word. */
export const OUTGOING = "(state = 'answered' OR notice IS NOT NULL)";

export const JOURNAL: DatabaseKind = {
  name: "journal",
  migrations: [
    `
    CREATE TABLE messages (
      seq INTEGER PRIMARY KEY,
      id TEXT NOT NULL UNIQUE,
      sender TEXT NOT NULL,
      sender_name TEXT NOT NULL,
      message_id TEXT,
      digest TEXT,
      state TEXT NOT NULL,
      attempts INTEGER NOT NULL DEFAULT 0,
      created_at INTEGER NOT NULL,
      updated_at INTEGER NOT NULL,
      summary TEXT NOT NULL,
      content TEXT,
      answer TEXT,
      error TEXT,
      notice TEXT,
      UNIQUE (message_id, sender)
    ) STRICT;
    CREATE INDEX pending ON messages (sender, seq)
      WHERE (state IN ('received', 'answered') OR notice IS NOT NULL);
    CREATE INDEX held ON messages (sender) WHERE state = 'held'`,
    // Bodies have a table of their own because SQLite rewrites a whole row to change one column.
    // Unfinished channel messages each get a conversation, since the old shared one mixed strangers.
    `
    CREATE TABLE bodies (seq INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;
    INSERT INTO bodies SELECT seq, json_object('text', content -> 'text', 'files', content -> 'files')
      FROM messages WHERE content IS NOT NULL;
    UPDATE messages SET content = json_remove(content, '$.text', '$.files') WHERE content IS NOT NULL;
    UPDATE messages SET sender = 'channel:earlier:' || seq
      WHERE sender LIKE 'channel:%' AND content IS NOT NULL;
    ALTER TABLE messages ADD COLUMN tries INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE messages ADD COLUMN urgent INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE messages ADD COLUMN running INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE messages ADD COLUMN usage TEXT;
    ALTER TABLE messages ADD COLUMN sent_after TEXT;
    ALTER TABLE messages ADD COLUMN sent_digest TEXT;
    ALTER TABLE messages ADD COLUMN kept_length INTEGER;
    UPDATE messages SET tries = attempts;
    UPDATE messages SET kept_length = length(answer) WHERE state = 'delivered' AND length(answer) > 200;
    DROP INDEX pending;
    CREATE INDEX waiting ON messages (sender, urgent DESC, seq) WHERE state = 'received';
    CREATE INDEX outgoing ON messages (sender, seq) WHERE (state = 'answered' OR notice IS NOT NULL);
    CREATE INDEX sent ON messages (sent_digest, updated_at) WHERE sent_digest IS NOT NULL;
    CREATE INDEX kept ON messages (updated_at, kept_length) WHERE kept_length IS NOT NULL;
    CREATE TABLE steps (
      seq INTEGER NOT NULL,
      kind TEXT NOT NULL,
      key TEXT NOT NULL,
      value TEXT NOT NULL,
      UNIQUE (seq, kind, key)
    ) STRICT;
    CREATE TRIGGER forget AFTER DELETE ON messages BEGIN
      DELETE FROM bodies WHERE seq = old.seq;
      DELETE FROM steps WHERE seq = old.seq;
    END;
    CREATE TABLE conversations (
      name TEXT PRIMARY KEY,
      generation INTEGER NOT NULL DEFAULT 0,
      refusals INTEGER NOT NULL DEFAULT 0
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE contexts (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
    CREATE TABLE resets (conversation TEXT NOT NULL, after_seq INTEGER NOT NULL) STRICT;
    CREATE TABLE requests (id TEXT PRIMARY KEY, created_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
    CREATE TABLE tasks (
      id TEXT NOT NULL UNIQUE,
      peer_id TEXT NOT NULL,
      conversation TEXT NOT NULL,
      asked_in TEXT NOT NULL,
      reply_to TEXT NOT NULL,
      rounds INTEGER NOT NULL,
      state TEXT NOT NULL,
      created_at INTEGER NOT NULL
    ) STRICT;
    CREATE TABLE usage (
      day TEXT PRIMARY KEY,
      turns INTEGER NOT NULL,
      input_tokens INTEGER NOT NULL,
      output_tokens INTEGER NOT NULL,
      cost_usd REAL
    ) STRICT, WITHOUT ROWID`,
    `
    CREATE TABLE channel_notices (
      channel_id TEXT PRIMARY KEY,
      sent_after TEXT NOT NULL,
      is_shown INTEGER NOT NULL DEFAULT 0
    ) STRICT, WITHOUT ROWID`,
  ],
};
