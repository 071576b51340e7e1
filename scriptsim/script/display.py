"""Make any text safe to put in a terminal, and a token readable."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
WHITESPACE_MARKS = str.maketrans({" ": "·", "\n": "↵", "\t": "→"})


def printable(text: str) -> str:
    """Show control characters, other than newline and tab, instead of obeying them."""
    return UNSAFE.sub(lambda found: _picture(found[0]), text)


def visible(text: str) -> str:
    """A token's text on one line, with marks for its whitespace."""
    return printable(text.translate(WHITESPACE_MARKS))


def describe_changes(changes: Iterable[tuple[str, object]]) -> str:
    texts = ((key, value if isinstance(value, str) else json.dumps(value)) for key, value in changes)
    return ", ".join(f"{key}={text if len(text) <= 80 else text[:79] + '…'}" for key, text in texts)


def describe_probe(data: Mapping[str, Any]) -> str:
    answers = ", ".join(f"{answer['text']!r} {answer['share']:.0%}" for answer in data["answers"][:5])
    return f"{data['name']}: off the record, {data['speaker']} says {answers}"


def counted(number: int, what: str) -> str:
    return f"{number:,} {what}{'s' * (number != 1)}"


def short_model(name: str) -> str:
    return name.rstrip("/").rpartition("/")[2]


def _picture(character: str) -> str:
    return chr(0x2400 + ord(character)) if character < " " else character.encode("unicode_escape").decode()
