"""Printing. Whatever users or models wrote is shown as text, never obeyed as markup or escape codes."""

import errno
import json
import os
import sys
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from scriptsim.script.display import printable

UNWRAPPED = 10_000
MOST_WRAPPED = 100  # rows; Rich takes a millisecond for each


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit at once, and leave no chance to say how to resume."""
        raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE))


def console() -> Console:
    return _Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else UNWRAPPED)


def tell(message: str) -> None:
    """Progress and advice, which stay out of a pipe."""
    Console(stderr=True).print(Text(printable(message), "dim"), soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [["" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    if len(cells) > MOST_WRAPPED:
        widths = [max(map(cell_len, column)) for column in zip(columns, *cells, strict=True)]
        print(*("  ".join(map(set_cell_size, row, widths)).rstrip() for row in (columns, *cells)), sep="\n")
        return
    table = Table(box=None, pad_edge=False, header_style="bold")
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    console().print(table)
