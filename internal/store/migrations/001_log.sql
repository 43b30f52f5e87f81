CREATE TABLE sessions (
    key     INTEGER PRIMARY KEY AUTOINCREMENT,
    id      TEXT NOT NULL UNIQUE,
    dir     TEXT NOT NULL,
    title   TEXT NOT NULL,
    status  TEXT NOT NULL,
    cost    TEXT NOT NULL,
    updated INTEGER NOT NULL -- Unix microseconds
) STRICT;
CREATE INDEX sessions_by_dir ON sessions (dir, updated);
CREATE INDEX sessions_by_time ON sessions (updated);

-- An id is the session's key shifted left by 32 bits, plus the event's number:
-- a session's log is one range of the table, and needs no index of its own.
CREATE TABLE events (
    id    INTEGER PRIMARY KEY,
    agent TEXT NOT NULL,
    data  TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_agent ON events (agent);

-- A cache of the state that a prefix of the log gives. Deleting it loses nothing.
CREATE TABLE snapshots (
    session INTEGER PRIMARY KEY,
    data    BLOB NOT NULL
) STRICT;

-- The rules that a person approved for always, by repository.
CREATE TABLE grants (
    root TEXT NOT NULL,
    rule TEXT NOT NULL,
    PRIMARY KEY (root, rule)
) STRICT, WITHOUT ROWID;
