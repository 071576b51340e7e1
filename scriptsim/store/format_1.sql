CREATE TABLE sweeps (
    id INTEGER PRIMARY KEY,
    scenario TEXT NOT NULL,
    size INTEGER NOT NULL,
    fork TEXT
);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    ended_by TEXT,
    seed INTEGER NOT NULL,
    parent INTEGER REFERENCES runs,
    fork_turn INTEGER,
    fork_token INTEGER,
    sweep INTEGER REFERENCES sweeps,
    sweep_index INTEGER,
    trial INTEGER, -- the runs of a sweep that share a seed and an item
    condition TEXT NOT NULL,
    started_at TEXT NOT NULL,
    seconds REAL NOT NULL DEFAULT 0,
    drafts_proposed INTEGER NOT NULL DEFAULT 0,
    drafts_accepted INTEGER NOT NULL DEFAULT 0,
    writer TEXT,
    versions TEXT NOT NULL,
    scenario TEXT NOT NULL,
    borrowed INTEGER NOT NULL DEFAULT 0, -- how many first turns are kept only in its parent's rows
    UNIQUE (sweep, sweep_index)
);

-- The log is turns (two entries each), pieces and events, in the order of their `entry` numbers.
CREATE TABLE turns (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    turn INTEGER NOT NULL,
    speaker TEXT,
    heard_by TEXT,
    viewer TEXT,
    model TEXT,
    length INTEGER NOT NULL,
    draws INTEGER NOT NULL,
    ended_by TEXT,
    first_entry INTEGER NOT NULL,
    last_entry INTEGER,
    text TEXT NOT NULL,
    spans TEXT NOT NULL,
    measures TEXT NOT NULL,
    marks TEXT NOT NULL,
    PRIMARY KEY (run, turn)
);

CREATE TABLE events (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    entry INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    token INTEGER,
    kind TEXT NOT NULL,
    by TEXT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (run, entry)
);

CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    revision TEXT NOT NULL,
    edits TEXT NOT NULL DEFAULT '', -- JSON: each edit's name, options and plan
    UNIQUE (name, revision, edits)
);

CREATE TABLE pieces (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    entry INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    author TEXT NOT NULL,
    text TEXT NOT NULL,
    length INTEGER NOT NULL,
    model INTEGER REFERENCES models,
    ids TEXT,
    lead TEXT,
    ending TEXT,
    control INTEGER,
    PRIMARY KEY (run, entry)
) WITHOUT ROWID;

-- Only the tokens that have been alternatives. A token that holds part of a character is a blob.
CREATE TABLE spellings (
    model INTEGER NOT NULL REFERENCES models,
    id INTEGER NOT NULL,
    spelling NOT NULL,
    PRIMARY KEY (model, id)
) WITHOUT ROWID;

CREATE TABLE grammars (
    id INTEGER PRIMARY KEY,
    format TEXT NOT NULL,
    markers TEXT NOT NULL UNIQUE
);

