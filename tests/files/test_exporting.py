"""Export then import gives the same script, and text stays text."""

import csv
import html
import io
import json
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from oracle import said

import scriptsim
from scriptsim.plugin.registry import registry
from scriptsim.testing import fake_model

TRICKY = [*"\n\n  \t*_\\[]/<>#=+-@!'\",;:()^.&`~|1é灯😀", "[[", "]]", "/*", "*/", "INT. A", "Ann: ", "www.a.b", "= "]
texts = st.lists(
    st.sampled_from(TRICKY) | st.text(st.characters(exclude_categories=["Cs", "Cc", "Co"]), max_size=3), max_size=8
).map("".join)
names = st.sampled_from(["user", "assistant", "system", "ANN", "Dr. No (old)", "小明", "=x_y_", "@a^", "7"])
scripts = st.lists(st.tuples(names | st.none(), texts), min_size=1, max_size=5)


def exported(run, format, **options):
    scriptsim.export(run, file := io.BytesIO(), format, **options)
    return file.getvalue()


def stored(bring, script, setting=""):
    turns = [{"speaker": name, "text": text, "ended_by": "given", "spans": [["x", text]]} for name, text in script]
    return bring("in.json", {"format": 1, "run": {"scenario": {"setting": setting}}, "turns": turns}).runs[0]


def trimmed(script):
    return [(name, "\n".join(row.expandtabs(1).strip() for row in text.split("\n")).split()) for name, text in script]


@pytest.mark.parametrize("format", ["json", "openai", "csv", "fountain"])
@given(scripts, st.sampled_from(["", "A *ship*."]))
@example([(None, "= a"), ("ANN", "/*/ [[x]] _a_ \\_"), (None, ""), ("user", "*/ '=1"), ("7", "")], "")
@example([("ANN", "~a\n~b"), (None, "~c")], "")
def test_export_then_import_gives_the_same_script(bring, format, script, setting):
    [again] = bring(f"out.{format}", exported(stored(bring, script, setting), format)).runs
    assert trimmed(said(again)) == trimmed(script) if format == "fountain" else said(again) == script
    assert again.scenario["setting"] == setting or format == "csv"


def test_own_json_loses_nothing_and_can_be_resumed_and_forked(scenario, bring, tmp_path):
    events = [
        {"turn": 1, "say": {"Cy": "psst 😀"}, "to": ["Ann"]},
        {"turn": 2, "token": 1, "force": " gold", "probe": None},
    ]
    keys = scenario(model=fake_model(gibberish=True), cast={"Ann": {"secret": "x"}, "Bob": {}, "Cy": {}}, events=events)
    keys |= {"feedback": {"blind": "unsteered", "echo": 3}, "limits": {"turns": 5, "tokens_per_turn": 9, "context": 48}}
    whole = scriptsim.run(keys, db=tmp_path / "old.db")
    [whole] = scriptsim.score(whole, model=fake_model(1))
    with scriptsim.Stage.fork(whole, 3) as stage:
        stage.step()
    both = [whole.to_dict(), stage.run.to_dict()]
    first, second = bring("runs.jsonl", "\n".join(map(json.dumps, both))).runs
    assert [first.to_dict(), second.to_dict()] == both
    assert said(scriptsim.resume(second)[0]) == said(scriptsim.fork(first, 2, 0)) == said(whole)


def test_imported_sweep_gives_the_same_report(scenario, bring, tmp_path):
    runs = scriptsim.sweep(scenario(sweep={"repeats": 3, "decoder.top_k": [2, 9]}), db=tmp_path / "old.db")
    again = bring("runs.jsonl", "\n".join(json.dumps(run.to_dict()) for run in runs)).runs
    assert scriptsim.Report(again[0]).frame.equals(scriptsim.Report(runs[0]).frame)


def test_half_a_character_in_any_string_of_own_json_is_refused(play, bring):
    text = json.dumps(play(limits={"turns": 1, "tokens_per_turn": 1}, alternatives=1).to_dict())
    ends = {found[1]: found.end() for found in re.finditer(r'"(\w+)": \[?"', text)}
    assert {"revision", "author", "name", "text"} <= set(ends)
    for end in ends.values():
        with pytest.raises(scriptsim.FileError, match="half of a character"):
            bring("run.json", f"{text[:end]}\\ud83d{text[end:]}")


def test_unknown_suffix_is_refused_unless_a_format_is_named(bring, tmp_path):
    run, path = stored(bring, [("Ann", "Hi")]), tmp_path / "x.txt"
    with pytest.raises(scriptsim.ScriptsimError, match=r"no format ends in \.txt"):
        scriptsim.export(run, path)
    assert not path.exists()
    scriptsim.export(run, path, "markdown")
    scriptsim.export(run, tmp_path / "bare")
    assert "**Ann:** Hi" in path.read_text() and json.loads((tmp_path / "bare").read_text()) == run.to_dict()


