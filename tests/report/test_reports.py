"""A report's numbers are those that the exports give by hand."""

import csv
import math
import re
import sqlite3
from contextlib import closing
from statistics import fmean
from xml.etree import ElementTree

import pandas as pd
import pytest

import scriptsim
from scriptsim.report import wording
from scriptsim.report.tables import Table
from scriptsim.testing import fake_model

CONDITIONS = {"hot": {"decoder.temperature": 3}, "control": {}}


@pytest.fixture
def runs(scenario):
    cast, probe = {"Ann": "One.", "Bob": "Two."}, {"name": "sea", "question": "Where?", "answers": ["sea", "ship"]}
    keys = {"opening": [{"Ann": "the old map"}], "events": [{"turn": 1, "probe": probe | {"every": 2}}]}
    keys |= {"readers": [fake_model(1)], "decoder": {"min_tokens": 4}}
    return scriptsim.sweep(scenario(cast=cast, sweep={"repeats": 5, "conditions": CONDITIONS}, **keys))


def table(run, measure, **options):
    [found] = scriptsim.Report(run, measure, **options).tables
    return found.frame.set_index(found.by)


def of(runs, condition):
    return [run for run in runs if run.condition["condition"] == condition]


def test_measure_by_condition_and_speaker_with_its_paired_difference(runs):
    def words(condition):
        return fmean(t.measures["words"] for run in of(runs, condition) for t in run.turns[1:] if t.speaker == "Ann")

    row = table(runs[0], "words", by=["condition", "speaker"]).loc["hot", "Ann"]
    assert (row["value"], row["difference"]) == pytest.approx((words("hot"), words("hot") - words("control")))
    assert (row["runs"], row["pairs"]) == (5, 5) and row["low"] < row["value"] < row["high"]


def test_given_turns_count_only_when_asked_for_or_alone(runs):
    assert list(table(runs[0], "words", by="turn").index) == [1, 2, 3, 4]
    assert list(table(runs[0], "words", by="turn/2", given=True).index) == [0, 2, 4]
    assert table(runs[0], "words", by="author", where={"author": "Scenario"})["value"].tolist() == [3]


def test_token_numbers_are_of_the_home_reading_unless_another_is_named(runs):
    def surprise(pick):
        tokens = (token for run in runs for turn in run.turns[1:] for token in pick(run, turn).tokens_of(turn.index))
        return fmean(-token.logprob for token in tokens if token.part == "line")

    def other(view):
        return lambda run, turn: next(
            r for r in run.readings if r.reader == "fake-1" and (view or turn.speaker) in r.view
        )

    assert table(runs[0], "surprise", by="author")["value"].item() == pytest.approx(surprise(scriptsim.Run.home))
    assert table(runs[0], "surprise", by="reader").loc["fake-1", "value"] == pytest.approx(surprise(other(None)))
    assert table(runs[0], "surprise", by="reading").loc["fake-1: Bob", "value"] == pytest.approx(surprise(other("Bob")))


def test_probe_by_turn_and_answer(runs):
    shares = [event.data["answers"][0]["share"] for run in runs for event in run.events if event.turn == 3]
    assert table(runs[0], "sea", by="turn").loc[3, "value"] == pytest.approx(fmean(shares))
    assert table(runs[0], "sea", by="answer")["value"].sum() == pytest.approx(1, abs=1e-5)


def test_answer_that_a_run_never_drew_counts_as_zero_there(scenario):
    events = [{"turn": 0, "probe": {"samples": 3, "tokens": 1}}]
    [first, *_] = scriptsim.sweep(scenario(events=events, limits={"turns": 0}, sweep={"repeats": 5}))
    found = table(first, "probe", by="answer")
    assert found["value"].sum() == pytest.approx(1, abs=1e-4) and set(found["runs"]) == {5}


def test_differs_compares_each_token_with_the_control_of_the_same_trial(scenario):
    forced = {"events": [{"turn": 0, "token": 3, "set": {"decoder.nth": 40}}]}
    sweep = {"repeats": 3, "conditions": {"control": {}, "forced": forced}}
    runs = scriptsim.sweep(scenario(decoder={"min_tokens": 12}, limits={"turns": 1}, sweep=sweep))
    found = table(runs[0], "differs", by=["condition", "token"])["value"]
    assert found["control"].sum() == found["forced"][:3].sum() == 0 and found["forced"][3] == 1


