"""What a speaker's own earlier lines do to its next: measured, cut off, or turned up."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

import scriptsim
from scriptsim_mimicry.owned import Owned

if TYPE_CHECKING:
    from torch import Tensor


class SelfInfluence(Owned):
    """How much likelier a line is with its speaker's earlier lines in view than with them left out.

    `self_influence` is in nats for each token, and `self_influence_total` for the line. It costs a second reading.
    """

    gives = ("self_influence", "self_influence_total")

    async def measure(self, scene: scriptsim.Scene, turn: scriptsim.Turn) -> dict[str, float]:
        tokens, owner = scene.tokens(turn), self.owner(turn)
        own = [earlier.index for earlier in scene.turns[: turn.index] if self.owner(earlier) == owner]
        without = await scene.reread(turn, without=own) if own else tokens
        # Of a line longer than the context, only the end can be read again.
        pairs = list(zip(reversed(tokens), reversed(without), strict=False))
        if not pairs:
            return {}
        total = sum((token.logprob or 0) - (other.logprob or 0) for token, other in pairs)
        return self.named({"self_influence": total / len(pairs), "self_influence_total": total})


class Blind(scriptsim.Feedback):
    """The speaker does not see its own earlier lines. Everyone else still does.

    Its reading's windows record what its model really saw.
    """

    instead: Literal["nothing", "unsteered"] = "nothing"
    """With `unsteered`, it sees in each line's place what it would have said without any feedback."""

    async def before_turn(self, line: scriptsim.Line) -> None:
        if self.instead == "nothing":
            forgotten = {index for event in line.notes("forget") for index in event.data["turns"]}
            line.forget([index for index in _own_turns(line) if index not in forgotten])
        elif line.model_of(line.author):
            unsteered = line.branch(feedback=False)
            unsteered.start_turn()
            line.note("unsteered", text=(await unsteered.finish()).text)

    def after_turn(self, line: scriptsim.Line) -> None:
        stand_in = next(line.notes("unsteered"), None)
        if stand_in and stand_in.turn == line.turn.index and line.turn.draws and stand_in.data["text"] != line.text:
            line.forget([line.turn.index])
            line.aside(stand_in.data["text"], voice=line.speaker)


class Amplify(scriptsim.Feedback):
    """Turns self-influence up or down, by contrasting the predictions with and without the speaker's earlier lines."""

    gain: Annotated[float, Field(ge=-100, le=100)]
    """1 doubles their effect on each log-probability, and -1 cancels it."""

    async def steer(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        if not self.gain or not (own := _own_turns(line)):
            return logits
        seen, unseen = await line.branch().logits(), await line.branch(without=own).logits()
        return logits + self.gain * (seen.log_softmax(0) - unseen.log_softmax(0)).nan_to_num(0, 0, 0)


def _own_turns(line: scriptsim.Line) -> list[int]:
    return [turn.index for turn in line.turns if turn.speaker == line.speaker]
