import json

from tui.driving import rows_of

from scriptsim.scenario import loading
from scriptsim.tui.screens.choose import Choose
from scriptsim.tui.screens.compare import CompareScreen
from scriptsim.tui.screens.library import LibraryScreen
from scriptsim.tui.screens.replay import ReplayScreen


def listed(user):
    """Runs by their ids, and sweeps by the negative of theirs."""
    return [entry.key for entry in user.screen.runs.entries]


async def test_sweeps_are_grouped_and_forks_are_a_tree(using, recorded):
    async with using() as user:
        assert listed(user) == [-1, 1, 2]
        assert "└ ✓ fork of 1 at turn 2, token 1" in rows_of(user.screen.runs)[2]
        await user.press("enter")
        assert listed(user) == [-1, 3, 4, 1, 2] and "decoder.temperature=0.5" in user.sight()
        await user.press("down", "left", "end", "enter")
        assert (await user.reach(ReplayScreen)).run.id == 2
        await user.press("escape")
        await user.reach(LibraryScreen)
        assert listed(user) == [-1, 1, 2]
        await user.pilot.click(user.screen.runs, (10, 1), times=2)
        assert (await user.reach(ReplayScreen)).run.id == 1


async def test_searches_settings_and_lines_and_filters(using, recorded):
    async with using() as user:
        for text, found in [("temperature=2", [-1, 4]), ("THUNDER.", [1]), ("灯台", [1, 2])]:
            await user.press("slash")
            await user.enter(text)
            await user.until(lambda found=found: listed(user) == found)
            await user.press("escape")
        await user.press("f", "end", "up", "enter")
        await user.see("forks: 1 of 4 runs")
        assert listed(user) == [2]
        await user.press("slash")
        await user.enter("[/nowhere")
        await user.see("No run matches.")


async def test_marks_one_run_and_compares_it_with_another(using, recorded):
    async with using() as user:
        await user.press("down", "d", "down", "d")
        assert [view.document.run.id for view in (await user.reach(CompareScreen)).views] == [1, 2]


async def test_an_empty_database_says_what_to_do_and_starts_a_bundled_scene(using, scenario, tmp_path, monkeypatch, db):
    files = {"tiny": scenario(description="A [small] one."), "many": scenario(sweep={"repeats": 2})}
    for name, data in files.items():
        (tmp_path / f"{name}.yaml").write_text(json.dumps(data))
    monkeypatch.setattr(loading, "bundled_scenarios", lambda: {name: tmp_path / f"{name}.yaml" for name in files})
    async with using() as user:
        assert "No runs yet." in user.sight() and not db.exists()
        await user.press("enter", "d", "R", "down", "n")
        await user.reach(Choose)
        assert "tiny  A [small] one." in user.sight() and "many" not in user.sight()
        await user.press("enter")
        assert (await user.watch_to_the_end()).name == "tiny"
        await user.press("escape")
        await user.reach(LibraryScreen)
        await user.until(lambda: listed(user) == [1])
        assert "No runs yet." not in user.sight()
