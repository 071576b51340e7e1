"""Bring conversations in from a file. No model loads, and a failure leaves the database as it was."""

from __future__ import annotations

import json
import shlex
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import metadata
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from scriptsim.api.documents import Document, plain_scenario
from scriptsim.errors import FileError
from scriptsim.files.disk import read_bytes, unzipped
from scriptsim.files.incoming import IncomingFile
from scriptsim.plugin.calling import blamed_on
from scriptsim.plugin.kinds import Importer
from scriptsim.plugin.options import Fault
from scriptsim.plugin.registry import registry
from scriptsim.plugin.uses import Use, use
from scriptsim.scenario.cards import Casting, is_card
from scriptsim.scenario.cast import MAX_CAST, check_name
from scriptsim.scenario.schema import Scenario
from scriptsim.scenario.source import Source
from scriptsim.script.conversations import Conversation, Exported, Said, Skipped
from scriptsim.script.log import GIVEN, IMPORTED, Entry, Piece, TurnEnded, TurnStarted
from scriptsim.script.turns import Span, Turn
from scriptsim.store import rows
from scriptsim.store.database import DatabasePath
from scriptsim.store.run import Run
from scriptsim.store.store import Store
from scriptsim.store.whole import WholeRun
from scriptsim.store.writer import Writer

MAX_BYTES = 1_000_000_000

OnProgress = Callable[[float, int], object]


@dataclass
class Imported:
    """What an import stored, with each speaker's turns, and for each kind of thing that it left out, the places."""

    format: str = ""
    runs: list[Run] = field(default_factory=list)
    forks: int = 0
    turns: int = 0
    speakers: Counter[str] = field(default_factory=Counter)
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def omissions(self) -> list[str]:
        return [
            f"{len(places):,} × {what}{places[0] and f' (first at {places[0]})'}"
            for what, places in self.skipped.items()
        ]


@dataclass(frozen=True)
class _Arrival:
    """A run to store. Its `key` is what others call it as their `parent`; those of one `group` become a sweep."""

    make: Callable[[], WholeRun]
    key: object
    parent: object
    group: object


def import_file(
    file: str | PathLike[str],
    *,
    format: str | None = None,
    cards: Sequence[str | PathLike[str]] = (),
    person: str | None = None,
    db: DatabasePath = None,
    progress: OnProgress | None = None,
) -> Imported:
    """Store each conversation as a run. Several from one file become one sweep, and their branches forks.

    With character `cards`, or the speaker that a `person` plays, each is set up as a chat to carry on.
    """
    path, store, result = Path(file), Store(db), Imported()
    casting = Casting([fspath(card) for card in cards], person) if cards or person else None
    arrivals = [arrival for one in _files(path) for arrival in _Reader(one, result, casting).arrivals(path, format)]
    if not arrivals:
        raise FileError("\n  skipped ".join([f"{path.name}: it holds no conversation.", *result.omissions()]))
    sizes, ids, sweeps = Counter(one.group for one in arrivals), dict[object, int](), dict[object, int]()
    places, stored = Counter[object](), []
    with closing(Writer(store.path)) as writer, writer.transaction():
        for done, arrival in enumerate(arrivals):
            whole, group = arrival.make(), arrival.group
            links = {"parent": ids.get(arrival.parent)}
            if group is not None and sizes[group] > 1:
                if group not in sweeps:
                    scenario = json.loads(whole.columns["scenario"]) | (
                        {"name": path.stem} if group == IMPORTED else {}
                    )
                    sweeps[group] = writer.insert("sweeps", scenario=rows.to_json(scenario), size=sizes[group])
                links |= {"sweep": sweeps[group], "sweep_index": places[group]}
                places[group] += 1
            ids[arrival.key] = whole.insert(writer, **links)
            stored.append(ids[arrival.key])
            result.turns, result.forks = result.turns + len(whole.turns), result.forks + bool(links["parent"])
            result.speakers.update(turn.speaker for turn in whole.turns if turn.speaker)
            if progress:
                progress(done + 1, len(arrivals))
    result.runs = store.runs_between(stored[0], stored[-1] + 1)
    return result


def _files(path: Path) -> Iterator[IncomingFile]:
    if path.suffix.casefold() in (".png", ".charx"):
        raise _is_no_conversation(path)
    if not zipfile.is_zipfile(path) and path.suffix.casefold() != ".zip":
        yield IncomingFile(path.name, read_bytes(path, MAX_BYTES))
        return
    patterns, found = [pattern for importer in _importers(None) for pattern in importer.plugin.members], False
    for name, data in unzipped(path, patterns, MAX_BYTES):
        found = True
        yield IncomingFile(name, data)
    if not found:
        raise FileError(f"{path.name}: this archive has no {' or '.join(patterns)}. Unpack it, and import one file.")


def _importers(name: str | None) -> list[Use[Importer]]:
    try:
        names = [name] if name else [found.name for found in registry().all("import")]
        return sorted((use("import", name) for name in names), key=lambda importer: -importer.plugin.priority)
    except Fault as fault:
        raise FileError(str(fault)) from None


