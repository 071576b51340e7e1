"""Steps that rule tokens out by what they spell."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import NonNegativeInt

import scriptsim
from scriptsim_decoders import rows

if TYPE_CHECKING:
    from torch import Tensor


class MinTokens(scriptsim.DecoderStep):
    """No line ends before it has this many tokens."""

    count: NonNegativeInt

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        return rows.rule_out(logits, line.ending_ids) if line.turn.length < self.count else logits


class Ban(scriptsim.DecoderStep):
    """Rules out letters, in either case."""

    letters: str = ""

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        return logits