@pytest.mark.parametrize("format", ["openai", "fountain"])
def test_user_is_told_of_lost_secrets_and_whispers(play, format, caplog):
    cast = {"Ann": {"secret": "gold"}, "Bob": {}, "Cy": {}}
    run = play(cast=cast, opening=[{"Ann": "psst", "to": ["Cy"]}], limits={"turns": 0})
    exported(run, format, view="Bob")
    assert not caplog.text
    exported(run, format)
    assert "leaves out the speakers' secrets" in caplog.text and "1 turn was whispered" in caplog.text


def test_edited_json_is_refused(play, bring):
    document = play().to_dict()
    document["turns"][1]["text"] += "!"
    with pytest.raises(scriptsim.FileError, match="does not agree with the turns"):
        bring("run.json", document)


@given(scripts)
def test_markdown_renders_as_the_very_text(bring, script):
    page = MarkdownIt().enable(["table", "strikethrough"]).render(exported(stored(bring, script), "markdown").decode())
    paragraphs = re.findall(r"<p><(?:strong|em)>([^<]*):</(?:strong|em)> ?([^<]*)</p>", page.replace("<br />", ""))
    assert [tuple(map(html.unescape, pair)) for pair in paragraphs] == [
        (n or "Narration", t.rstrip()) for n, t in script
    ]


@pytest.mark.parametrize("format", ["csv", "csv-tokens"])
def test_no_cell_is_a_formula_and_numbers_stay_numbers(play, format):
    run = play(cast=["=cmd()"], opening=[{"=cmd()": text} for text in ("=1+1", "-2", "@x", " +3", "\t=4")])
    rows = list(csv.DictReader(io.StringIO(exported(run, format).decode("utf-8-sig"))))
    assert not [row for row in rows if any(re.match(r"\s*[=+@-]", row[key]) for key in ("speaker", "text"))]
    if format == "csv-tokens":
        assert [float(row["logprob"]) for row in rows[1:]] == [token.logprob for token in run.readings[0].tokens[1:]]


def test_whispers_stay_whispers_through_csv(play, bring):
    run = play(cast=["Ann", "Bob", "Cy"], opening=[{"Ann": "psst", "to": ["Cy"]}])
    assert bring("a.csv", exported(run, "csv")).runs[0].turns[0].heard_by == ("Ann", "Cy")


@pytest.mark.parametrize("format", [found.name for found in registry().all("export")])
def test_export_of_a_view_holds_nothing_kept_from_that_speaker(scenario, format):
    cast = {
        "Ann": {"secret": "OWN"},
        "Bob": {"persona": "QQ1", "secret": "QQ2", "examples": ["QQ3"]},
        "QQ4": {"muted": True},
    }
    events = [
        {"turn": 1, "say": {"Bob": "QQ5"}, "to": ["QQ4"]},
        {"turn": 2, "exit": "Ann", "speaker": "Bob", "force": "QQ6", "probe": {"speaker": "Bob", "question": "QQ7"}},
        {"turn": 3, "enter": "Ann", "say": {"Bob": "HEARD"}},
        {"turn": 4, "say": {"Bob": "QQ8"}, "to": []},
    ]
    keys = scenario(cast=cast, events=events, description="QQ9", stop={"phrase": "QQ8"}, limits={"turns": 6})
    [run] = scriptsim.sweep(keys | {"sweep": {"cast.Bob.secret": ["QQa"]}})
    [run] = scriptsim.score(run, set={"personas": "playbill", "cast.Bob.secret": "QQb"})
    text = exported(run, format, view="ann").decode("utf-8-sig")
    joined = "".join(row["text"] for row in csv.DictReader(io.StringIO(text))) if format == "csv-tokens" else text
    assert "QQ" not in text + joined and "HEARD" in joined
    if format == "json":
        [reading], turns = json.loads(text)["readings"], json.loads(text)["turns"]
        assert "".join(token["text"] for token in reading["tokens"]) == run.readings[0].text
        assert (
            [turn["index"] for turn in turns]
            == [0, 1]
            == sorted({token["turn"] for token in reading["tokens"]} - {None})
        )


@pytest.mark.parametrize("format", ["screenplay", "chatml", "plain"])
def test_only_the_full_page_holds_personas_and_secrets(play, format, caplog):
    cast = {"Ann": {"persona": "QQ1", "secret": "QQ2", "examples": ["QQ3"]}, "Bob": {}}
    run = play(cast=cast, format=format, opening=[{"Ann": "SAID"}], limits={"turns": 0})
    [run] = scriptsim.score(run, set={"cast.Bob.secret": "QQ4"})

    def held(format):
        page = exported(run, format).decode()
        readings = json.loads(re.search(r'json">(.*?)</script>', page)[1])["readings"]
        read = "".join(token[0] for reading in readings for token in reading["tokens"])
        assert "SAID" in read
        return set(re.findall(r"QQ\d", page + read))

    assert not held("html") and "leaves out the speakers' personas and secrets" in caplog.text
    assert len(held("html-full")) == 4 and "html-full holds the speakers' personas" in caplog.text
