"""A JSON export, checked and turned back into a run."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from scriptsim.plugin.options import Fault
from scriptsim.scenario.checking import check_storable
from scriptsim.scenario.schema import Scenario
from scriptsim.script.grammar import Grammar
from scriptsim.script.log import Drawn, Entry, Event, Piece, TurnEnded, TurnStarted
from scriptsim.script.tokens import LEAST_ALTERNATIVE, Alternative, DecoderNumbers, Part, Token, Window
from scriptsim.script.turns import Span, Turn
from scriptsim.store import rows
from scriptsim.store.document import EXPORT_FORMAT
from scriptsim.store.whole import WholeReading, WholeRun
from scriptsim.store.writer import About

Count = Annotated[int, Field(ge=0, lt=2**63)]
Id = Annotated[int, Field(ge=0, lt=2**24)]
Nats = Annotated[float, Field(ge=-1e6, le=1e6)]


class _Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Run(_Part):
    id: Count = 0
    name: str = "scene"
    seed: Count = 0
    status: Literal["running", "finished", "interrupted", "failed"] = "finished"
    ended_by: str | None = None
    parent: Count | None = None
    fork_turn: Count | None = None
    fork_token: Count | None = None
    sweep: Count | None = None
    trial: Count | None = None
    condition: dict[str, Any] = {}
    started_at: str = ""
    seconds: float = 0
    drafts: dict[Literal["proposed", "accepted"], Count] = {}
    versions: dict[str, str] = {}
    scenario: dict[str, Any] = {}


class _Shape(_Part):
    name: str
    setting: str
    cast: Annotated[dict[str, dict[str, Any]], Field(min_length=1)]
    authors: dict[str, Any]
    opening: list[Any]
    limits: dict[str, Any]
    sweep: dict[str, Any]
    report: list[dict[str, Any]]


class _Turn(_Part):
    speaker: str | None
    text: str
    ended_by: str | None = None
    spans: tuple[Span, ...]
    heard_by: tuple[str, ...] | None = None
    viewer: str | None = None
    model: str | None = None
    length: Count = 0
    draws: Count = 0
    measures: dict[str, float] = {}
    marks: dict[str, list[tuple[Count, Count]]] = {}


class _Event(_Part):
    turn: Count
    token: Count | None = None
    kind: str
    by: str
    data: dict[str, Any] = {}


class _Piece(_Part):
    author: str
    text: str
    length: Count = 0
    drawn: Drawn | None = None


class _Alternative(_Part):
    id: Id
    text: str
    logprob: Annotated[float, Field(ge=LEAST_ALTERNATIVE, le=0)]
    bytes: list[Annotated[int, Field(ge=0, lt=256)]] | None = None


class _Decoder(_Part):
    logprob: Nats
    kept: Count
    ignored_mass: float


class _Token(_Part):
    id: Id
    text: str
    part: Part
    turn: Count | None
    speaker: str | None
    author: str
    start: Count
    stop: Count
    logprob: Nats | None
    rank: Count | None
    entropy: Nats | None
    top: list[_Alternative]
    decoder: _Decoder | None

    def token(self) -> Token:
        top = tuple(Alternative(one.id, bytes(one.bytes or one.text.encode()), one.logprob) for one in self.top)
        decoder = self.decoder and DecoderNumbers(**vars(self.decoder))
        return Token(**vars(self))._replace(top=top, decoder=decoder or None)


class _Window(_Part):
    start: Count = Field(alias="from")
    context: tuple[tuple[Count, Count], ...]


class _Edit(_Part):
    name: str
    options: dict[str, Any]
    plan: Any


class _Reading(_Part):
    model: str
    revision: str
    edits: list[_Edit] = []
    backend: str
    precision: str
    grammar: Grammar
    context: Count
    view: Annotated[tuple[str, ...], Field(min_length=1)]
    label: str | None = None
    changes: dict[str, Any] | None = None
    home: bool = True
    windows: list[_Window]
    tokens: list[_Token]

    def whole(self) -> WholeReading:
        fields = {key: value for key, value in vars(self).items() if key not in ("windows", "tokens", "edits")}
        about = About(**fields, edits=json.dumps([vars(edit) for edit in self.edits]) if self.edits else "")
        windows = {window.start: Window(window.start, window.context) for window in self.windows}
        return WholeReading(about, [token.token() for token in self.tokens], list(windows.values()))


class Document(_Part):
    format: int
    run: _Run
    turns: list[_Turn]
    events: list[_Event] = []
    readings: list[_Reading] = []
    log: list[Literal["start", "end", "event"] | _Piece] | None = None

    @classmethod
    def checked(cls, data: Mapping[str, Any]) -> Document:
        if data.get("format") != EXPORT_FORMAT:
            raise Fault(
                f"it is in export format {data.get('format')!r}, and this reads {EXPORT_FORMAT}. Upgrade scriptsim."
            )
        check_storable(data)
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise Fault.first_in(error) from None

    def whole(self) -> WholeRun:
        run, scenario = self.run, self._scenario()
        first = next(iter(scenario["cast"]))
        turns = [
            replace(Turn(index, **vars(turn)), viewer=turn.viewer or turn.speaker or first)
            for index, turn in enumerate(self.turns)
        ]
        same = ("name", "seed", "ended_by", "fork_turn", "fork_token", "trial", "started_at", "seconds")
        columns = {key: getattr(run, key) for key in same} | {
            "status": "interrupted" if run.status == "running" else run.status,
            "drafts_proposed": run.drafts.get("proposed", 0),
            "drafts_accepted": run.drafts.get("accepted", 0),
            "condition": rows.to_json(run.condition),
            "versions": rows.to_json(run.versions),
            "scenario": rows.to_json(scenario),
        }
        return WholeRun(columns, turns, list(self._entries(turns)), [reading.whole() for reading in self.readings])

    def _scenario(self) -> dict[str, Any]:
        """Its plugins may not be installed here, so only the shapes that looking at a run relies on are checked."""
        scenario = plain_scenario(self.run.name, [turn.speaker for turn in self.turns]) | self.run.scenario
        try:
            _Shape.model_validate(scenario)
        except ValidationError as error:
            raise Fault.first_in(error).under("run", "scenario") from None
        return scenario

    def _entries(self, turns: list[Turn]) -> Iterator[Entry]:
        log: list[object] = [*(self.log or ())]
        for one in () if log else turns:
            log += ["start", *(_Piece(**span._asdict()) for span in one.spans), "end"]
        log += [] if self.log else ["event"] * len(self.events)
        events, upcoming, models = iter(self.events), iter(turns), {reading.model for reading in self.readings}
        turn, text = None, ""
        for place, step in enumerate(log):
            if step == "event" and (event := next(events, None)):
                yield Event(**vars(event))
            elif step == "start" and turn is None and (turn := next(upcoming, None)):
                yield TurnStarted(turn.index, turn.speaker, turn.heard_by)
            elif step == "end" and turn and turn.ended_by and text == turn.text:
                yield TurnEnded(turn.index, turn.ended_by)
                turn, text = None, ""
            elif isinstance(step, _Piece) and turn and (not step.drawn or step.drawn.model in models):
                yield Piece(turn.index, **vars(step))
                text += step.text
            else:
                raise Fault("this does not agree with the turns. To change a run, fork it.", "log", place)
        if next(upcoming, None) or next(events, None) or (turn and (turn.ended_by or text != turn.text)):
            raise Fault("it ends before the turns and events do.", "log")


def plain_scenario(name: str, speakers: list[str | None], setting: str = "") -> dict[str, Any]:
    """The default scenario for these speakers. Mere narration still needs someone to hear it."""
    defaults = _defaults()
    [member] = defaults["cast"].values()
    cast = {speaker: member | {"label": speaker} for speaker in speakers if speaker} or defaults["cast"]
    return defaults | {"name": name, "setting": setting, "cast": cast}


@cache
def _defaults() -> dict[str, Any]:
    return Scenario.parse({"cast": ["Narrator"], "seed": 0}).to_json()