def _is_no_conversation(path: Path) -> FileError:
    if is_card(path):
        return FileError(
            f"{path.name} is a character card, not a conversation. Give it as --card with a chat, or try: "
            f"scriptsim play {shlex.quote(str(path))}"
        )
    return FileError(f"{path.name}: no importer recognises it. `scriptsim plugins` lists them; --format names one.")


class _Reader:
    """Finds and checks all that one file holds, before anything is stored."""

    def __init__(self, file: IncomingFile, result: Imported, casting: Casting | None) -> None:
        self._file, self._result, self._casting = file, result, casting
        self._casts: dict[Conversation, list[str | None]] = {}
        self._started = datetime.now(UTC).isoformat(timespec="seconds")
        self._versions = {"scriptsim": metadata.version("scriptsim")}

    def arrivals(self, path: Path, format: str | None) -> Iterator[_Arrival]:
        if not self._file.text or self._file.text.isspace():
            self._file.refuse("", "it is empty, so it holds no conversation.")
        for importer in _importers(format):
            with blamed_on(importer):
                if format or importer.plugin.recognises(self._file):
                    things = list(importer.plugin.read(self._file))
                    break
        else:
            raise _is_no_conversation(path)
        self._result.format = importer.name
        self._versions[importer.registered.source] = importer.registered.version
        for thing in things:
            if isinstance(thing, Skipped):
                self._result.skipped[thing.what].append(thing.place)
            elif isinstance(thing, Exported):
                yield self._exported(thing)
            elif not isinstance(thing, Conversation) or not (thing.parent is None or thing.parent in self._casts):
                raise importer.nonsense(thing, "Skipped things and Conversations, each after its parent")
            elif thing.turns:
                yield self._conversation(thing)
            else:
                self._result.skipped["conversation with no turns"].append(thing.name)

    def _exported(self, found: Exported) -> _Arrival:
        if self._casting:
            self._file.refuse(found.place, "an exported run has its own cast, so it takes no --card or --as.")
        try:
            document = Document.checked(found.document)
            whole = document.whole()
        except Fault as fault:
            raise FileError(str(Source(f"{self._file.name}, {found.place}").explain(fault))) from None
        return _Arrival(lambda: whole, document.run.id, document.run.parent, document.run.sweep)

    def _conversation(self, found: Conversation) -> _Arrival:
        named = (name for turn in found.turns for name in (turn.speaker, *(turn.heard_by or ())) if name is not None)
        cast = self._casts[found] = list(dict.fromkeys([*(self._casts[found.parent] if found.parent else ()), *named]))
        try:
            for speaker in cast:
                check_name(speaker or "")
            if len(cast) > MAX_CAST:
                raise Fault(f"it has {len(cast):,} speakers, and {MAX_CAST:,} is the most. Split it.")
            scenario = self._scenario(found)
        except Fault as fault:
            self._file.refuse(found.name, str(fault))
        number = len(self._casts)
        group = None if found.parent else IMPORTED
        return _Arrival(lambda: self._whole(found, scenario, number), found, found.parent, group)

    def _scenario(self, found: Conversation) -> dict[str, Any]:
        speakers = [name and _mended(name) for name in self._casts[found]]
        plain = plain_scenario(_mended(found.name or self._file.stem), speakers, _mended(found.setting))
        if self._casting is None:
            return plain
        chat = self._casting.scenario(list(plain["cast"]), plain["setting"])
        return Scenario.parse(chat | {"name": plain["name"]}).to_json()

    def _whole(self, found: Conversation, scenario: dict[str, Any], number: int) -> WholeRun:
        cast = list(scenario["cast"])
        turns = [_turn(index, said, cast) for index, said in enumerate(found.turns, found.shared)]
        columns = {
            "name": scenario["name"],
            "status": "finished",
            "ended_by": IMPORTED,
            "seed": number,
            "trial": number,
        }
        columns |= {"fork_turn": found.shared, "borrowed": found.shared} if found.parent else {}
        texts = {"scenario": scenario | {"seed": number}, "condition": {}, "versions": self._versions}
        columns |= {"started_at": self._started} | {key: rows.to_json(value) for key, value in texts.items()}
        return WholeRun(columns, turns, [entry for turn in turns for entry in _entries(turn)])


def _turn(index: int, said: Said, cast: Sequence[str]) -> Turn:
    speaker, text = said.speaker and _mended(said.speaker), _mended(said.text)
    heard = None if said.heard_by is None else tuple(name for name in cast if name in (speaker, *said.heard_by))
    viewer = speaker or next(iter(cast if heard is None else heard), None)
    return Turn(index, speaker, heard, viewer, text=text, spans=(Span(IMPORTED, text),) * bool(text), ended_by=GIVEN)


def _entries(turn: Turn) -> Iterator[Entry]:
    yield TurnStarted(turn.index, turn.speaker, turn.heard_by)
    yield from (Piece(turn.index, author, text, 0) for author, text in turn.spans)
    yield TurnEnded(turn.index, GIVEN)


def _mended(text: str) -> str:
    """JSON can hold half of an emoji, which is no character."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
