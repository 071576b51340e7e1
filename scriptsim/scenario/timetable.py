"""Given lines and timed events, as a scenario declares them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, ValidationInfo, model_validator

from scriptsim.plugin.options import Fault, Names, Options, SpeakerName, match_name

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
        if self.token is not None and (floors or self.enter or self.exit):
            raise Fault("`token` goes only with `force` and `set`. Remove it.", "token")
        if not (floors or self.force or self.set or self.enter or self.exit):
            raise Fault("this event does nothing. Give it say, narrate, speaker, force, set, enter or exit.")
        return self

    @property
    def given(self) -> Given | None:
        to = None if self.to is None else tuple(self.to)
        if self.say is not None:
            return Given(self.say.speaker, self.say.text, self.say.to if to is None else to)
        return None if self.narrate is None else Given(None, self.narrate, to)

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
    given = {*range(opening), *(event.turn for event in events if event.given)}
    for index, event in enumerate(events):
        if event.turn in given and (event.force or event.token is not None):
            raise Fault(
                f"turn {event.turn} is given whole, so nothing can happen inside it. "
                f"Turns count from 0, and the opening has {opening}.",
                index,
                "turn",
            )
