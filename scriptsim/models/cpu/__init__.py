"""The tuned CPU back end, for the Llama family and GPT-2. Nothing heavy is imported until it is needed.

A model is a list of steps (`program`) that a few threads work through together (`interpreter`, `threads`).
Nearly all the time goes to one inner loop (`tile`), which serves both `matmul` and `attention`.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from scriptsim.models.cpu.architecture import read_architecture
from scriptsim.models.protocol import Checkpoint, Model, Precision

if TYPE_CHECKING:
    from torch import Tensor

    from scriptsim.models.cpu.statistics import Summary

__all__ = ["load", "summarise"]


def load(checkpoint: Checkpoint, precision: Precision) -> Model | None:
    """Load the model, or give None if this back end would not compute just what transformers does."""
    architecture = read_architecture(checkpoint.folder)
    if architecture is None or os.name != "posix":  # waiting threads call usleep
        return None
    from scriptsim.models.cpu.model import CpuModel
    from scriptsim.models.cpu.weights import Weights

    weights = Weights(checkpoint, architecture)
    return CpuModel(architecture, weights, precision) if weights.are_supported else None


def summarise(logits: Tensor, top: int) -> Summary:
    """Give each row's log normaliser, its entropy in nats, and its `top` ids: best first, ties by lower id."""
    from scriptsim.models.cpu import statistics

    return statistics.summarise(logits, top)
