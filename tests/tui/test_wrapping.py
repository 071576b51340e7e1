import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from scriptsim.tui import wording
from scriptsim.tui.wrapping import wrap, wrap_text

TOKENS = st.lists(st.lists(st.sampled_from(["a", "word", " ", "灯", "🌊", "e\u0301"]), max_size=4).map("".join))


@given(TOKENS, st.integers(2, 20))
def test_rows_fit_and_keep_every_tokens_text(tokens, width):
    rows = wrap(tokens, width, keep_spaces=True)
    assert all(0 < cell_len("".join(text for text, _ in row)) <= width for row in rows)
    assert ["".join(text for row in rows for text, owner in row if owner == n) for n in range(len(tokens))] == tokens


@given(TOKENS, st.integers(2, 20))
def test_only_spaces_are_dropped(tokens, width):
    rows = wrap_text("".join(tokens), width)
    assert all(cell_len(row) <= width for row in rows)
    assert "".join(rows).replace(" ", "") == "".join(tokens).replace(" ", "")


def test_breaks_between_words_and_at_newlines():
    assert wrap_text("the old ship\n\nsank", 7) == ["the old", "ship", "", "sank"]
    assert wrap_text("é\n\n灯", 7) == ["é", "", "灯"]


def test_a_character_spread_over_tokens_goes_to_the_last():
    assert wrap(["a👩", "\u200d", "👧b"], 10) == [[("a", 0), ("👩\u200d👧b", 2)]]


@pytest.mark.parametrize(
    ("spelling", "shown"),
    [
        (b" a\n", "·a↵"),
        (b"\xf0\x9f", "\\xf0\\x9f"),
        ("\xa0".encode(), "\\xa0"),
        ("\u0301".encode(), "◌\u0301"),
        (b"\x1b", "␛"),
    ],
)
def test_whitespace_and_partial_characters_are_readable(spelling, shown):
    assert wording.spelled(spelling) == shown


@pytest.mark.parametrize(
    ("logprob", "shown"),
    [
        (0, "100%"),
        (math.log(0.25), "25.0%"),
        (math.log(0.002), "0.20%"),
        (math.log(3e-6), "3.0e-6"),
        (-2302, "2e-1000"),
    ],
)
def test_any_probability_is_short(logprob, shown):
    assert wording.chance(logprob) == shown
