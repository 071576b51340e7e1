"""A format as plain data: all that it puts around the turns for one model. It is stored with each reading."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple


class Marker(NamedTuple):
    """Fixed text, a control token by its spelling, or the place of the speaker's label."""

    kind: Literal["text", "control", "label"]
    text: str = ""


@dataclass(frozen=True)
class Frame:
    """What surrounds one kind of line.

    `lead` goes between cue and line, and is tokenised with the line. `end` closes a line that no model ended, and
    `gap` follows it once there is a next cue. With `indent`, a line's continuations cannot pass for a cue.
    """

    cue: tuple[Marker, ...] = ()
    lead: str = ""
    end: tuple[Marker, ...] = ()
    gap: str = ""
    indent: bool = False


@dataclass(frozen=True)
class Grammar:
    """The frames for the header, narration and speech. `by_label`, then `own` (the viewer's lines), override `speech`.

    A drawn line ends at a token with a `newline` or a control token, at any `control` token, or only at `eos`.
    """

    name: str
    header: Frame
    narration: Frame
    speech: Frame
    ends_at: Literal["newline", "control", "eos"]
    start: tuple[Marker, ...] = ()
    own: Frame | None = None
    by_label: dict[str, Frame] = field(default_factory=dict)

    def frame(self, label: str | None, *, own: bool) -> Frame:
        if label is None:
            return self.narration
        return self.by_label.get(label) or (self.own if own and self.own else self.speech)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Grammar:
        def markers(rows: list[list[Any]]) -> tuple[Marker, ...]:
            return tuple(Marker(*row) for row in rows)

        def frame(fields: dict[str, Any]) -> Frame:
            return replace(Frame(**fields), cue=markers(fields["cue"]), end=markers(fields["end"]))

        header, narration, speech = (frame(data[key]) for key in ("header", "narration", "speech"))
        by_label = {label: frame(fields) for label, fields in data["by_label"].items()}
        own = data["own"] and frame(data["own"])
        return cls(data["name"], header, narration, speech, data["ends_at"], markers(data["start"]), own, by_label)
