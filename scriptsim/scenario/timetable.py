"""Given lines and timed events, as a scenario declares them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, ValidationInfo, model_validator

from scriptsim.plugin.options import AuthorName, Fault, Names, Options, SpeakerName, is_blank, match_name
from scriptsim.plugin.uses import DecoderUses
from scriptsim.script.log import PROBE

NARRATE = "narrate"


def as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


Speakers = Annotated[list[SpeakerName], BeforeValidator(as_list)]


@dataclass(frozen=True)
class Given:
    """A whole turn that the scenario wrote: narration if it has no speaker, a whisper if it is `to` someone."""

    speaker: str | None
    text: str
    to: tuple[str, ...] | None = None

    def to_json(self) -> dict[str, Any]:
        return {self.speaker or NARRATE: self.text} | ({} if self.to is None else {"to": list(self.to)})


def _given(spec: object, info: ValidationInfo) -> Given:
    if not isinstance(spec, Mapping):
        raise Fault("write a line as `Name: text`, with a space after the colon.")
    speakers, fields = (info.context or Names()).speakers, {str(key): value for key, value in spec.items()}
    to = as_list(fields.pop("to")) if "to" in fields and len(fields) > 1 else None
    if len(fields) != 1:
        raise Fault("write one line as `Name: text`. Start each further line with `- `; quote a comma inside { }.")
    [(name, text)] = fields.items()
    try:
        if isinstance(text, Mapping | list):
            raise Fault("a line should be text. Put it in quotes if it starts with [ or {, or holds ': '.")
        narrated = name.casefold() == NARRATE and name not in speakers
        speaker = None if narrated else match_name("speaker", name, speakers)
    except Fault as fault:
        raise fault.under(name) from None
    try:
        if to is not None and not isinstance(to, list):
            raise Fault("list those who hear the whisper.")
        hearers = None if to is None else tuple(match_name("speaker", str(hearer), speakers) for hearer in to)
    except Fault as fault:
        raise fault.under("to") from None
    return Given(speaker, "" if text is None else str(text), hearers)


GivenLine = Annotated[Given, PlainValidator(_given), PlainSerializer(Given.to_json)]


def _question(spec: object, info: ValidationInfo) -> Given:
    return Given(None, spec) if isinstance(spec, str) else _given(spec, info)


class Probe(Options):
    """A question that is asked on a branch. Give `answers` or `words`, or else the speaker's answer is drawn."""

    name: str = Field(PROBE, pattern=r"^[^./]+$")
    """What a report calls it."""
    question: Annotated[Given, PlainValidator(_question), PlainSerializer(Given.to_json)] | None = None
    """`{Name: text}`, or text as narration."""
    speaker: SpeakerName | None = None
    """Who answers. Default: the first of the cast who is not asking."""
    author: AuthorName | None = None
    """Whose model answers. Default: the speaker's."""
    start: str = ""
    """How the answer begins."""
    answers: list[Annotated[str, Field(pattern=r"\S")]] = []
    """Store the chance that the line goes on with each of these."""
    words: int = Field(0, ge=0, le=1000)
    """Store this many of the likeliest next tokens, each extended greedily to a whole word."""
    samples: int = Field(1, ge=1, le=1000)
    """How many answers to draw."""
    tokens: int | None = Field(None, ge=1)
    """The most tokens in a drawn answer. Default: `limits.tokens_per_turn`."""
    decoder: DecoderUses | None = None
    """For drawn answers. Default: the speaker's. Feedback never acts on them."""
    every: int | None = Field(None, ge=1)
    """Ask again after each this many turns."""

    @model_validator(mode="before")
    @classmethod
    def _lone_question(cls, data: Any) -> Any:
        return {"question": data} if isinstance(data, str) and not is_blank(data) else data

    @model_validator(mode="after")
    def _asks_one_thing(self) -> "Probe":
        if bool(self.answers) + bool(self.words) + (self.samples > 1) > 1:
            raise Fault("a probe has `answers`, `words` or `samples`, and only one of them. Make it two probes.")
        if len(set(self.answers)) < len(self.answers):
            raise Fault("an answer is listed twice. Keep one.", "answers")
        return self


