from __future__ import annotations

import math
from typing import TYPE_CHECKING

from pydantic import PositiveFloat, PrivateAttr

import scriptsim

if TYPE_CHECKING:
    from torch import Tensor


class Mirostat(scriptsim.DecoderStep):
    """Mirostat 2: moves a cut-off so that the surprise of the drawn tokens averages tau. Put it last."""

    tau: PositiveFloat = 5.0
    """The target, in bits, as in other tools."""
    eta: PositiveFloat = 0.1
    """How fast the cut-off moves."""

    _excess: dict[tuple[str | None, str], float] = PrivateAttr(default_factory=dict)

    def observe(self, token: scriptsim.Token) -> None:
        if token.decoder and token.part != "cue":
            writer = (token.speaker, token.author)
            self._excess[writer] = self._excess.get(writer, 0) - token.decoder.logprob / math.log(2) - self.tau

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        bits = 2 * self.tau - self.eta * self._excess.get((line.speaker, line.author), 0)
        too_surprising = logits.log_softmax(0) < -bits * math.log(2)
        too_surprising[logits.argmax()] = False
        return logits.masked_fill_(too_surprising, -math.inf)
