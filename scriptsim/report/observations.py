"""Any number that a report can be about, as rows with a `value` and all that it can be grouped by."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from scriptsim.errors import unknown
from scriptsim.plugin.options import Fault
from scriptsim.report.frames import Frames
from scriptsim.scenario.grid import ITEM, SEED, Grid
from scriptsim.script.display import short_model
from scriptsim.script.log import GIVEN, PROBE
from scriptsim.store.run import Run

Frame = pd.DataFrame

HOME = "home"
OF_TOKENS: dict[str, Callable[[Frame], pd.Series[float]]] = {
    "surprise": lambda tokens: -tokens["logprob"],
    "probability": lambda tokens: np.e ** tokens["logprob"],
    "entropy": lambda tokens: tokens["entropy"],
    "excess": lambda tokens: -tokens["logprob"] - tokens["entropy"],
    "rank": lambda tokens: tokens["rank"],
    "kept": lambda tokens: tokens["kept"],
    "ignored_mass": lambda tokens: tokens["ignored_mass"],
}
LINE_SURPRISE, LINE_TOKENS, DIFFERS, CAME = "line_surprise", "line_tokens", "differs", "came"
OF_TURNS = ("line", "ended_by")
LOGPROB, AGREEMENT = "logprob", "agreement"
NARRATION, NOBODY = "(narration)", "(nobody)"
MOST_ANSWERS = 500  # of the open answers to one probe, over all runs
TURN = ["run", "turn"]
ITEM_NUMBER, DRAW, COMBINATION = "_item", "_draw", "_combination"


class Observations:
    """What some runs of one sweep hold. Runs of one trial share a seed and an item, and differ in their condition."""

    def __init__(self, runs: Sequence[Run], sweep: Mapping[str, Any]) -> None:
        self.frames, self._runs, self._grid = Frames(runs), runs, Grid({})
        with suppress(Fault):  # an imported sweep has no grid
            self._grid = Grid(sweep)
        self._swept = list(dict.fromkeys(key for run in runs if run.sweep for key in run.condition if key != SEED))
        self.keys = [key for key in self._swept if key != ITEM]
        self._tokens: dict[str, Frame] = {}

    @cached_property
    def runs(self) -> Frame:
        found = Frame(
            [(run.id, run.name, run.seed, run.trial or 0) for run in self._runs], columns=["run", "name", SEED, "trial"]
        )
        found["kept_turns"] = [run.fork_turn or 0 if run.sweep else 0 for run in self._runs]
        for key in self._swept:
            found[key] = _labelled([run.condition.get(key) for run in self._runs])
        found[COMBINATION] = [(run.sweep_index or 0) % self._grid.combinations for run in self._runs]
        # A run holds only one of its item's fields, which others may share.
        items = [self._grid.item(run.sweep_index or 0) or run.condition.get(ITEM) for run in self._runs]
        found[ITEM_NUMBER] = pd.Series([json.dumps(item) for item in items]).factorize()[0]
        # Repeats count up from each swept seed, so two trials may be one and the same draw.
        found[DRAW] = found.groupby([ITEM_NUMBER, SEED if SEED in self._runs[0].condition else "trial"]).ngroup()
        fields = Frame([item if isinstance(item, dict) else {} for item in items]).map(_blank_as_none)
        for name, texts in fields.items():
            found[column := f"{ITEM}.{name}".casefold()] = texts
            with suppress(ValueError):
                found[column] = pd.to_numeric(texts)
        return found

    @cached_property
    def turns(self) -> Frame:
        """A turn is `given` if no author played it in this run."""
        turns = self.frames.turns.fillna({"speaker": NARRATION, "author": NOBODY})
        kept = turns["turn"] < turns["run"].map(self.runs.set_index("run")["kept_turns"])
        return turns.assign(given=kept | (turns["ended_by"] == GIVEN))

    def names(self) -> list[str]:
        """Every number that there is."""
        probes = [f"{name}{suffix}" for name in self.probes() for suffix in ("", f".{LOGPROB}", f".{AGREEMENT}")]
        events = self.frames.events[self.frames.events["kind"] != PROBE]
        noted = (f"{kind}.{key}" for kind, data in events[["kind", "data"]].to_numpy() for key in _numbers(data))
        own = (*OF_TOKENS, LINE_SURPRISE, LINE_TOKENS, DIFFERS, CAME)
        return list(dict.fromkeys([*probes, *own, *self.measures(), *noted]))

    def measures(self) -> list[str]:
        return list(self.frames.turns.loc[:, "ended_by":].columns[1:])

    def probes(self) -> list[str]:
        return list(self.frames.probes["probe"].unique())

    def open_probes(self) -> set[str]:
        """Those whose answers the model supplied."""
        return {data["name"] for *_, data in self._asked() if data["mode"] != "answers"}

    def first_answers(self, name: str) -> list[str]:
        """The answers that a probe's number is about, unless it is grouped by answer."""
        probe, _, number = name.partition(".")
        answers = self.frames.probes
        firsts = answers.loc[(answers["probe"] == probe) & (answers["place"] == 0), "answer"]
        return [] if number == AGREEMENT else list(firsts.unique())

    def _asked(self) -> list[tuple[int, int, dict[str, Any]]]:
        events = self.frames.events
        return list(events.loc[events["kind"] == PROBE, [*TURN, "data"]].itertuples(index=False))

    def of(self, name: str, wanted: Collection[str], control: Mapping[str, Any]) -> Frame:
        """The rows of one number. `wanted` has the columns that will be used, and `control` that condition's keys."""
        among = "1" if {"reading", "view"} & set(wanted) else "own_view" if "reader" in wanted else HOME
        if name.partition(".")[0] in self.probes():
            found = self._of_probe(*name.partition(".")[::2], by_answer="answer" in wanted)
        elif name in (*OF_TOKENS, LINE_SURPRISE, LINE_TOKENS, DIFFERS, CAME):
            found = self._placed(self._of_tokens(name, among, wanted, control), with_readings=among != HOME)
        elif name in self.measures():
            found = self.turns[[*TURN, "speaker", "author", "given"]].assign(value=self.turns[name])
        elif name in self.names():
            kind, _, key = name.rpartition(".")
            events = self.frames.events[self.frames.events["kind"] == kind]
            noted = events[TURN].assign(value=[_numbers(data).get(key, np.nan) for data in events["data"]])
            found = noted.merge(self.turns[[*TURN, "speaker", "author"]], how="left", on=TURN).assign(given=False)
        else:
            raise Fault(unknown("measure or probe", name, self.names()))
        if asked := [column for column in OF_TURNS if column in wanted]:
            found = found.merge(self.turns.assign(line=self.turns["text"])[[*TURN, *asked]], on=TURN)
        return found.dropna(subset="value").astype({"value": float}).merge(self.runs, on="run")

    def _of_tokens(self, name: str, among: str, wanted: Collection[str], control: Mapping[str, Any]) -> Frame:
        if among not in self._tokens:
            columns = "position, id, part = 'line' AS spoken"
            found = self.frames.select_tokens(columns, f"part IN ('line', 'end') AND {among}")
            self._tokens[among] = found.assign(token=found.groupby(["reading", "turn"]).cumcount())
        tokens = self._tokens[among]
        if name in (LINE_SURPRISE, LINE_TOKENS):
            values = -tokens["logprob"] if name == LINE_SURPRISE else tokens["spoken"]
            lines = tokens.assign(value=values).groupby([*TURN, "reading"], as_index=False)[["value"]].sum()
            return lines.merge(self.turns[[*TURN, "author"]], on=TURN)
        tokens = tokens[tokens["spoken"] == 1]
        numbers = OF_TOKENS | {DIFFERS: partial(self._differences, control=control if among == HOME else {})}
        found = tokens[[*TURN, "reading", "position", "author", "token"]]
        found = found.assign(**{other: numbers[other](tokens) for other in wanted if other in numbers})
        if name == CAME:
            return found.merge(
                self.frames.select_alternatives(f"part = 'line' AND {among}").rename(columns={CAME: "value"})
            )
        return found.assign(value=numbers[name](tokens))

    def _differences(self, tokens: Frame, control: Mapping[str, Any]) -> pd.Series[float]:
        """1 where the control of the same trial has another token in this place, or none."""
        if not control or not set(control) <= set(self.keys):
            raise Fault(f"{DIFFERS} compares home readings with those of a control, which must be a swept value.")
        pair = ["trial", *(key for key in self.keys if key not in control)]
        place = [*pair, "turn", "token"]
        placed = tokens[[*TURN, "token", "id"]].merge(self.runs, on="run")
        theirs = placed.loc[(placed[list(control)] == list(control.values())).all(axis=1), [*place, "id"]]
        paired = placed.merge(theirs, how="left", on=place, suffixes=("", "_control"))
        has_control = paired.set_index(pair).index.isin(theirs.set_index(pair).index)
        return ((paired["id"] != paired["id_control"]) * 1.0).where(has_control).set_axis(tokens.index)

    def _placed(self, found: Frame, *, with_readings: bool) -> Frame:
        found = found.merge(self.turns[[*TURN, "speaker", "given"]], on=TURN)
        if not with_readings:
            return found.drop(columns="reading")
        readings = self.frames.readings.set_index("reading")
        reader = readings["label"].fillna(readings["model"].map(short_model))
        names = {"reader": reader, "view": readings["view"], "reading": reader + ": " + readings["view"]}
        return found.assign(**{key: found["reading"].map(values) for key, values in names.items()})

    def _of_probe(self, name: str, number: str, *, by_answer: bool) -> Frame:
        answers = self.frames.probes[self.frames.probes["probe"] == name].assign(given=False)
        asked = [*TURN, "speaker", "author", "given"]
        notes = [(run, turn, data) for run, turn, data in self._asked() if data["name"] == name]
        if number == AGREEMENT:
            found = [(run, turn, data["speaker"], data["author"], False, data.get(number)) for run, turn, data in notes]
            return Frame(found, columns=[*asked, "value"])
        if number not in ("", LOGPROB):
            raise Fault(unknown("measure or probe", f"{name}.{number}", self.names()))
        answers = answers.assign(value=answers[number or "share"])
        if not by_answer:
            return answers.loc[answers["place"] == 0, [*asked, "value"]]
        if not number and name in self.open_probes():  # an answer that a run did not give has a share of 0 there
            totals = answers.groupby("answer", as_index=False)[["value"]].sum()
            every = totals.nlargest(MOST_ANSWERS, "value")[["answer"]]
            grid = answers[asked].drop_duplicates().merge(every, how="cross")
            answers = grid.merge(answers, how="left").fillna({"value": 0.0})
        return answers[[*asked, "answer", "value"]]


def _numbers(data: Mapping[str, Any]) -> dict[str, float]:
    return {key: float(value) for key, value in data.items() if isinstance(value, Real) and key != "event"}


def _blank_as_none(text: object) -> object:
    return text if str(text).strip() else None


def _labelled(values: list[Any]) -> list[Any]:
    """Numbers stay numbers if all are, and anything else becomes text."""
    if all(type(value) in (int, float) for value in values):
        return values
    return [value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in values]
