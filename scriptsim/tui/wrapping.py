"""Break text into rows, keeping track of which token each stretch came from."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from rich.cells import split_graphemes

Stretch = tuple[str, int]  # text, and the index of the text that it is from


def wrap(texts: Sequence[str], width: int, *, keep_spaces: bool = False) -> list[list[Stretch]]:
    """Break between words if possible. A character that is spread over several texts goes to the last of them."""
    whole, ends = "".join(texts), list(accumulate(map(len, texts)))
    if whole.isascii():
        characters = [(start, start + 1, 1) for start in range(len(whole))]
    else:
        characters = list(_characters(whole))
        starts = [*(start for start, _, _ in characters), len(whole)]
        ends = [starts[bisect_right(starts, end) - 1] for end in ends]
    rows = []
    for start, stop in _extents(whole, characters, max(width, 2), keep_spaces):
        row = []
        while start < stop:
            owner = bisect_right(ends, start)
            row.append((whole[start : min(ends[owner], stop)], owner))
            start = ends[owner]
        rows.append(row)
    return rows


def wrap_text(text: str, width: int) -> list[str]:
    return ["".join(stretch for stretch, _ in row) for row in wrap([text], width)]


def _characters(whole: str) -> Iterator[tuple[int, int, int]]:
    """Each one's start, stop and cells. Rich would join a newline, which has no width, to its neighbours."""
    for line in re.finditer(r"\n|.+", whole):
        yield from (
            (line.start() + start, line.start() + stop, cells) for start, stop, cells in split_graphemes(line[0])[0]
        )


def _extents(
    whole: str, characters: Sequence[tuple[int, int, int]], width: int, keep_spaces: bool
) -> Iterator[tuple[int, int]]:
    first, used = 0, 0  # where the row begins, and its cells so far
    gap, used_at_gap = 0, 0  # the last place where it could break
    for start, _, cells in characters:
        if whole[start] == "\n":
            yield first, start
            first, used = start + 1, 0
            continue
        if whole[start] == " " or cells > 1:
            gap, used_at_gap = start, used
        while used + cells > width and start >= first:
            if gap <= first:
                gap, used_at_gap = start, used
            yield first, gap
            dropped = whole[gap] == " " and not keep_spaces
            first, used = gap + dropped, used - used_at_gap - dropped
        used += cells
    if first < len(whole):
        yield first, len(whole)