CREATE TABLE readings (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    model INTEGER NOT NULL REFERENCES models,
    grammar INTEGER NOT NULL REFERENCES grammars,
    backend TEXT NOT NULL,
    precision TEXT NOT NULL,
    context INTEGER NOT NULL,
    view TEXT NOT NULL,
    label TEXT, -- set if the reading was added after the run
    changes TEXT,
    home INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX readings_by_run ON readings (run);

CREATE TABLE windows (
    reading INTEGER NOT NULL REFERENCES readings ON DELETE CASCADE,
    start INTEGER NOT NULL,
    context TEXT NOT NULL,
    PRIMARY KEY (reading, start)
) WITHOUT ROWID;

-- Logs are in units of 0.00001 nats. `top` has six bytes for each alternative: its id, then its surprise.
CREATE TABLE packed_tokens (
    reading INTEGER NOT NULL REFERENCES readings ON DELETE CASCADE,
    position INTEGER NOT NULL,
    id INTEGER NOT NULL,
    text TEXT NOT NULL,
    part TEXT NOT NULL,
    turn INTEGER,
    author TEXT NOT NULL,
    start INTEGER NOT NULL,
    stop INTEGER NOT NULL,
    logprob INTEGER,
    rank INTEGER,
    entropy INTEGER,
    top BLOB NOT NULL,
    decoder_logprob INTEGER,
    kept INTEGER,
    ignored_mass REAL,
    PRIMARY KEY (reading, position)
) WITHOUT ROWID;

CREATE VIEW tokens AS
SELECT
    r.run, p.reading, m.name AS model, r.view, r.label, p.position, p.turn, t.speaker, p.author, p.part,
    EXISTS (SELECT 1 FROM json_each(r.view) WHERE value = t.viewer) AS own_view,
    r.home AND coalesce(t.model, m.name) = m.name
        AND EXISTS (SELECT 1 FROM json_each(r.view) WHERE value = t.viewer) AS home,
    p.id, p.text, p.start, p.stop,
    p.logprob / 1e5 AS logprob, -p.logprob / 1e5 AS surprise, p.rank, p.entropy / 1e5 AS entropy,
    p.decoder_logprob / 1e5 AS decoder_logprob, p.kept, p.ignored_mass
FROM readings r
JOIN models m ON m.id = r.model
JOIN packed_tokens p ON p.reading = r.id
LEFT JOIN turns t ON t.run = r.run AND t.turn = p.turn;

CREATE VIEW spoken_tokens AS
SELECT run, turn, speaker, author, model, reading, position, id, text, logprob, surprise, rank, entropy,
    decoder_logprob, kept, ignored_mass
FROM tokens WHERE part = 'line' AND home;

CREATE VIEW alternatives AS
SELECT run, reading, position, rank, a.id,
    CASE typeof(s.spelling) WHEN 'blob' THEN '<' || hex(s.spelling) || '>' ELSE s.spelling END AS text,
    -surprise / 1e5 AS logprob
FROM (
    SELECT run, reading, model, position, rank,
        (((((instr('123456789ABCDEF', substr(digits, 1, 1))) * 16 + instr('123456789ABCDEF', substr(digits, 2, 1))) * 16
        + instr('123456789ABCDEF', substr(digits, 3, 1))) * 16 + instr('123456789ABCDEF', substr(digits, 4, 1))) * 16
        + instr('123456789ABCDEF', substr(digits, 5, 1))) * 16 + instr('123456789ABCDEF', substr(digits, 6, 1)) AS id,
        (((((instr('123456789ABCDEF', substr(digits, 7, 1))) * 16 + instr('123456789ABCDEF', substr(digits, 8, 1))) * 16
        + instr('123456789ABCDEF', substr(digits, 9, 1))) * 16 + instr('123456789ABCDEF', substr(digits, 10, 1))) * 16
        + instr('123456789ABCDEF', substr(digits, 11, 1))) * 16 + instr('123456789ABCDEF', substr(digits, 12, 1)) AS surprise
    FROM (
        SELECT r.run, p.reading, r.model, p.position, n.key + 1 AS rank, hex(substr(p.top, 6 * n.key + 1, 6)) AS digits
        FROM readings r
        JOIN packed_tokens p ON p.reading = r.id
        JOIN json_each('[' || rtrim(replace(hex(zeroblob(length(p.top) / 6)), '00', '0,'), ',') || ']') n
    )
) a
JOIN spellings s ON s.model = a.model AND s.id = a.id;

CREATE VIEW spans AS
SELECT t.run, t.turn, t.speaker, s.key AS span,
    json_extract(s.value, '$[0]') AS author, json_extract(s.value, '$[1]') AS text
FROM turns t, json_each(t.spans) s;

CREATE VIEW measures AS
SELECT t.run, t.turn, t.speaker, m.key AS measure, m.value
FROM turns t, json_each(t.measures) m;
