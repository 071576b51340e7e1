"""Where each token in view came from, as its viewer would put it."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from scriptsim_lens.sights import Sight


class Source(NamedTuple):
    kind: str
    speaker: str = ""

    def __str__(self) -> str:
        return self.speaker or self.kind


FIRST, PERSONA, SETTING, CAST = Source("first token"), Source("persona"), Source("setting"), Source("other personas")
OWN, THIS_LINE, CUES = Source("own lines"), Source("this line"), Source("cues")
ASIDES, NARRATION, OTHERS = Source("asides"), Source("narration"), "others"


def sources(sight: Sight) -> list[Source]:
    """One for each token before the target. Heads with nothing to do rest on the first, so it is counted apart."""
    tokens = [sight.tokens[position] for position in sight.seen]
    opening = next((n for n, token in enumerate(tokens) if token.turn is not None), len(tokens))
    found = list(_in_header(sight, [token.text for token in tokens[:opening]]))
    for token in tokens[opening:]:
        if token.turn is None:
            found.append(ASIDES)
        elif token.turn == sight.target.turn:
            found.append(THIS_LINE)
        elif token.speaker is None:
            found.append(NARRATION)
        else:
            found.append(OWN if token.speaker == sight.viewer else Source(OTHERS, token.speaker))
    marked = [
        CUES if token.author == "format" or token.part in ("cue", "end") else source
        for token, source in zip(tokens, found, strict=True)
    ]
    return [FIRST, *marked[1:]]


def _in_header(sight: Sight, texts: list[str]) -> Iterator[Source]:
    """The persona is all the header but the setting and others' personas, however a plugin has worded it."""
    header, cast = "".join(texts), sight.scenario["cast"]
    own = cast.get(sight.viewer, {}).get("persona", "")
    others = [(member.get("persona", ""), CAST) for member in cast.values() if member.get("persona", "") not in own]
    extents = [
        (start, start + len(text.strip()), source)
        for text, source in [(sight.scenario["setting"], SETTING), *others]
        if text.strip() and (start := header.find(text.strip())) >= 0
    ]
    for text, end in zip(texts, accumulate(map(len, texts)), strict=True):
        within = (source for start, stop, source in extents if start <= end - bool(text) and end - len(text) < stop)
        yield next(within, PERSONA if text.strip() or not text else CUES)
