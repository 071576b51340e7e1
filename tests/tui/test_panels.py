"""Plugins' panels, beside the script."""

import math

import pytest
from tui.driving import text_of

import scriptsim
import scriptsim_lens
from scriptsim.tui.colourings import PROBABILITY
from scriptsim.tui.screens.choose import Choose


@pytest.fixture
def run(play):
    cast = {"Ann": "You are old.", "Bob": "You want gold."}
    return play(cast=cast, opening=[{"Ann": "the old map"}, {"Bob": "go find the gold"}], limits={"turns": 0})


async def open_panel(user, name):
    await user.press("p")
    dialog = await user.reach(Choose)
    await user.press(*["down"] * [option[0] for option in dialog._options].index(name), "enter")
    await user.until(lambda: not isinstance(user.screen, Choose))
    return await settled(user)


async def settled(user):
    await user.until(lambda: not user.screen.panel.is_working)
    return user.screen.panel


async def test_the_lens_follows_the_cursor_and_ends_at_the_stored_chance(using, run):
    async with using(run) as user:
        await user.press("end")
        panel = await open_panel(user, "lens")
        assert "·gold" in text_of(panel)
        await user.press("left")
        await user.see("lens for “·the”")
        assert panel.sheet.rows[0][:3] == (
            "1",
            f"{math.exp(user.pointed_at.token.logprob):.1%}",
            str(user.pointed_at.token.rank),
        )
        await user.press("escape")
        assert user.screen.inspector.display and not panel.display


async def test_the_chosen_head_is_painted_on_turns_from_any_reading(using, run):
    found = scriptsim_lens.attention(scriptsim_lens.at(run))
    async with using(run) as user:
        await user.press("end")
        panel = await open_panel(user, "attention")
        await user.press("tab", *["down"] * (1 + len(found.shares)))
        layer, head, _ = found.by_focus()[0]
        assert panel.sheet.rows[panel.chosen][1].startswith(f"{layer}.{head} ")
        view, heard = user.view, [n for n, source in enumerate(found.sources) if source.speaker == "Ann"]
        passage = view.document[0]
        assert passage.reading.view == ("Ann",)
        styles = [view.colouring.style(stop, passage, view.document, view.palette) for stop in passage.stops[1:]]
        classes = [sum(found.weights[layer, head, n] > edge for edge in (0.01, 0.03, 0.1, 0.3)) for n in heard]
        assert styles == [view.palette.heat[number] for number in classes]
        await user.press("i")
        assert view.colouring is PROBABILITY


async def test_a_panels_text_stays_text_and_its_failure_is_shown_in_it(using, run, plug):
    class Odd(scriptsim.Panel):
        def look(self, run, reading, position):
            return scriptsim.Sheet("[/b]", ["a"], [[f"\x1b[31m {1 // (reading.tokens[position].text == ' gold')}"]])

    plug("panels", odd=Odd)
    async with using(run) as user:
        await user.press("end")
        panel = await open_panel(user, "odd")
        assert "[/b]" in text_of(panel) and "␛[31m 1" in text_of(panel)
        await user.press("left")
        await user.see("ZeroDivisionError")
