"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from scriptsim.errors import FileError

SPACE = re.compile(r"\s*")
QUOTED = 20  # characters


def json_values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """The one value of a JSON file, or each of a JSON Lines file, with the line that it starts on."""
    decoder, line, stop = json.JSONDecoder(strict=False), 1, 0
    start = previous = 0
    while (start := _after_space(text, stop)) < len(text):
        line, previous = line + text.count("\n", previous, start), start
        try:
            value, stop = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            near = text[error.pos : error.pos + QUOTED].partition("\n")[0]
            place = f"column {error.colno}" + f", before {near!r}" * bool(near)
            raise FileError(f"{name}:{error.lineno}: bad JSON at {place}: {error.msg}.") from None
        except (RecursionError, ValueError):
            raise FileError(f"{name}:{line}: this JSON is nested too deeply, or has too long a number.") from None
        yield line, value


def _after_space(text: str, start: int) -> int:
    return next(SPACE.finditer(text, start)).end()
