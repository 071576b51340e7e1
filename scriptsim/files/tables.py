"""CSV, as spreadsheets write and read it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

from scriptsim.errors import FileError, unknown

DELIMITERS = ",;\t|"
CODE_FENCE = "```"  # ends a table that was copied from a chat
HEADER_ROWS = 20  # how far down a table's header may be
FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r])")


def table_rows(text: str, name: str, needed: Sequence[Sequence[str]]) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows of a CSV file by lower-case heading, each with its line. Empty rows and any title are passed over.

    The header is the first row that has one of the names for each `needed` column. That also tells the separator.
    """
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    top, headings, delimiter = _header(text, name, needed)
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


def _header(text: str, name: str, needed: Sequence[Sequence[str]]) -> tuple[int, list[str], str]:
    lines = text[:1_000_000].split("\n", HEADER_ROWS)[:HEADER_ROWS]
    rows = [(number, _headings(line, mark), mark) for number, line in enumerate(lines, 1) for mark in DELIMITERS]

    def missing(headings: list[str]) -> list[Sequence[str]]:
        return [names for names in needed if set(names).isdisjoint(headings)]

    def unlikeness(row: tuple[int, list[str], str]) -> tuple[int, bool, int, int]:
        """Where none will do, a title on top is not the row to complain of."""
        lacks, cells = len(missing(row[1])), sum(map(bool, row[1]))
        return lacks, bool(lacks) and cells < min(len(needed), 2), row[0], -len(row[1])

    number, headings, _ = best = min(rows, key=unlikeness)
    for names in missing(headings):
        if len(names) == 1:
            raise FileError(f"{name}:{number}: it has {unknown('heading', names[0], filter(None, headings))}")
        raise FileError(
            f"{name}:{number}: no column is headed {names[0]!r}. Give one of these headings: {', '.join(names)}."
        )
    return best


def _headings(line: str, delimiter: str) -> list[str]:
    return [
        cell.strip().casefold() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    ]


def as_cell(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def from_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text[1:]) else text
