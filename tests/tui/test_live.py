import threading

import pytest
from textual import events
from tui.driving import text_of

import scriptsim
from scriptsim.store.store import Store
from scriptsim.tui import beginnings, director
from scriptsim.tui.screens.alternatives import Alternatives
from scriptsim.tui.screens.cast import Cast
from scriptsim.tui.screens.choose import Choose
from scriptsim.tui.screens.library import LibraryScreen
from scriptsim.tui.screens.live import LiveScreen
from scriptsim.tui.screens.loading import Loading


@pytest.fixture
def live(using, scenario, db):
    def start(speaker=None, **keys):
        loaded = beginnings.one_scene(scenario(**keys), None, {}, speaker)
        return using(beginning=beginnings.new_scene(loaded, Store(db)))

    return start


@pytest.fixture
def paused(monkeypatch):
    """Scenes begin paused, so that a test steps in at a known point."""
    begin = LiveScreen.__init__

    def begin_paused(self, *arguments):
        begin(self, *arguments)
        self.paused = True

    monkeypatch.setattr(LiveScreen, "__init__", begin_paused)


async def settle(user):
    screen = await user.reach(LiveScreen)
    await user.until(lambda: not screen.director.busy)
    return screen.stage


async def test_streams_the_same_scene_as_run_plays(live, play):
    async with live() as user:
        run = await user.watch_to_the_end()
        assert "finished" in user.sight() and user.view.cursor.turn == 3
    assert run.turns == play().turns


async def test_as_a_speaker_the_user_writes_its_lines_and_they_are_scored(live):
    async with live("Bob") as user:
        await user.enter("the old ship")
        await user.until(lambda: user.screen.stage.question and len(user.screen.stage.turns) == 3)
        await user.enter("I want \\")
        run = await user.watch_to_the_end()
    assert run.turns[1].spans == (("human", "the old ship"),)
    assert [token.text for token in run.line_tokens(run.turns[1]) if token.logprob < 0] == [" the", " old", " ship"]
    assert run.turns[3].spans[0] == ("human", "I want") and run.turns[3].draws > 0


async def test_typing_ahead_is_kept_for_the_users_turn_and_is_no_command(live, monkeypatch):
    go, add_token = threading.Event(), director.add_token
    async with live("Ann") as user:
        stage = await settle(user)
        await user.until(lambda: stage.question)
        monkeypatch.setattr(director, "add_token", lambda stage: go.wait(10) and add_token(stage))
        await user.enter("gold")
        await user.press("q", "a", "X", "enter")
        go.set()
        await user.until(lambda: stage.question and len(stage.turns) == 2 and "your turn" in user.sight())
        await user.press("enter")
        run = await user.watch_to_the_end()
    assert [turn.text for turn in run.turns[::2]] == ["gold", "qaX"]


async def test_pausing_holds_the_scene_and_a_step_adds_one_token(live):
    async with live(limits={"turns": 10_000}, decoder={"min_tokens": 500}) as user:
        await user.reach(LiveScreen)
        await user.press("space", "full_stop")
        stage = await settle(user)
        drawn = sum(turn.draws for turn in stage.turns)
        await user.press("full_stop", "full_stop")
        await settle(user)
        assert sum(turn.draws for turn in stage.turns) == drawn + 2 and "paused" in user.sight()
        await user.press("X")
        assert (await user.watch_to_the_end()).ended_by == "stopped by hand"


async def test_writes_as_anyone_in_mid_line_and_whispers(live, paused):
    async with live(cast=["Ann", "Bob", "Cy"], decoder={"min_tokens": 5}) as user:
        await user.reach(LiveScreen)
        await user.press("full_stop")
        begun = (await settle(user)).turn.text
        await user.press("w")
        await user.enter("gold")
        assert (await settle(user)).turns[0].text == f"{begun} gold"
        await user.press("w", "down")
        await user.press("tab", "tab", "enter", "down", "enter")
        await user.enter("the map")
        await settle(user)
        await user.see("Cy to Ann")
        await user.press("w")
        await user.press("shift+tab", "enter", "down", "enter")
        await user.enter("never")
        run = await user.watch_to_the_end()
    assert (run.turns[1].speaker, run.turns[1].heard_by) == ("Cy", ("Ann", "Cy"))
    assert [span.author for span in run.turns[2].spans] == ["human", "model"]
    assert "the map" not in next(reading for reading in run.readings if "Bob" in reading.view).text.split("Ann:")[1]


async def test_picks_the_next_tokens_from_the_alternatives(live, paused):
    async with live() as user:
        await user.reach(LiveScreen)
        await user.press("p")
        dialog = await user.reach(Alternatives)
        place, [wanted] = next((n, word) for n, word in enumerate(dialog.words) if n and word[0].text[0] == " ")
        await user.press(*["down"] * place, "enter")
        await user.until(lambda: isinstance(user.screen, Alternatives) and user.screen is not dialog)
        await user.press("escape")
        run = (await settle(user)).run
        assert wanted.text.strip() in text_of(user.view)
    [token] = run.line_tokens(run.turns[0])
    assert (token.id, token.author) == (wanted.id, "human")