def test_pure_samples_are_calibrated(scenario):
    [run, *_] = scriptsim.sweep(scenario(alternatives=5, sweep={"repeats": 30}))
    tokens = [token for one in run.store.runs() for turn in one.turns for token in one.line_tokens(turn)]
    came = [other.id == token.id for token in tokens for other in token.top if 0.05 <= other.probability <= 0.15]
    row = table(run, "came", by="author", where={"chance": "0.05..0.15"}).iloc[0]
    assert row["value"] == pytest.approx(fmean(came)) and 0.05 < row["value"] < 0.15


def fail(run):
    with closing(sqlite3.connect(run.store.path)) as connection, connection:
        connection.execute("UPDATE runs SET status = 'failed' WHERE id = ?", [run.id])


def test_failed_run_neither_changes_the_control_nor_makes_tokens_differ(scenario):
    sweep = {"repeats": 2, "alternatives": [3, 2], "limits.turns": [1, 2]}
    runs = scriptsim.sweep(scenario(sweep=sweep))
    fail(runs[0])
    [found] = scriptsim.Report(runs[0], "differs", where={"limits.turns": "1"}).tables
    assert found.control == {"alternatives": 3} and found.frame["value"].tolist() == [0, 0]
    assert scriptsim.Report(runs[0], "words", where={"limits.turns": "1"}).tables[0].control == found.control


def test_unfinished_runs_are_left_out_and_so_are_their_pairs(runs):
    fail(runs[1])
    report = scriptsim.Report(runs[0], "words")
    assert "1 more failed" in report.summary
    assert report.tables[0].frame[["runs", "pairs"]].to_numpy().tolist() == [[5, 4], [4, 0]]


def greedy_items(scenario, count, repeats):
    """The items' first field is not theirs alone."""
    texts = ["the sea", "old map", "come here", "gold", "a ship now", "no"][:count]
    items = [{"Kind": "ab"[n % 2], "text": text, "size": len(text)} for n, text in enumerate(texts)]
    keys = {"opening": [{"Ann": "{item.text}"}], "decoder": {"greedy": True}, "limits": {"turns": 0}}
    return scriptsim.sweep(scenario(sweep={"items": items, "repeats": repeats, "setting": ["", "Sea."]}, **keys))[0]


def test_repeats_of_the_same_texts_add_no_certainty(scenario):
    once, thrice = (table(greedy_items(scenario, 6, repeats), "surprise") for repeats in (1, 3))
    bounds = ["low", "high", "difference_low", "difference_high"]
    assert thrice[bounds].iloc[1].tolist() == pytest.approx(once[bounds].iloc[1].tolist(), abs=1e-4)
    few = table(greedy_items(scenario, 2, 3), "surprise").iloc[1]
    assert few["no_interval"] == few["difference_no_interval"] == "repeats alike"


def test_items_fields_are_columns(scenario):
    run = greedy_items(scenario, 3, 1)
    assert table(run, "words", by="item.kind")["runs"].to_dict() == {"a": 4, "b": 2}
    assert list(table(run, "words", by="item.Text", where={"item.SIZE": "8.."}).index) == ["come here"]
    assert list(table(run, "words", by="item").index) == ["the sea", "old map", "come here"]


def test_kinds_of_item_are_compared_unpaired(scenario):
    items = [{"kind": "ab"[n % 2], "text": "sea " * n} for n in range(1, 12)]
    [run, *_] = scriptsim.sweep(scenario(opening=[{"Ann": "{item.text}"}], limits={"turns": 0}, sweep={"items": items}))
    [found] = scriptsim.Report(run, "words", by="item.kind", control="a").tables
    row = found.frame.set_index("item.kind").loc["b"]
    assert row["difference_low"] < row["difference"] == 0 < row["difference_high"]
    assert found.note == "unpaired differences from item.kind = a; intervals resample 5 to 6 items"


def test_swept_seeds_whose_repeats_overlap_count_once(scenario):
    [run, *_] = scriptsim.sweep(scenario(sweep={"seed": [1, 2], "repeats": 3}, limits={"turns": 1}))
    assert table(run, "surprise")[["runs", "trials"]].to_numpy().tolist() == [[6, 4]]


