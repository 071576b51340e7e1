"""What import, score and report say of a user's files."""

import json

CHATS = [
    {"mapping": {"a": {"message": {"author": {"role": "user"}, "content": {"parts": ["come"]}}}} | answers}
    for answers in (
        {},
        {id: {"parent": "a", "message": {"author": {"role": "assistant"}, "content": {"parts": [id]}}} for id in "bc"},
    )
]


def test_import_names_the_speakers_and_what_was_not_one(cli, tmp_path):
    (path := tmp_path / "talk.txt").write_text("Ann: come\nNote: late\nBob: now\nann: go")
    told = cli("import", path).stderr
    assert "speakers: Ann (2), Bob (1)" in told and "`Note:` as a cue" in told


def test_score_counts_what_it_added_and_report_says_what_is_unread(cli, scenario, tmp_path):
    (path := tmp_path / "chats.json").write_text(json.dumps(CHATS))
    cli("import", path)
    assert "scriptsim score 1 --sweep" in cli("report", 1, "-m", "surprise").stderr
    cli("score", 1, "--model", model := scenario()["model"])
    assert "No model has read 1 of these runs" in cli("report", 1, "--where", "speaker=user,turn=0").stdout
    told = cli("score", 1, "--sweep", "--model", model).stderr
    assert "Scored 1 run; 1 had this reading already" in told and "Left out 1 fork" in told


def test_items_table_that_lacks_a_column_gets_a_suggestion(cli, file, tmp_path):
    (tmp_path / "quiz.csv").write_text("A quiz\nQuestion;Answer\nWhy?;So.")
    scene = file(opening=[{"Ann": "{item.question} {item.anser}"}], sweep={"items": "quiz.csv"})
    assert "quiz.csv:2: it has no heading 'anser'. Did you mean 'answer'?" in cli("check", scene).stderr
