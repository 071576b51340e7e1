"""Turn policies that leave the choice to a model. Each looks through the view of whoever spoke last."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Sequence

from pydantic import NonNegativeFloat

import scriptsim
from scriptsim_turns.orders import others_if_any

MOST_SPACE = 4  # tokens of blank space that may come before a drawn cue


class ByLikelihood(scriptsim.Turns):
    temperature: NonNegativeFloat = 1.0
    """For the draw among the speakers. 0 takes the likeliest."""
    repeat: bool = False
    """Whether a speaker may follow itself while another could speak."""

    def pick(
        self, scene: scriptsim.Scene, kind: str, names: Sequence[str], texts: Sequence[Sequence[scriptsim.Token]]
    ) -> str:
        """Draw a speaker by the likelihood of its text, and store every speaker's chance."""
        logprobs = {
            name: sum(token.logprob or 0 for token in tokens) for name, tokens in zip(names, texts, strict=True)
        }
        highest = max(logprobs.values())
        odds = {name: math.exp(logprob - highest) for name, logprob in logprobs.items()}
        total = sum(odds.values())
        scene.note(
            kind,
            logprobs={name: round(logprob, 5) for name, logprob in logprobs.items()},
            probabilities={name: round(share / total, 5) for name, share in odds.items()},
        )

        def drawn(name: str) -> float:  # Gumbel-max, so that only a near-tie can turn on float noise
            return logprobs[name] - self.temperature * math.log(scene.random(name).expovariate(1) or math.ulp(0))

        return max(names if self.repeat else others_if_any(scene, names), key=drawn)


class Script(ByLikelihood):
    """The model's own probability for each speaker's cue chooses. A `cues` event keeps those probabilities."""

    async def next_speaker(self, scene: scriptsim.Scene, candidates: Sequence[str]) -> str:
        branches = [_last_view(scene, candidates) for _ in candidates]
        for branch, name in zip(branches, candidates, strict=True):
            branch.start_turn(name)
        return self.pick(scene, "cues", candidates, await asyncio.gather(*(branch.read() for branch in branches)))


class Moderator(ByLikelihood):
    """A model is asked, off the record, who should speak. A `moderator` event keeps the chance of each answer."""

    author: scriptsim.AuthorName = "model"
    """Whose model moderates."""
    prompt: str = "Of {names}, the one who should speak next is"
    """Narration that a label completes. `{names}` stands for the labels."""

    def check(self, scenario: scriptsim.Scenario) -> None:
        if scenario.model_of(self.author) is None:
            raise ValueError(f"the moderator {self.author!r} has no model. To let a person choose, use `manual`.")

    async def next_speaker(self, scene: scriptsim.Scene, candidates: Sequence[str]) -> str:
        question = _last_view(scene, candidates, self.author)
        question.start_turn(narration=True)
        await question.score(self.prompt.replace("{names}", ", ".join(map(scene.label, candidates))))
        answers = (question.branch().score(f" {scene.label(name)}.") for name in candidates)
        return self.pick(scene, "moderator", candidates, await asyncio.gather(*answers))


class Free(scriptsim.Turns):
    """The model writes the cues too, and so talks to itself. A cue that it draws starts that speaker's turn.

    A line runs on past a newline that no cast member's cue follows. Where a line is cut or ended and the model then
    draws no cue of someone who can speak, `script` chooses.
    """

    async def runs_on(self, line: scriptsim.Line, id: int) -> bool:
        ahead = line.branch()
        newline = await ahead.ramble(id)
        speaker, _ = await _cue_ahead(ahead, "\n", newline.text.replace("\r", "\n").rpartition("\n")[2])
        return speaker is None

    async def next_speaker(self, scene: scriptsim.Scene, candidates: Sequence[str]) -> str:
        if scene.turns:
            ahead = _last_view(scene, candidates)
            speaker, pieces = await _cue_ahead(ahead, "".join(token.text for token in ahead.tokens[-1:]))
            if speaker and speaker in candidates:
                scene.keep_cue(ahead, pieces)
                return speaker
        return await Script(repeat=True).next_speaker(scene, candidates)


async def _cue_ahead(branch: scriptsim.Branch, before: str, text: str = "") -> tuple[str | None, list[scriptsim.Piece]]:
    """Draw on for as long as the text could become a cue at the start of a row. Give whose cue it became."""
    cues = {speaker: cue for speaker in branch.speakers if (cue := branch.cue_of(speaker))}
    pieces: list[scriptsim.Piece] = []
    while any(cue.startswith(text.lstrip()) for cue in cues.values()) and (text.strip() or len(pieces) <= MOST_SPACE):
        pieces.append(await branch.ramble())
        text += "".join(token.text for token in pieces[-1].tokens)
        space = before + text.removesuffix(text.lstrip())
        for speaker, cue in cues.items():
            if space.endswith(("\n", "\r")) and text.lstrip().startswith(cue):
                return speaker, pieces
    return None, pieces


def _last_view(scene: scriptsim.Scene, candidates: Sequence[str], author: str | None = None) -> scriptsim.Branch:
    viewer = (scene.turns[-1].viewer if scene.turns else None) or candidates[0]
    own = scene.author_of(viewer)
    return scene.branch(viewer, author or (own if scene.model_of(own) else "model"))
