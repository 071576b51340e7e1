"""Randomness keyed by where it is used, so that nothing depends on what ran before or beside it."""

import hashlib
import json
import random


def key(seed: int, turn: int, draw: int, purpose: str) -> int:
    return int.from_bytes(hashlib.blake2b(json.dumps([seed, turn, draw, purpose]).encode(), digest_size=8).digest())


def generator(seed: int, turn: int, draw: int, purpose: str) -> random.Random:
    return random.Random(key(seed, turn, draw, f"random:{purpose}"))
