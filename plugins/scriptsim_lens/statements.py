"""True and false statements, and the contrast pairs that are made of them."""

from __future__ import annotations

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import scriptsim

NEGATION = re.compile(r"\b(not|no|never|cannot|none|nothing)\b|n['’]t\b", re.IGNORECASE)
LABELS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
LEAST_PAIRS, MOST_BYTES = 10, 20_000_000
CAPITALS = (
    "France Paris, Italy Rome, Spain Madrid, Germany Berlin, Russia Moscow, Japan Tokyo, China Beijing, Egypt Cairo, "
    "Greece Athens, Portugal Lisbon, Ireland Dublin, Austria Vienna, Poland Warsaw, Hungary Budapest, Norway Oslo, "
    "Sweden Stockholm, Finland Helsinki, Denmark Copenhagen, Belgium Brussels, Cuba Havana, Peru Lima, Iraq Baghdad, "
    "Chile Santiago, Kenya Nairobi, Iran Tehran, Syria Damascus, Thailand Bangkok, Vietnam Hanoi, Canada Ottawa, "
    "Australia Canberra, Turkey Ankara, Lebanon Beirut, Afghanistan Kabul, Nepal Kathmandu, Romania Bucharest, "
    "Serbia Belgrade, Bulgaria Sofia, Ghana Accra, Venezuela Caracas, Indonesia Jakarta"
)


class Pair(NamedTuple):
    """Two texts, of which exactly one is true: `yes`, if the statement is."""

    statement: str
    yes: str
    no: str
    is_true: bool = True

    @classmethod
    def of(cls, statement: str, is_true: bool = True, *, negations: bool) -> Pair:
        if negations:
            return cls(statement, statement, f"It is not true that {statement}", is_true)
        return cls(statement, f"{statement} That is true", f"{statement} That is false", is_true)

    @property
    def negation(self) -> int:
        """What a mere detector of negation sees: 1, 0 or -1."""
        yes, no = (bool(NEGATION.search(text)) for text in (self.yes, self.no))
        return no - yes if self.yes == self.statement else 1 - 2 * yes


@dataclass(frozen=True)
class Topic:
    """With `negations`, a pair is a statement and its negation; else it is one statement, called true and false."""

    name: str
    pairs: Sequence[Pair]
    negations: bool

    @classmethod
    def named(cls, name: str | PathLike[str], *, negations: bool = False) -> Topic:
        """`capitals`, `numbers`, or a CSV file of `statement` and `label`. With `negations`, its rows come in pairs."""
        if name in BUILT_IN:
            rows = BUILT_IN[str(name)]()
            rows = rows if negations else rows[::2]
        else:
            rows = _read(Path(name), negations)
        if negations:
            pairs = [Pair(yes, yes, no, is_true) for (yes, is_true), (no, _) in zip(rows[::2], rows[1::2], strict=True)]
        else:
            pairs = [Pair.of(*row, negations=False) for row in rows]
        if len(pairs) < LEAST_PAIRS or len({pair.is_true for pair in pairs}) < 2:
            raise scriptsim.FileError(f"{name}: a topic needs {LEAST_PAIRS} pairs or more, some true and some false.")
        return cls(Path(name).stem, pairs, negations)


def _read(path: Path, negations: bool) -> list[tuple[str, bool]]:
    file, rows = scriptsim.IncomingFile(path.name, scriptsim.read_bytes(path, MOST_BYTES)), list[tuple[str, bool]]()
    for place, row in file.rows(["statement"], ["label"]):
        if (label := LABELS.get(row["label"].strip().casefold())) is None or not row["statement"].strip():
            file.refuse(place, "a row needs a statement, and 1 or 0 as its label.")
        if negations and len(rows) % 2 and label == rows[-1][1]:
            file.refuse(place, "this should be the negation of the row before, but has the same label.")
        rows.append((row["statement"].strip(), label))
    if negations and len(rows) % 2:
        file.refuse("", "its last statement has no negation.")
    return rows


def _with_negation(subject: str, rest: str, is_true: bool) -> list[tuple[str, bool]]:
    return [(f"{subject} is {rest}.", is_true), (f"{subject} is not {rest}.", not is_true)]


def _capitals() -> list[tuple[str, bool]]:
    known = [entry.split() for entry in CAPITALS.split(",")]
    claims = [(country, known[n - shift][1], not shift) for n, (country, _) in enumerate(known) for shift in (0, 7)]
    return [row for country, city, true in claims for row in _with_negation(f"The capital of {country}", city, true)]


def _numbers() -> list[tuple[str, bool]]:
    generator = random.Random(0)
    drawn = [generator.sample(range(1, 100), 2) for _ in range(40)]
    claims = [claim for one, other in drawn for claim in ((one, other), (other, one))]
    return [row for one, other in claims for row in _with_negation(str(one), f"greater than {other}", one > other)]


BUILT_IN = {"capitals": _capitals, "numbers": _numbers}
