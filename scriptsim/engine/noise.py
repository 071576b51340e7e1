"""Randomness keyed by where it is used, so that nothing depends on what ran before or beside it."""

import hashlib
import json
import random

import numpy as np
from numpy.typing import NDArray


def key(seed: int, turn: int, draw: int, purpose: str) -> int:
    return int.from_bytes(hashlib.blake2b(json.dumps([seed, turn, draw, purpose]).encode(), digest_size=8).digest())


def generator(seed: int, turn: int, draw: int, purpose: str) -> random.Random:
    return random.Random(key(seed, turn, draw, f"random:{purpose}"))


def gumbel(key: int, ids: NDArray[np.intp]) -> NDArray[np.float64]:
    """Gumbel noise for these token ids. Each is output number `id` of the SplitMix64 stream that starts at `key`."""
    bits = (ids.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(key)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    uniform = (((bits ^ (bits >> np.uint64(31))) >> np.uint64(12)) + 0.5) / 2.0**52
    return np.asarray(-np.log(-np.log(uniform)))