def test_probe_that_is_asked_once_is_joined_to_its_whole_run(play):
    events = [{"turn": 4, "probe": {"name": "once", "answers": ["sea", "ship"]}}]
    events += [{"turn": turn, "probe": {"name": "twice", "answers": ["sea", "ship"]}} for turn in (1, 2)]
    run = play(events=events)
    [found] = scriptsim.Report(run, "words", by="once/0.5").tables
    assert found.frame["value"].item() == fmean(turn.measures["words"] for turn in run.turns)
    assert 'once is the share of "sea"' in found.note


def test_number_that_shares_no_turn_is_its_mean_over_the_played_turns_of_the_run(play):
    run = play(opening=[{"Ann": "sea " * 30}], events=[{"turn": 5, "probe": {"answers": ["sea", "ship"]}}])
    [found] = scriptsim.Report(run, "probe", by="words").tables
    assert found.frame["words"].item() == fmean(turn.measures["words"] for turn in run.turns[1:])
    assert "words is its mean over the run" in found.note


def test_tokens_are_grouped_and_kept_by_their_own_numbers(play):
    run = play()
    firsts = [token for turn in run.turns for token in run.line_tokens(turn) if token.rank == 1]
    found = table(run, "surprise", by="author", where={"rank": "1"})
    assert found["value"].item() == pytest.approx(fmean(-token.logprob for token in firsts))
    assert table(run, "came", by="rank").loc[1, "value"] == pytest.approx(0.1)


def test_footnote_counts_the_runs_that_had_only_given_turns(scenario):
    sweep = {"repeats": 2, "limits.turns": [0, 1]}
    [found] = scriptsim.Report(scriptsim.sweep(scenario(opening=[{"Ann": "sea"}], sweep=sweep))[0], "words").tables
    assert "and with them 2 of the runs" in found.note


def test_commas_part_values_unless_one_holds_them(play):
    run = play(cast=["Ann", "Bob", "Cy, Jr"])
    assert [found.measure for found in scriptsim.Report(run, "words, rank").tables] == ["words", "rank"]
    assert list(table(run, "words", where={"speaker": "Ann,bob", "turn": "1,3"}).index) == ["Bob", "Ann"]
    assert list(table(run, "words", where={"speaker": "Cy, Jr"}).index) == ["Cy, Jr"]


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ([12.5, 3, 0.31], ["12.5", "3.0", "0.3"]),
        ([0.9997, 0.5, 1], ["0.9997", "0.5000", "1.0000"]),
        ([0.5, 0.0002, 1e-9], ["0.5000", "0.0002", "1.0e-09"]),
        ([1200.0, 3.0], ["1,200", "3"]),
    ],
)
def test_values_with_no_interval_share_their_decimals(values, shown):
    frame = pd.DataFrame({"runs": 1, "value": values, "low": math.nan, "high": math.nan, "no_interval": ""})
    assert [cell for [cell] in wording.cells(Table("", "x", "x", "", [], {}, {}, frame))] == shown


def test_intervals_of_like_width_share_their_decimals():
    frame = pd.DataFrame({"runs": 9, "value": 0.5, "low": [0.44, 0.46], "high": [0.56, 0.54], "no_interval": ""})
    assert [row[1] for row in wording.cells(Table("", "x", "x", "", [], {}, {}, frame))] == ["0.500", "0.500"]


def test_figures_give_units_and_embed_outline_fonts(runs, tmp_path):
    scriptsim.Report(runs[0], "entropy,sea", control="none").save(tmp_path / "r.svg")
    labels = {node.text for node in ElementTree.parse(tmp_path / "r.svg").iter()}
    assert {"entropy (nats)", 'sea (share of "sea")'} <= labels
    scriptsim.Report(runs[0], "sea", control="none").save(tmp_path / "r.pdf")
    assert b"/Type3" not in (tmp_path / "r.pdf").read_bytes()