async def test_mutes_swaps_authors_and_gives_the_floor(live, paused):
    cast = {"Ann": {}, "Bob": {"author": "other"}, "Cy": {}}
    async with live(cast=cast, authors={"other": {"model": scriptsim.testing.fake_model(1)}}) as user:
        await user.reach(LiveScreen)
        await user.press("at")
        await user.reach(Cast)
        await user.press("m")
        await user.see("muted")
        await user.press("down", "s")
        await user.reach(Choose)
        await user.press("down", "enter")
        await user.reach(Cast)
        await user.press("down", "enter")
        await settle(user)
        await user.press("space")
        run = await user.watch_to_the_end()
    assert [turn.speaker for turn in run.turns] == ["Cy", "Bob", "Cy", "Bob"]
    assert {(turn.speaker, span.author) for turn in run.turns for span in turn.spans} == {
        ("Cy", "other"),
        ("Bob", "model"),
    }


async def test_changes_the_decoder_and_refuses_a_bad_setting_without_harm(live, paused):
    async with live() as user:
        await user.reach(LiveScreen)
        await user.press("equals_sign")
        await user.enter("decoder.temprature=2")
        await user.see("'temperature'?")
        await user.press("equals_sign")
        await user.enter("decoder.top_k=2")
        await user.see("human sets decoder.top_k=2")
        await user.press("space")
        run = await user.watch_to_the_end()
    assert {token.decoder.kept for turn in run.turns for token in run.line_tokens(turn)} == {2}


async def test_a_question_with_choices_is_a_list(live):
    async with live(turns="manual", limits={"turns": 1}) as user:
        await user.reach(Choose)
        await user.press("down", "enter")
        assert [turn.speaker for turn in (await user.watch_to_the_end()).turns] == ["Bob"]


async def test_leaving_or_quitting_loses_nothing_and_the_scene_resumes(live, using, db):
    async with live("Bob", limits={"turns": 6}) as user:
        await user.enter("the old ship")
        await user.until(lambda: user.screen.stage.question and len(user.screen.stage.turns) == 3)
        said = user.screen.stage.turns
        await user.press("ctrl+q")
    assert (Store(db).run(1).status, Store(db).run(1).turns) == ("interrupted", list(said))
    async with using() as user:
        await user.press("R")
        await user.enter("gold")
        await user.until(lambda: user.screen.stage.question and len(user.screen.stage.turns) == 5)
        await user.press("escape", "escape")
        await user.reach(Choose)
        await user.press("down", "enter")
        await user.reach(LibraryScreen)
        await user.until(lambda: Store(db).run(1).status == "interrupted")
    assert Store(db).run(1).turns[3].text == "gold"


async def test_a_failure_is_a_message(live, plug):
    class Broken(scriptsim.DecoderStep):
        """Fails."""

        def apply(self, logits, line):
            raise RuntimeError("[/kaput]")

    plug("decoder_steps", broken=Broken)
    async with live(decoder={"broken": {}}) as user:
        assert (await user.watch_to_the_end()).status == "failed"
        assert any("[/kaput]" in notice.message for notice in user.app._notifications)
    async with live(model="/no/such/folder") as user:
        await user.see("no model folder")
        await user.reach(LibraryScreen)


async def test_loading_can_be_cancelled_and_never_blocks_the_keys(using, scenario, db):
    loaded = threading.Event()

    def slowly():
        loaded.wait()
        return scriptsim.Stage.start(scenario())

    async with using(beginning=beginnings.Beginning("Starting", slowly)) as user:
        await user.reach(Loading)
        await user.press("escape")
        await user.reach(LibraryScreen)
        loaded.set()
        await user.until(lambda: [run.status for run in Store(db).runs()] == ["interrupted"])
        assert isinstance(user.screen, LibraryScreen)


async def test_a_pasted_line_keeps_all_its_rows(live):
    async with live("Ann") as user:
        await user.see("your turn")
        user.app.post_message(events.Paste("the\r\n\r\nsea"))
        await user.see("the↵↵sea")
        await user.press("ctrl+j")
        await user.enter("gold")
        await user.until(lambda: len(user.screen.stage.turns) > 1)
        assert user.screen.stage.turns[0].text == "the\n\nsea\ngold"


async def test_a_slow_token_is_announced(live, monkeypatch):
    done, add_token = threading.Event(), director.add_token
    monkeypatch.setattr(director, "SLOW_SECONDS", 0)
    monkeypatch.setattr(director, "add_token", lambda stage: done.wait(60) and add_token(stage))
    async with live("Ann") as user:
        await user.see("… reading")
        done.set()
        await user.see("your turn")
