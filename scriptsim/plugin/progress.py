"""Let a plugin's long job say how far it has got, to whichever interface is in use."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

T = TypeVar("T")


class Meter(Protocol):
    def show(self, done: float, total: int) -> None: ...


Display = Callable[[str, str], AbstractContextManager[Meter]]

_displays: list[Display] = []


def show_with(display: Display) -> None:
    """`display(doing, unit)` is opened for each job from now on."""
    _displays[:] = [display]


def track(items: Sequence[T], doing: str, unit: str = "steps") -> Iterator[T]:
    """Go through the items, while the command line or the TUI shows how many are done."""
    if not _displays:
        yield from items
        return
    with _displays[0](doing, unit) as meter:
        for done, item in enumerate(items):
            meter.show(done, len(items))
            yield item
