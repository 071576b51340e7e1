import pytest
from tui.driving import text_of

import scriptsim
from scriptsim.store.browsing import Place
from scriptsim.tui import beginnings
from scriptsim.tui.screens.alternatives import Alternatives
from scriptsim.tui.screens.choose import Choose
from scriptsim.tui.screens.compare import CompareScreen
from scriptsim.tui.screens.replay import ReplayScreen

NEXT_TURN = "right_square_bracket"
LONG_LINES = {"decoder": {"min_tokens": 4}}


def ids(run, turn):
    return [token.id for token in run.line_tokens(run.turns[turn])]


async def test_forks_at_an_alternative_then_compares_from_where_the_runs_part(using, play):
    parent = play(**LONG_LINES)
    token = parent.line_tokens(parent.turns[1])[2]
    place, other = next((n, one) for n, one in enumerate(token.top) if one.id != token.id and one.text[0] == " ")
    async with using(parent) as user:
        await user.press(NEXT_TURN, "right", "right", "right", "f")
        await user.reach(Alternatives)
        await user.press(*["down"] * place, "enter")
        fork = await user.watch_to_the_end()
        assert (fork.parent, fork.fork_turn, fork.fork_token, fork.turn_count) == (parent.id, 1, 2, 4)
        assert ids(fork, 1)[:3] == [*ids(parent, 1)[:2], other.id]

        await user.press("d")
        await user.see("its parent")
        await user.press("enter")
        left, right = (await user.reach(CompareScreen)).views
        assert "they part in turn 1" in user.sight()
        assert [view.inspect().token.id for view in (left, right)] == [token.id, other.id]
        await user.press("tab", NEXT_TURN)
        await user.until(lambda: left.cursor == right.cursor == (2, 0))
        assert user.view is right and fork.turns[2].text[:12] in text_of(right)
        await user.press("escape", "escape")
        assert (await user.reach(ReplayScreen)).run.id == parent.id


async def test_clicking_an_alternative_offers_it_and_any_text_can_be_typed(using, play):
    parent = play(opening=[{"Ann": "the old ship"}], limits={"turns": 1})
    async with using(parent) as user:
        await user.press("right", "right")
        inspector = user.screen.inspector
        await user.pilot.click(inspector, (4, user.locate(inspector, "Alternatives")[1] + 3))
        dialog = await user.reach(Alternatives)
        assert dialog.query_one("OptionList").highlighted == 2
        await user.press("tab")
        await user.enter(" good 🌊")
        assert (await user.watch_to_the_end()).turns[0].text.startswith("the good 🌊")


async def test_the_top_fifty_are_extended_on_request_and_one_can_be_forked(using, play):
    parent = play(**LONG_LINES)
    async with using(parent) as user:
        await user.press("right", "e")
        dialog = await user.reach(Alternatives)
        await user.until(lambda: len(dialog.words) == 50)
        await user.until(lambda: dialog.query_one("OptionList").size.height > 10)
        assert len(parent.store.runs()) == 1 and dialog.query_one("#dialog").outer_size.height <= 24
        word = dialog.words[12]
        dialog.query_one("OptionList").highlighted = 12
        await user.press("enter")
        fork = await user.watch_to_the_end()
    assert [token.id for token in fork.home(fork.turns[0]).tokens_of(0) if token.author == "human"] == [
        t.id for t in word
    ]


async def test_asking_again_forks_the_same_speaker_with_a_new_seed(using, play):
    parent = play(turns="random", **LONG_LINES)
    async with using(parent) as user:
        await user.press(NEXT_TURN, NEXT_TURN, "a")
        fork = await user.watch_to_the_end()
    assert fork.seed != parent.seed and fork.turns[:2] == parent.turns[:2]
    assert fork.turns[2].speaker == parent.turns[2].speaker and fork.turns[2].draws


async def test_playing_on_a_finished_run_forks_its_end(using, play):
    parent = play(opening=[{"Ann": "no"}], limits={"turns": 1, "tokens_per_turn": 2})
    async with using(parent) as user:
        await user.press("R")
        fork = await user.watch_to_the_end()
    assert (fork.turns[:2], fork.turn_count) == (parent.turns, 2 + beginnings.MORE_TURNS)


async def test_a_fork_at_a_cue_chooses_the_speaker(using, play):
    async with using(play(cast=["Ann", "Bob", "Cy"])) as user:
        await user.press(NEXT_TURN, "f")
        options = (await user.reach(Choose)).query_one("OptionList")
        options.highlighted = next(n for n, option in enumerate(options.options) if option.prompt.plain[:2] == "Cy")
        await user.press("enter")
        assert [turn.speaker for turn in (await user.watch_to_the_end()).turns[:2]] == ["Ann", "Cy"]


async def test_a_fork_inside_a_character_keeps_its_first_bytes(using, play):
    parent = play(opening=[{"Ann": "the é"}], limits={"turns": 0})
    async with using(parent) as user:
        await user.press("end", "f")
        dialog = await user.reach(Alternatives)
        with scriptsim.Stage.start(parent.scenario) as stage:
            stage.set({"limits.turns": 1})
            last_byte = stage.with_line(lambda line: _id_of(line, b"\xa8"))
        dialog.close(beginnings.Choice(b"\xa8", (last_byte,)))
        assert (await user.watch_to_the_end()).turns[0].text.startswith("the è")


def test_a_fork_from_another_tokenisation_keeps_the_text_before_it(play):
    parent = play(opening=[{"Ann": "the storm"}])
    inside_storm = Place(0, len("the st"))
    with beginnings.other_text(parent, inside_storm, beginnings.Choice(b"ar", (10**6,))).open() as stage:
        assert stage.turn.text == "the star"


async def _id_of(line, spelling):
    return line.vocabulary.token_bytes.index(spelling)


@pytest.mark.parametrize("end", [scriptsim.Stage.stop, scriptsim.Stage.close])
def test_a_person_takes_a_part_in_a_stored_run_for_as_long_as_they_like(scenario, end):
    with scriptsim.Stage.start(scenario()) as stage:
        stage.say("Ann", "the sea")
        end(stage)
    with beginnings.playing_on(stage.run, 5, {"decoder.top_k": 2}, "bob").open() as fork:
        fork.step(lambda question: "gold")
        assert [turn.text for turn in fork.turns] == ["the sea", "gold"]
        assert (fork.run.seed, fork.run.condition["decoder.top_k"], fork.scenario.limits.turns) == (5, 2, 10_000)
        fork.stop()
    with beginnings.playing_on(fork.run).open() as again:
        assert again.scenario.limits.turns == 10_000
    with pytest.raises(scriptsim.ScenarioError, match="Bob"):
        beginnings.playing_on(fork.run, speaker="Bobb")
