"""Rotary positions. Far into a text the angles' rounding matters, so they are rounded just as transformers does."""

import math

import numpy as np
import torch
from numpy.typing import NDArray

from scriptsim.models.cpu.architecture import Rope


def frequencies(rope: Rope, head_size: int) -> NDArray[np.float32]:
    plain = 1.0 / (rope.theta ** (torch.arange(0, head_size, 2, dtype=torch.float32) / head_size))
    if rope.band is None:
        return (plain / rope.factor).numpy()
    low, high, original = rope.band
    wavelengths = 2 * math.pi / plain
    kept = (original / wavelengths - low) / (high - low)
    blended = torch.where(wavelengths < original / high, plain, (1 - kept) * plain / rope.factor + kept * plain)
    return torch.where(wavelengths > original / low, plain / rope.factor, blended).numpy()


def rotations(frequencies: NDArray[np.float32], positions: NDArray[np.int64]) -> NDArray[np.float32]:
    """`[positions, head size]`: cosines, then sines."""
    angles = (positions.astype(np.float32)[:, None] * frequencies).astype(np.float64)
    return np.concatenate([np.cos(angles), np.sin(angles)], axis=1, dtype=np.float32)
