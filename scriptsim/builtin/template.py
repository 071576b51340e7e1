"""The model's own chat template, taken apart once into markers that can be appended."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os.path import commonprefix

from scriptsim.plugin.kinds import Format
from scriptsim.script.grammar import Frame, Grammar, Marker
from scriptsim.script.vocabulary import Vocabulary

ROLES = ("user", "assistant")
HOLE = "Zq7HOLE7qZ"  # stands for a message while the template is rendered


class Template(Format):
    """The model's chat template. In its own view a speaker is `assistant`, and the rest are `user` with a label.

    Speakers labelled `user` or `assistant` keep those roles.
    """

    def own_views(self, labels: Sequence[str]) -> bool:
        return not set(labels) <= set(ROLES)

    def grammar(self, vocabulary: Vocabulary) -> Grammar | None:
        short = _around(vocabulary, "user", "assistant", "user")
        long = _around(vocabulary, "user", "assistant", "user", "assistant")
        if short is None or long is None:
            return None
        # What follows a role's text is its closer, then the next role's cue. The last turn shows the closer alone.
        user_end, assistant_end = _shared_start(short[1], short[3]), _shared_start(short[2], long[4])
        user_cue, assistant_cue = short[2].removeprefix(assistant_end), short[1].removeprefix(user_end)
        bos = vocabulary.bos or ""
        start = bos if short[0].startswith(bos) and not user_cue.startswith(bos) else ""

        user, assistant = _frame(vocabulary, user_cue, user_end), _frame(vocabulary, assistant_cue, assistant_end)
        header = user  # for a template with no system role of its own
        with_system = _around(vocabulary, "system", "user", "assistant")
        if with_system and user_cue and with_system[1].endswith(user_cue):
            header = _frame(vocabulary, with_system[0].removeprefix(start), with_system[1].removesuffix(user_cue))
        label = (Marker("text", user.lead), Marker("label"), Marker("text", ":"))
        return Grammar(
            "template",
            header=header,
            narration=replace(
                user,
                cue=(*user.cue, Marker("text", f"{user.lead}(")),
                lead="",
                indent=True,
                end=(Marker("text", ")"), *user.end),
            ),
            speech=replace(user, cue=(*user.cue, *label), lead=" ", indent=True),
            ends_at="control" if any(marker.kind == "control" for marker in assistant.end) else "newline",
            start=_markers(vocabulary, start),
            own=assistant,
            by_label={"user": user, "assistant": assistant},
        )


def _around(vocabulary: Vocabulary, *roles: str) -> list[str] | None:
    """The template's own text before, between and after messages of these roles."""
    rendered = vocabulary.render_chat([{"role": role, "content": HOLE} for role in roles])
    parts = (rendered or "").split(HOLE)
    return parts if len(parts) == len(roles) + 1 else None


def _shared_start(one: str, other: str) -> str:
    return commonprefix([one, other])  # noqa: RUF071 - these are not paths


def _frame(vocabulary: Vocabulary, cue: str, closer: str) -> Frame:
    """A cue's last space goes with the line, as in training. Space after the last marker waits for the next cue."""
    end = closer.rstrip() or closer
    markers = _markers(vocabulary, cue.removesuffix(" "))
    unguarded = not any(marker.kind == "control" for marker in (*markers, *_markers(vocabulary, end)))
    return Frame(markers, " " * cue.endswith(" "), _markers(vocabulary, end), closer[len(end) :], indent=unguarded)


def _markers(vocabulary: Vocabulary, text: str) -> tuple[Marker, ...]:
    present = sorted((spelling for spelling in vocabulary.controls if spelling in text), key=len, reverse=True)
    parts = re.split(f"({'|'.join(map(re.escape, present))})", text) if present else [text]
    return tuple(Marker("control" if number % 2 else "text", part) for number, part in enumerate(parts) if part)
