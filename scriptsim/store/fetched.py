"""A part of a run that is fetched when first asked for, and then kept."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from typing import Any, TypeVar

T = TypeVar("T")


class fetched(cached_property[T]):
    """Python 3.11's `cached_property` holds a lock for the whole class, which could deadlock with a store's."""

    def __init__(self, fetch: Callable[[Any], T]) -> None:
        super().__init__(fetch)
        self.lock = nullcontext()
