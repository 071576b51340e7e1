"""Words and whole phrases, in any writing system."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import regex

# In writing systems without spaces, each character counts as a word.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
LETTER = rf"[\w--{UNSPACED}--[\p{{Variation_Selector}}\u200d]]"
WORD = regex.compile(rf"{UNSPACED}\p{{M}}*|{LETTER}+(?:['’]{LETTER}+)*|\p{{Extended_Pictographic}}", regex.V1)
TWO_LETTERS = regex.compile(f"{LETTER}{{2}}", regex.V1)
HANGUL = regex.compile(r"\p{Hangul}{2}")


class Word(NamedTuple):
    """A word with its letter case folded away, and the `[start, stop)` characters that it came from."""

    folded: str
    start: int
    stop: int


@lru_cache(maxsize=64)  # each measure asks about the same line
def words(text: str) -> tuple[Word, ...]:
    """The words and emoji of a text."""
    return tuple(Word(fold(found[0]), *found.span()) for found in WORD.finditer(text))


def fold(text: str) -> str:
    """Make spellings equal that differ only in letter case, width, composition or the shape of an apostrophe."""
    return unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i").replace("’", "'")


def joins_words(before: str, after: str) -> bool:
    """Whether these two texts, put side by side, would meet inside a word."""
    return TWO_LETTERS.fullmatch(before[-1:] + after[:1]) is not None


def find_phrase(phrase: str, text: str) -> Iterator[tuple[str, str]]:
    """Find a phrase whole, in any letter case. Give the folded text before and after each occurrence."""
    text, parts = fold(text), fold(phrase).split()
    if not parts or parts[0] not in text:  # a large cast has more names than regex keeps patterns
        return
    for found in regex.finditer(r"\s+".join(map(regex.escape, parts)), text, overlapped=True):
        before, after = text[: found.start()], text[found.end() :]
        particle = HANGUL.fullmatch(found[0][-1] + after[:1])  # Korean joins these to a name
        if not joins_words(before, found[0]) and (particle or not joins_words(found[0], after)):
            yield before, after
