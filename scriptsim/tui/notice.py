"""How far a plugin's long job has got, as a message now and then."""

import time
from contextlib import AbstractContextManager

from textual.dom import DOMNode

from scriptsim.tui.background import tell

QUIET_SECONDS = 5


class Notice(AbstractContextManager["Notice"]):
    def __init__(self, node: DOMNode, doing: str, unit: str) -> None:
        self._node, self._doing, self._unit = node, doing, unit
        self._told = time.monotonic()

    def __exit__(self, *_: object) -> None:
        return None

    def show(self, done: float, total: int) -> None:
        if time.monotonic() - self._told > QUIET_SECONDS:
            self._told = time.monotonic()
            tell(self._node, f"{self._doing}: {int(done):,} of {total:,} {self._unit}.")
