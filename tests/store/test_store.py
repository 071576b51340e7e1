import sqlite3
from contextlib import closing

import pytest

import scriptsim
from scriptsim.testing import fake_model


def query(db, sql):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(sql).fetchall()


def test_database_is_in_wal_mode_with_a_version_and_sound_keys(play, db):
    scriptsim.fork(play(), 1)
    assert query(db, "SELECT * FROM pragma_journal_mode, pragma_user_version") == [("wal", 1)]
    assert query(db, "PRAGMA foreign_key_check") == []
    assert query(db, "SELECT name FROM _sqlite_migrations") == [("format_1",)]


def test_run_holds_what_played_it_and_why_it_ended(play):
    run = play(decoder={"top_k": 5})
    assert {"scriptsim", "torch", "transformers", "scriptsim_decoders", "scriptsim_turns"} <= run.versions.keys()
    assert (run.seed, run.ended_by, run.scenario["decoder"]) == (1, "limits.turns", {"top_k": 5})
    assert run.readings[0].revision.startswith("sha256:") and run.readings[0].precision == "exact"
    assert all(turn.ended_by in ("limit", "newline", "control") for turn in run.turns)


def test_sql_views_agree_with_the_export(play, db):
    run = play(model=fake_model(gibberish=True), cast={"Ann": "One.", "Bob": "Two."}, readers=[fake_model(1)])
    readings = run.to_dict()["readings"]
    tokens = [token for reading in readings for token in reading["tokens"]]
    columns = ("id", "text", "speaker", "author", "part", "logprob", "rank", "entropy")
    stored = query(db, f"SELECT {', '.join(columns)} FROM tokens ORDER BY reading, position")
    assert stored == [tuple(token[column] for column in columns) for token in tokens]
    assert query(db, "SELECT id, logprob, text FROM alternatives ORDER BY reading, position, rank") == [
        (
            other["id"],
            other["logprob"],
            f"<{bytes(other['bytes']).hex().upper()}>" if "bytes" in other else other["text"],
        )
        for token in tokens
        for other in token["top"]
    ]
    means = query(db, "SELECT turn, avg(surprise) FROM spoken_tokens GROUP BY turn")
    assert dict(means) == pytest.approx(
        dict(query(db, "SELECT turn, value FROM measures WHERE measure = 'surprise'")), abs=1e-4
    )
    assert query(db, "SELECT author, text FROM spans ORDER BY turn") == [
        span for turn in run.turns for span in turn.spans
    ]


def test_any_number_of_alternatives_can_be_kept(play):
    assert [len(play(alternatives=count).readings[0].tokens[3].top) for count in (0, 25)] == [0, 25]


def test_turns_tokens_are_found_without_loading_the_rest(play):
    run = play(
        cast=["Ann", "Bob", "Cy"],
        events=[{"turn": 1, "say": {"Ann": "psst"}, "to": ["Bob"]}],
        feedback={"blind": "unsteered", "nudge": 3},
    )
    for reading in run.readings:
        for turn in run.turns:
            assert reading.tokens_of(turn.index) == [token for token in reading.tokens if token.turn == turn.index]


def _text_file(path):
    path.write_text("Dear diary,\n" * 50)


def _other_database(path):
    query(path, "CREATE TABLE runs (id)")


def _newer_database(path):
    with scriptsim.run({"model": fake_model(), "cast": ["Ann"], "limits": {"turns": 0}}, db=path).store:
        query(path, "PRAGMA user_version = 2")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (_text_file, "not a scriptsim database"),
        (_other_database, "not a scriptsim database"),
        (_newer_database, "newer scriptsim"),
    ],
)
def test_foreign_or_newer_file_is_refused_and_left_as_it_was(play, db, make, message):
    make(db)
    before = db.read_bytes()
    for attempt in (play, scriptsim.Store):
        with pytest.raises(scriptsim.StoreError, match=message):
            attempt()
    assert db.read_bytes() == before


def test_looking_creates_no_database(db):
    assert scriptsim.Store().runs() == []
    with pytest.raises(scriptsim.StoreError, match="no runs in"):
        scriptsim.Store().run("last")
    assert not db.exists()


def test_verify_catches_each_kind_of_wrong_number(play, db):
    run = play()
    assert [verdict.mismatch for _, verdict in scriptsim.verify(run)] == [None]
    for position, (change, message) in enumerate(
        [("rank = rank + 9", "rank"), ("entropy = 1", "entropy"), ("logprob = logprob - 150", "log-probability")]
    ):
        with closing(sqlite3.connect(db)) as connection, connection:
            connection.execute(f"UPDATE packed_tokens SET {change} WHERE position = {9 - position}")
        assert f"token {9 - position}" in (mismatch := scriptsim.verify(run)[0][1].mismatch) and message in mismatch
