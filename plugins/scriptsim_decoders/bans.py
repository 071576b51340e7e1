"""Steps that rule tokens out, or favour them, by what they spell."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

import scriptsim
from scriptsim_decoders import rows, spelling
from scriptsim_decoders.penalties import Nats

if TYPE_CHECKING:
    from torch import Tensor

Phrase = Annotated[str, Field(pattern=r"\S")]


class MinTokens(scriptsim.DecoderStep):
    """No line ends before it has this many tokens."""

    count: NonNegativeInt

    needs = "own"

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        too_soon = line.turn.length < self.count and line.turn.ended_by is None
        return rows.rule_out(logits, line.ending_ids) if too_soon else logits


class Ban(scriptsim.DecoderStep):
    """Rules out every token that would complete one of these words, or write one of these letters, in either case."""

    words: Annotated[list[Phrase], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)] = []
    """Words or phrases. They match whole: a ban on `cat` leaves the token ` category` alone."""
    letters: Annotated[str, BeforeValidator(lambda value: "".join(value) if isinstance(value, list) else value)] = ""
    """Characters, such as `e` or `xyz`."""

    needs = "own"

    @model_validator(mode="after")
    def _bans_something(self) -> Ban:
        if not self.words and not self.letters:
            raise ValueError("give `words` or `letters` to ban.")
        return self

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        targets = [spelling.target(word, whole=True) for word in self.words]
        targets += [spelling.target(letter, whole=False) for letter in self.letters]
        for target in targets:
            ids, shares = target.progress(line)
            logits[ids[shares == 1]] = -float("inf")
        return logits


class Bias(scriptsim.DecoderStep):
    """Makes words more or less likely, in either case and however they tokenise.

    A negative bias falls on the token that would complete the word. A positive one also leads up to it: each token gets
    the share of the bias that it brings the word to.
    """

    words: Annotated[dict[Phrase, Nats], Field(min_length=1)]
    """Nats, by word or phrase. `bias: {sea: 2}` will do."""

    needs = "own"

    @model_validator(mode="before")
    @classmethod
    def _without_the_key(cls, data: Any) -> Any:
        return {"words": data} if isinstance(data, dict) and not isinstance(data.get("words"), dict) else data

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        for word, nats in self.words.items():
            target = spelling.target(word, whole=True)
            ids, shares = target.progress(line)
            logits[ids] += nats * (shares if nats > 0 else shares == 1)
            if nats > 0 and not line.partial and target.ends(line.text):  # or `rum` would mostly breed `rumour`
                logits[spelling.word_continuations(line.vocabulary)] -= nats
        return logits