class Timed(Options):
    """One entry of the timetable."""

    turn: int = Field(ge=0)
    """The turn's exported index, which counts the opening."""
    token: int | None = Field(None, ge=0)
    """For `force` and `set`: how many tokens of the line come first."""
    say: GivenLine | None = None
    """`{Name: text}`: the whole turn."""
    narrate: str | None = None
    """The whole turn, as narration."""
    speaker: SpeakerName | None = None
    """Who speaks this turn, whatever the turn policy."""
    to: Speakers | None = None
    """With `say`, `narrate` or `speaker`: only these hear it."""
    force: str | None = Field(None, min_length=1)
    """Text put into the line, which its author then carries on."""
    set: dict[str, Any] | None = None
    """Settings to change, by dotted key."""
    enter: Speakers | None = None
    """Who comes on stage. A speaker whose first move is an entrance starts off stage."""
    exit: Speakers | None = None
    """Who leaves the stage."""
    probe: Probe | None = None
    """A question asked before the turn, which the script never sees."""

    @model_validator(mode="before")
    @classmethod
    def _join_speaker_and_line(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and isinstance(data.get("say"), str) and isinstance(data.get("speaker"), str):
            return {**data, "say": {data["speaker"]: data["say"]}, "speaker": None}
        return data

    @model_validator(mode="after")
    def _makes_sense(self) -> "Timed":
        floors = [key for key in ("say", "narrate", "speaker") if getattr(self, key) is not None]
        if len(floors) > 1:
            raise Fault(f"one turn cannot have both {floors[0]} and {floors[1]}. Keep one.", floors[1])
        if self.to is not None and not floors:
            raise Fault("`to` goes with `say`, `narrate` or `speaker`. Add one.", "to")
        if self.token is not None and (floors or self.enter or self.exit or self.probe):
            raise Fault("`token` goes only with `force` and `set`. Remove it.", "token")
        if not (floors or self.force or self.set or self.enter or self.exit or self.probe):
            raise Fault("this event does nothing. Give it say, narrate, speaker, force, set, enter, exit or probe.")
        return self

    @property
    def given(self) -> Given | None:
        to = None if self.to is None else tuple(self.to)
        if self.say is not None:
            return Given(self.say.speaker, self.say.text, self.say.to if to is None else to)
        return None if self.narrate is None else Given(None, self.narrate, to)

    def probes_at(self, turn: int) -> bool:
        every = self.probe.every if self.probe else None
        return bool(self.probe) and (
            turn == self.turn or bool(every and turn > self.turn and (turn - self.turn) % every == 0)
        )

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


def check_timetable(events: list[Timed], opening: int) -> None:
    """Refuse events that compete for one turn."""
    taken: set[int] = set()
    for index, event in enumerate(events):
        if event.given or event.speaker:
            if event.turn < opening:
                raise Fault(f"turn {event.turn} is in the opening. The first free turn is {opening}.", index, "turn")
            if event.turn in taken:
                raise Fault(f"duplicate: another event already fills turn {event.turn}. Move one.", index, "turn")
            taken.add(event.turn)
    asked: set[tuple[object, ...]] = set()
    for index, event in enumerate(events):
        if probe := event.probe:
            if (key := (event.turn, probe.name, probe.speaker, probe.author)) in asked:
                raise Fault(
                    f"turn {event.turn} has two probes called {probe.name!r}. Give each a name.", index, "probe"
                )
            asked.add(key)
    given = {*range(opening), *(event.turn for event in events if event.given)}
    for index, event in enumerate(events):
        if event.turn in given and (event.force or event.token is not None):
            raise Fault(
                f"turn {event.turn} is given whole, so nothing can happen inside it. "
                f"Turns count from 0, and the opening has {opening}.",
                index,
                "turn",
            )
