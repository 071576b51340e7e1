"""Short texts about a subject, as tokens."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

import scriptsim
from scriptsim_lens.anatomy import Anatomy

TOGETHER = 32  # texts in a batch


class Prompt(NamedTuple):
    """`subject` is the positions of the subject's tokens."""

    ids: list[int]
    subject: range

    @classmethod
    def find(cls, model: scriptsim.OpenModel, ids: list[int], subject: str) -> "Prompt":
        """The subject's last mention counts."""
        spelled = [model.vocabulary.token_bytes[id] for id in ids]
        if not subject.strip() or (start := b"".join(spelled).rfind(sought := subject.strip().encode())) < 0:
            text = b"".join(spelled).decode(errors="replace")[-200:]
            raise scriptsim.ScriptsimError(f"the subject {subject!r} is not in the text that ends {text!r}.")
        owners = [position for position, spelling in enumerate(spelled) for _ in spelling]
        return cls(ids, range(owners[start], owners[start + len(sought) - 1] + 1))


def following(model: scriptsim.OpenModel, words: str) -> list[int]:
    """The tokens of these words, as they would follow another word."""
    return [id for id, _ in model.vocabulary.encode(f" {words.strip()}")]


def spelling(model: scriptsim.OpenModel, id: int) -> str:
    return scriptsim.Alternative(id, model.vocabulary.token_bytes[id], 0).text


def logprobs_of(anatomy: Anatomy, states: Tensor, ids: Sequence[int]) -> Tensor:
    """Each token's log-probability, from the last layer's state just before it."""
    return anatomy.logprobs(states)[torch.arange(len(ids)), torch.tensor(ids, dtype=torch.long)]


def weigh(model: scriptsim.OpenModel, pairs: Sequence[tuple[str, str]]) -> list[float]:
    """For each text and the words after it, the mean log-probability of those words' tokens."""
    anatomy, found = Anatomy(model), []
    for start in range(0, len(pairs), TOGETHER):
        batch = [(model.ids(text), following(model, words)) for text, words in pairs[start : start + TOGETHER]]
        states = anatomy.run(anatomy.embed([[*text, *words] for text, words in batch]), range(anatomy.layers))
        for row, (text, words) in zip(states, batch, strict=True):
            found.append(float(logprobs_of(anatomy, row[len(text) - 1 :][: len(words)], words).mean()))
    return found
