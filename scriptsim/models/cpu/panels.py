"""Lay a matrix out in the panels that the inner loop reads."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from scriptsim.models.cpu.matmul import GATES
from scriptsim.models.cpu.memory import Arena
from scriptsim.models.cpu.target import PANEL
from scriptsim.models.cpu.vectors import pieces


@dataclass(frozen=True)
class Panels:
    words: NDArray[Any]  # [panels, depth, PANEL]
    dtype: torch.dtype
    inputs: int

    def look_up(self, outputs: NDArray[np.int64]) -> Tensor:
        """Give rows of the original matrix, so that a tied embedding needs no copy of its own."""
        words = np.ascontiguousarray(self.words[outputs // PANEL, :, outputs % PANEL])
        return torch.from_numpy(words).view(self.dtype)[:, : self.inputs]


def pack(matrix: Tensor, arena: Arena) -> Panels:
    """Pack `[outputs, inputs]`, padded with zeros to whole words and whole panels."""
    outputs, inputs = matrix.shape
    if matrix.dtype == torch.bfloat16:
        even = torch.nn.functional.pad(matrix, (0, 1)) if inputs % 2 else matrix
        source = even.contiguous().view(torch.int32).numpy()
    else:
        source = matrix.numpy()
    count, depth = pieces(outputs, PANEL), source.shape[1]
    words = arena.take(count * depth * PANEL * source.itemsize).view(source.dtype).reshape(count, depth, PANEL)
    whole = outputs // PANEL
    words[:whole] = source[: whole * PANEL].reshape(whole, PANEL, depth).transpose(0, 2, 1)
    words[whole:, :, : outputs % PANEL] = source[whole * PANEL :].T
    return Panels(words, matrix.dtype, inputs)


def concatenate(parts: list[Tensor], axis: int = 0) -> Tensor:
    """As torch.cat, but on one thread: its threads stall each other badly when another process has a core."""
    if len(parts) == 1:
        return parts[0]
    dtype = reduce(torch.promote_types, (part.dtype for part in parts))
    joined = np.concatenate([part.to(dtype).view(torch.uint8).numpy() for part in parts], axis)
    return torch.from_numpy(joined).view(dtype)


def interleave(gate: Tensor, up: Tensor) -> Tensor:
    """Put each gate in the same panel as the output that it multiplies. It takes matrices or their biases."""
    rest = gate.shape[1:]
    if missing := -len(gate) % GATES:
        gate, up = (concatenate([part, part.new_zeros(missing, *rest)]) for part in (gate, up))
    return concatenate([gate.reshape(-1, GATES, *rest), up.reshape(-1, GATES, *rest)], axis=1).reshape(-1, *rest)
