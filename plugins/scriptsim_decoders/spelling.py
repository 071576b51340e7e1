"""Which tokens would spell a word or a letter, whatever the letter case and however it is tokenised."""

from __future__ import annotations

import codecs
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import scriptsim

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Target:
    """Lower-case text to look for: as a `whole` word or phrase, or anywhere."""

    text: str
    whole: bool

    def progress(self, line: scriptsim.Line) -> tuple[Tensor, Tensor]:
        """The ids that would get somewhere with it, and the share of it that each would leave spelled. 1 is all."""
        tail = _lower(line.text[-len(self.text) - 1 :])
        if line.partial:
            return _as_tensors(_by_bytes(line.vocabulary, self, tail, line.partial))
        # Only the longest unfinished beginning matters, so equal states share one pass over the vocabulary.
        begun = next((n for n in range(len(self.text) - 1, 0, -1) if self._begins(tail, len(tail) - n, n)), 0)
        state = " " + self.text[:begun] if begun or not scriptsim.joins_words(tail, "a") else "a"
        return _by_text(line.vocabulary, self, state)

    def reached(self, before: str, added: str) -> float:
        """The share that is spelled once `added` follows `before`."""
        text, size, best = before + added, len(self.text), 0
        start = text.find(self.text[0], max(len(before) - size + 1, 0))
        while start >= 0:
            count = min(size, len(text) - start)
            runs_over = self.whole and count == size and scriptsim.joins_words(self.text, text[start + size :])
            if self._begins(text, start, count) and not runs_over:
                best = max(best, count)
            start = text.find(self.text[0], start + 1)
        return best / size

    def ends(self, text: str) -> bool:
        """Whether the text ends with it, such that more letters would make it another word."""
        tail, size = _lower(text[-len(self.text) - 1 :]), len(self.text)
        return scriptsim.joins_words(self.text, "a") and self._begins(tail, len(tail) - size, size)

    def _begins(self, text: str, start: int, count: int) -> bool:
        spelled = start >= 0 and text.startswith(self.text[:count], start)
        return spelled and not (self.whole and scriptsim.joins_words(text[:start], self.text))


def target(text: str, *, whole: bool) -> Target:
    return Target(_lower(text.strip() if whole else text), whole)


def _lower(text: str) -> str:
    return text.lower().replace("ς", "σ").replace("’", "'").replace("i\u0307", "i")


@lru_cache(maxsize=8)
def _texts(vocabulary: scriptsim.Vocabulary) -> tuple[dict[int, str], dict[int, bytes]]:
    """The tokens that are whole characters, as lower-case text, and the rest as bytes. Control tokens spell nothing."""
    controls, whole, broken = set(vocabulary.controls.values()), {}, {}
    for id, spelling in enumerate(vocabulary.token_bytes):
        text = spelling.decode(errors="ignore")
        if text.encode() != spelling:
            broken[id] = spelling
        elif text and id not in controls:
            whole[id] = _lower(text)
    return whole, broken


@lru_cache(maxsize=8)
def word_continuations(vocabulary: scriptsim.Vocabulary) -> Tensor:
    return _as_tensors({id: 1 for id, text in _texts(vocabulary)[0].items() if scriptsim.joins_words("a", text)})[0]


@lru_cache(maxsize=4096)
def _by_text(vocabulary: scriptsim.Vocabulary, wanted: Target, before: str) -> tuple[Tensor, Tensor]:
    first, following = wanted.text[0], set(wanted.text[: len(before)])
    likely = ((id, text) for id, text in _texts(vocabulary)[0].items() if first in text or text[0] in following)
    found = {id: share for id, text in likely if (share := wanted.reached(before, text))}
    return _as_tensors({**found, **_by_bytes(vocabulary, wanted, before, b"")})


def _as_tensors(shares: Mapping[int, float]) -> tuple[Tensor, Tensor]:
    import torch

    return torch.tensor(list(shares), dtype=torch.long), torch.tensor(list(shares.values()), dtype=torch.float32)


def _by_bytes(vocabulary: scriptsim.Vocabulary, wanted: Target, before: str, partial: bytes) -> Mapping[int, float]:
    found = {}
    for id, spelling in _texts(vocabulary)[1].items():
        text, used = codecs.utf_8_decode(partial + spelling, "replace", False)
        if partial and text.startswith("\ufffd"):  # it would break the character that is being written
            continue
        rest, share = (partial + spelling)[used:], wanted.reached(before, _lower(text)) if text else 0
        for character in set(wanted.text) if rest and share < 1 else ():
            if character.encode().startswith(rest):
                missing = 1 - len(rest) / len(character.encode())
                share = max(share, wanted.reached(before + _lower(text), character) - missing / len(wanted.text))
        if share > 0:
            found[id] = share
    return found