def test_swept_seeds_are_trials(scenario):
    [run, *_] = scriptsim.sweep(scenario(sweep={"seed": [5, 9, 20], "decoder.temperature": [1, 3]}))
    assert table(run, "surprise")["pairs"].tolist() == [0, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "ecko"}, "Did you mean 'echo'"),
        ({"by": "speker"}, "Did you mean 'speaker'"),
        ({"where": {"speaker": "Anne"}}, "Did you mean 'Ann'"),
        ({"where": {"turn": "late"}}, "is a number"),
        ({"where": {"turn": "90.."}}, "no turn has a value"),
        ({"control": "contrl"}, "Did you mean 'control'"),
        ({"against": "speaker"}, "not a number"),
        ({"by": "turn", "against": "turn"}, "no slope"),
        ({"by": "turn/0"}, "above 0"),
        ({"measure": "echo", "by": "reading"}, "of tokens"),
    ],
)
def test_bad_question_is_explained(runs, options, message):
    with pytest.raises(scriptsim.ScriptsimError, match=message):
        scriptsim.Report(runs[0], **{"measure": "surprise"} | options)


def test_files_keep_text_as_text_and_need_nothing_else(scenario, tmp_path):
    name = "=1+<script>$x_$ [b]"
    sweep = {"repeats": 2, "conditions": {name: {}, "_灯": {"decoder.temperature": 2}}}
    report = scriptsim.Report(scriptsim.sweep(scenario(cast=[name], sweep=sweep))[0])
    for suffix in ("html", "svg", "csv"):
        report.save(tmp_path / f"r.{suffix}")
    page = (tmp_path / "r.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page and not re.search(r'(src|href)="(?!data:)', page)
    assert {name, "_灯"} <= {node.text for node in ElementTree.parse(tmp_path / "r.svg").iter()}
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text("utf-8-sig").splitlines()))
    assert rows[0]["condition"] == f"'{name}" and float(rows[0]["value"]) == report.tables[0].frame["value"][0]


def test_frames_join_and_agree_with_the_runs(runs):
    frames = scriptsim.Frames(runs)
    spoken = frames.tokens.query("home and part == 'line'").merge(frames.runs, on="run")
    for (run, turn), surprise in spoken.query("condition == 'hot'").groupby(["run", "turn"])["surprise"].mean().items():
        assert math.isclose(surprise, runs[run - 1].turns[turn].measures["surprise"], abs_tol=1e-4)
    assert len(frames.turns) == 50 and set(frames.probes["answer"]) == {"sea", "ship"}
    assert len(frames.tokens) == sum(len(reading) for run in runs for reading in run.readings)


def test_footnote_of_a_length_counts_the_lines_that_were_cut(play):
    run = play(opening=[{"Ann": "sea"}], decoder={"min_tokens": 12})
    assert "4 of 4 lines were cut" in scriptsim.Report(run, "words").tables[0].note
    assert list(table(run, "words", by="ended_by", given=True).index) == ["given", "limit"]


def test_list_of_runs_is_reported_alone_and_prints_as_tables(runs, play):
    report = scriptsim.Report(runs[:4], "words", by="condition, speaker", title="Few")
    assert set(report.frame["runs"]) == {2} and "4 runs" in repr(report) and "\nFew\n" in repr(report)
    for wrong in (1, [], [runs[0], play()]):
        with pytest.raises(scriptsim.StoreError):
            scriptsim.Report(wrong)


def test_options_add_to_a_tables_where_and_a_bad_table_spares_the_rest(play):
    run = play(report=[{"measure": "words", "by": "turn", "where": {"speaker": "Ann"}}, "ecko"])
    report = scriptsim.Report(run, where={"turn": "1.."})
    assert report.frame["turn"].tolist() == [2] and "Did you mean 'echo'" in repr(report)
    assert "speaker is Ann" in report.frame["note"].item()
    with pytest.raises(scriptsim.ScriptsimError, match="ecko"):
        scriptsim.Report(run, "words,ecko")


def test_numbers_of_unlike_tables_stay_numbers(play, tmp_path):
    report = scriptsim.Report(play(report=["words", {"measure": "words", "by": "turn"}]))
    assert {"turn", "runs", "value", "low"} <= set(report.frame.select_dtypes("number"))
    report.save(tmp_path / "r.csv")
    assert [row["turn"] for row in csv.DictReader((tmp_path / "r.csv").read_text().splitlines())][1:4] == ["", "0", "1"]
