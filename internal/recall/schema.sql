-- One row: how far the store's list of sessions has been read, and the last entry's number.
CREATE TABLE progress (updated INTEGER NOT NULL, last INTEGER NOT NULL) STRICT;
INSERT INTO progress VALUES (0, 0);

-- The user's own documents have the root ''.
CREATE TABLE projects (
    id      INTEGER PRIMARY KEY,
    root    TEXT NOT NULL UNIQUE,
    entries INTEGER NOT NULL DEFAULT 0,
    terms   INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE sessions (
    id      TEXT PRIMARY KEY,
    dir     TEXT NOT NULL,
    updated INTEGER NOT NULL,
    behind  INTEGER NOT NULL, -- its log may go on after the cursor
    cursor  TEXT NOT NULL DEFAULT '{}'
) STRICT, WITHOUT ROWID;
CREATE INDEX sessions_behind ON sessions (dir) WHERE behind;

CREATE TABLE documents (
    root   TEXT NOT NULL,
    source TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (root, source)
) STRICT, WITHOUT ROWID;

CREATE TABLE entries (
    id      INTEGER PRIMARY KEY,
    project INTEGER NOT NULL,
    source  TEXT NOT NULL, -- a session's id, or a document's key
    seq     INTEGER NOT NULL,
    time    INTEGER NOT NULL, -- Unix microseconds
    kind    TEXT NOT NULL,
    name    TEXT NOT NULL, -- a document's id, or what the event is: a prompt, a reply, …
    author  TEXT NOT NULL, -- an agent's id
    agent   TEXT NOT NULL,
    outcome TEXT NOT NULL,
    trainer TEXT NOT NULL,
    grp     TEXT NOT NULL,
    proven  TEXT NOT NULL,
    title   TEXT NOT NULL,
    text    TEXT NOT NULL
) STRICT;
CREATE INDEX entries_by_source ON entries (source, seq);
CREATE INDEX entries_by_project ON entries (project, time);

-- The lowest id that an entry of each day can have: a search since then starts there.
CREATE TABLE days (day INTEGER PRIMARY KEY, lowest INTEGER NOT NULL) STRICT;

-- The entries under each token. A delete rewrites pages instead of leaving a marker.
CREATE VIRTUAL TABLE postings USING fts5(tokens, content='', detail=none, columnsize=0, tokenize=ascii);
INSERT INTO postings (postings, rank) VALUES ('secure-delete', 1);
