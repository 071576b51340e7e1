"""CSV, as spreadsheets write and read it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

from scriptsim.errors import FileError

DELIMITERS = ",;\t|"
CODE_FENCE = "```"  # ends a table that was copied from a chat
HEADER_ROWS = 20  # how far down a table's header may be
FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r])")


def table_rows(text: str, name: str, needed: Sequence[Sequence[str]]) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows of a CSV file by lower-case heading, each with its line. Empty rows and any title are passed over.

    The header is the first row that has one of the names for each `needed` column. That also tells the separator.
    """
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    found = [(*header, mark) for mark in DELIMITERS if (header := _header(text, mark, needed))]
    if not found:
        columns = " and ".join(repr(names[0]) for names in needed)
        raise FileError(f"{name}: no row near the top has the heading{'s' * (len(needed) > 1)} {columns}.")
    top, headings, delimiter = min(found, key=lambda header: (header[0], -len(header[1])))
    for heading in {heading for heading in headings if heading and headings.count(heading) > 1}:
        raise FileError(f"{name}:{top}: two columns are called {heading!r}. Rename one.")
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True), 1
    try:
        for cells in reader:
            if line > top and any(map(str.strip, cells)) and cells != [CODE_FENCE]:
                if any(map(str.strip, cells[len(headings) :])):
                    advice = f"Put a text that holds {delimiter!r} in double quotes."
                    raise FileError(f"{name}:{line}: this row has more cells than the header. {advice}")
                padded = [*cells, *[""] * len(headings)]
                yield line, {key: from_cell(cell) for key, cell in zip(headings, padded, strict=False) if key}
            line = reader.line_num + 1
    except csv.Error as error:
        raise FileError(f"{name}:{line}: bad CSV: {error}. Check the quotes.") from None


def _header(text: str, delimiter: str, needed: Sequence[Sequence[str]]) -> tuple[int, list[str]] | None:
    lines = text[:1_000_000].split("\n", HEADER_ROWS)[:HEADER_ROWS]
    for number, line in enumerate(lines, 1):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        headings = [cell.strip().casefold() for cell in cells]
        if all(not set(names).isdisjoint(headings) for names in needed):
            return number, headings
    return None


def as_cell(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def from_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text[1:]) else text
