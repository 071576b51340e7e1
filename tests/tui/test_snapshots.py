"""The main screens. After a change that is meant, look at the report and run `pytest tests/tui --snapshot-update`."""

import pytest
from tui.driving import User

from scriptsim.store.store import Store
from scriptsim.tui import beginnings
from scriptsim.tui.app import ScriptsimApp

SMALL, LARGE = (80, 24), (200, 60)
TO_A_TOKEN = ("right_square_bracket", "right_square_bracket", "right", "right")

SCREENS = {
    "library": (None, (130, 24), ("enter", "end"), "never"),
    "replay": (1, SMALL, TO_A_TOKEN, "Decoder"),
    "replay_large": (1, LARGE, TO_A_TOKEN, "feedback  "),
    "replay_light": (1, SMALL, ("T", "t", *TO_A_TOKEN), "feedback  "),
    "raw": (1, SMALL, ("r", "end"), "raw: "),
    "fork": (1, SMALL, (*TO_A_TOKEN, "f"), "Fork at turn 2"),
    "compare": (2, SMALL, ("d", "enter"), "they part"),
}


def pressing(keys, sign):
    async def press(pilot):
        user = User(pilot)
        await pilot.pause()
        for key in keys:
            await user.press(key)
        await user.see(sign)
        await user.until(lambda: "? Help" in user.sight() or "esc " in user.sight().lower())
        for field in user.screen.query("Input"):
            field.cursor_blink = False

    return press


@pytest.mark.parametrize("name", SCREENS)
def test_screen(snap_compare, recorded, name):
    run, size, keys, sign = SCREENS[name]
    app = ScriptsimApp(recorded, run and recorded.run(run))
    assert snap_compare(app, terminal_size=size, run_before=pressing(keys, sign))


def test_live_screen(snap_compare, scenario, db):
    """It shows none of the fake model's numbers, which differ a little between machines."""
    scene = scenario(setting="At sea.", opening=[{"Ann": "the old ship"}])
    beginning = beginnings.new_scene(beginnings.one_scene(scene, None, {}, "Bob"), Store(db))

    async def wait_to_be_asked(pilot):
        await User(pilot).see("your turn")
        await pressing(("escape", "i", "C", "C", "C", "w"), "Whisper, hand over")(pilot)

    assert snap_compare(ScriptsimApp(Store(db), beginning=beginning), terminal_size=SMALL, run_before=wait_to_be_asked)
