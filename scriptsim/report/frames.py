"""Stored runs as pandas data frames."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scriptsim.errors import StoreError
from scriptsim.script.log import PROBE
from scriptsim.store import rows
from scriptsim.store.run import Run

THESE_RUNS = "run IN (SELECT value FROM json_each(?))"
NUMBERS = ("logprob", "rank", "entropy", "decoder_logprob", "kept", "ignored_mass")
NEARLY_CERTAIN = 1 - 1e-6  # a chance that was rounded up to 1 would get a bin of its own
PROBE_COLUMNS = ("run", "turn", "speaker", "author", "probe", "answer", "share", "logprob", "place")


class Frames:
    """Some runs of one database, as tables that join on `run`, `turn` and `reading`. Each is fetched once."""

    def __init__(self, runs: Run | Sequence[Run]) -> None:
        self._runs = [runs] if isinstance(runs, Run) else list(runs)
        if len({run.store.path for run in self._runs}) != 1:
            raise StoreError("give one or more runs, all from the same database.")
        self._store, self._ids = self._runs[0].store, json.dumps([run.id for run in self._runs])

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run, with a column for each key that its sweep or fork set."""
        keys = ("name", "seed", "status", "ended_by", "parent", "fork_turn", "sweep", "seconds")
        return pd.DataFrame(
            [{"run": run.id} | {key: getattr(run, key) for key in keys} | run.condition for run in self._runs]
        )

    @cached_property
    def turns(self) -> pd.DataFrame:
        """A row for each turn, with a column for each measure. Its `author` is whoever wrote most of it."""
        found = self._query(f"SELECT run, turn, speaker, text, ended_by, spans, measures FROM turns WHERE {THESE_RUNS}")
        found.insert(3, "author", [_main_author(json.loads(spans)) for spans in found.pop("spans")])
        measures = pd.DataFrame([json.loads(measures) for measures in found.pop("measures")])
        return found.join(measures.rename(columns=lambda name: f"{name}_measure" if name in found else name))

    @cached_property
    def readings(self) -> pd.DataFrame:
        """A row for each reading. One that `score` added has a `label`."""
        found = self._query(
            "SELECT r.id AS reading, run, m.name AS model, view, label FROM readings r "
            f"JOIN models m ON m.id = r.model WHERE {THESE_RUNS}"
        )
        return found.assign(view=[", ".join(json.loads(view)) for view in found["view"]])

    @cached_property
    def tokens(self) -> pd.DataFrame:
        """A row for each token of each reading. Those with `home` and a `part` of `line` are the script, once."""
        return self.select_tokens("model, position, speaker, part, home, id, text, surprise", "1").astype(
            {"turn": "Int64"}
        )

    @cached_property
    def probes(self) -> pd.DataFrame:
        """A row for each answer to each probe."""
        return pd.DataFrame(list(self._answers()), columns=PROBE_COLUMNS)

    @cached_property
    def events(self) -> pd.DataFrame:
        found = self._query(f'SELECT run, turn, token, kind, "by", data FROM events WHERE {THESE_RUNS}')
        return found.assign(data=[json.loads(data) for data in found["data"]])

    def select_tokens(self, columns: str, condition: str) -> pd.DataFrame:
        selected = f"run, reading, turn, author, {columns}, {', '.join(NUMBERS)}"
        found = self._query(f"SELECT {selected} FROM tokens WHERE {THESE_RUNS} AND {condition}")
        return found.astype(dict.fromkeys(NUMBERS, float) | ({"home": bool} if "home" in found else {}))

    def select_alternatives(self, condition: str) -> pd.DataFrame:
        """A row for each stored alternative: its `chance`, and whether it `came`."""
        found = self._query(
            "SELECT reading, position, id, (SELECT top FROM packed_tokens p WHERE p.reading = "
            f"t.reading AND p.position = t.position) AS top FROM tokens t WHERE {THESE_RUNS} AND {condition}"
        )
        tops = found.pop("top")
        ids, logprobs = np.array(list(rows.unpack_top(b"".join(tops)))).reshape(-1, 2).T
        found = found.loc[found.index.repeat([len(top) // rows.ALTERNATIVE_BYTES for top in tops])]
        return found.assign(chance=np.minimum(np.exp(logprobs), NEARLY_CERTAIN), came=(found["id"] == ids) * 1.0)

    def _answers(self) -> Iterator[tuple[Any, ...]]:
        for run, turn, data in self.events.loc[self.events["kind"] == PROBE, ["run", "turn", "data"]].to_numpy():
            for place, answer in enumerate(data["answers"]):
                asked = (run, turn, data["speaker"], data["author"], data["name"])
                yield *asked, answer["text"], answer["share"], answer.get("logprob"), place

    def _query(self, sql: str) -> pd.DataFrame:
        names, found = self._store.table(sql, self._ids)
        return pd.DataFrame(found, columns=names)


def _main_author(spans: list[list[str]]) -> str | None:
    lengths: dict[str, int] = {}
    for author, text in spans:
        lengths[author] = lengths.get(author, 0) + len(text)
    return max(lengths, key=lengths.__getitem__, default=None)
