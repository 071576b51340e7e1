"""Numbers, runs and events as short plain text."""

import json
import math
from collections.abc import Mapping
from typing import Any

from rich.cells import cell_len, set_cell_size

from scriptsim.script import display
from scriptsim.script.display import printable, visible
from scriptsim.script.log import Event
from scriptsim.store.reading import Reading
from scriptsim.store.run import Run

STATUS_MARKS = {"running": "●", "finished": "✓", "interrupted": "‖", "failed": "✗"}


def one_line(text: str) -> str:
    return printable(text.replace("\n", "↵").replace("\t", " "))


def fitted(text: str, width: int) -> str:
    """Pad or cut to exactly this many cells."""
    if width <= 0:
        return ""
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def spelled(spelling: bytes) -> str:
    """A token with marks for its whitespace, and the bytes of any partial character."""
    text = visible(spelling.decode(errors="backslashreplace"))
    marked = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    return marked if cell_len(marked[:1]) else f"◌{marked}"


def chance(logprob: float | None) -> str:
    """A probability in about six characters, however small."""
    if logprob is None:
        return "–"
    if logprob >= math.log(1e-4):
        percent = 100 * math.exp(logprob)
        return f"{percent:.0f}%" if percent >= 99.95 else f"{percent:.1f}%" if percent >= 1 else f"{percent:.2f}%"
    exponent, fraction = divmod(logprob / math.log(10), 1)
    return (
        f"{min(10**fraction, 9.9):.1f}e{exponent:.0f}"
        if exponent > -10
        else f"{min(10**fraction, 9):.0f}e{exponent:.0f}"
    )


def rank(place: int | None) -> str:
    return "–" if place is None else f"{place:,}"


def short_model(name: str) -> str:
    return one_line(display.short_model(name))


def view_name(reading: Reading) -> str:
    return one_line(", ".join(reading.view))


def value_text(value: object) -> str:
    return one_line(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def assignments(changes: Mapping[Any, object]) -> str:
    return ", ".join(f"{one_line(key)}={value_text(value)}" for key, value in changes.items())


def origin(run: Run) -> str:
    """What sets a run apart from its parent, or from the rest of its sweep."""
    place = f"turn {run.fork_turn}" + (f", token {run.fork_token}" if run.fork_token else "")
    return " · ".join(
        filter(None, [f"fork of {run.parent} at {place}" if run.parent else "", assignments(run.condition)])
    )


def run_title(run: Run) -> str:
    return f"{one_line(run.name)} · run {run.id}"


def happened(event: Event) -> str:
    match event.kind, event.data:
        case "enter" | "exit", {"speakers": [*speakers]}:
            text = f"{event.kind.capitalize()} {', '.join(map(str, speakers))}"
        case "set", {"changes": {**changes}}:
            text = f"{event.by} sets {assignments(changes)}"
        case "hand_over", {"author": author}:
            text = f"{event.by} hands the line to {author}"
        case "aside", {"speaker": speaker, "text": said}:
            text = f"{event.by}, aside to {speaker}: {said}"
        case "forget", {"speaker": speaker, "turns": [*turns]}:
            text = f"{speaker} forgets turn{'s' * (len(turns) > 1)} {', '.join(map(str, turns))}"
        case "force", {"text": forced}:
            text = f"{event.by} forces “{str(forced).strip()}”"
        case "probe", _:
            text = display.describe_probe(event.data)
        case "notice", {"text": notice}:
            text = str(notice)
        case _:
            details = assignments({key: value for key, value in event.data.items() if key != "event"})
            text = event.kind if event.by == event.kind else f"{event.kind} by {event.by}"
            text += f": {details}" if details else ""
    return one_line(text)
