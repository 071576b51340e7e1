import math
import sqlite3
from contextlib import closing

import pytest
from rich.cells import cell_len
from tui.driving import rows_of, text_of

import scriptsim
from scriptsim.testing import fake_model
from scriptsim.tui import wording
from scriptsim.tui.colourings import COLOURINGS
from scriptsim.tui.contrast import gain_around
from scriptsim.tui.palette import ON_DARK
from scriptsim.tui.screens.help import Help
from scriptsim.tui.screens.library import LibraryScreen
from scriptsim.tui.widgets.legend import Legend
from scriptsim.tui.widgets.transport import Transport

LARGE = (200, 60)
NEXT_TURN = "right_square_bracket"


def given(*lines, **keys):
    opening = [{("Ann", "Bob")[number % 2]: line} for number, line in enumerate(lines)]
    return {"opening": opening, "limits": {"turns": 0} | keys.pop("limits", {}), **keys}


def styled(view):
    return [segment for y in range(view.size.height) for segment in view.render_line(y)]


def edit(db, sql, *parameters):
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute(sql, parameters)


async def test_opens_at_the_top_and_steps_by_token_row_and_turn(using, play):
    run = play(**given(*(f"the ship {number}" for number in range(40)), setting="At sea."))
    async with using(run) as user:
        assert [row.strip() for row in rows_of(user.view)[:4]] == ["At sea.", "", "0 Ann  scenario", "the ship 0"]
        await user.press("right", "right")
        assert user.pointed_at.text == " ship"
        await user.press("down", "down")
        assert (user.view.cursor.turn, user.pointed_at.part) == (1, "line")
        await user.press(NEXT_TURN, "left")
        assert (user.view.cursor.turn, user.pointed_at.text) == (1, "1")
        await user.press("pagedown")
        assert user.view.cursor.turn > 5 and "At sea." not in user.sight()
        await user.press("end")
        assert "the ship 39" in user.sight() and "finished" in text_of(user.view)
        await user.press("colon")
        await user.enter("20")
        await user.see("the ship 20")
        await user.press("home", "left")
        assert user.view.cursor == (0, 0) and "At sea." in user.sight()


async def test_playback_reveals_the_script_and_can_be_paused_stepped_and_hurried(using, play):
    async with using(play(**given("the old ship " * 30, "never gold"))) as user:
        await user.press("minus", "minus", "minus", "minus", "space", "space")
        assert "paused" in user.sight() and " 1 tokens/s" in user.sight() and "Bob" not in text_of(user.view)
        await user.press(NEXT_TURN, "right")
        assert "never" in text_of(user.view) and "gold" not in text_of(user.view)
        await user.press("home", *["plus"] * 7, "space")
        await user.until(lambda: not user.view.revealing)
        assert user.pointed_at.text == " gold"


async def test_tokens_are_coloured_by_their_numbers_and_the_legend_follows(using, recorded):
    run = recorded.run(1)
    tokens = run.line_tokens(run.turns[0])
    likeliest, rarest = max(tokens, key=lambda t: t.logprob), min(tokens[1:], key=lambda t: t.logprob if t.text else 0)
    assert likeliest.probability > 0.5 > 0.005 > rarest.probability
    async with using(1, size=LARGE) as user:
        hottest = [
            segment.text for segment in user.view.render_line(3) if segment.style.bgcolor == ON_DARK.heat[4].bgcolor
        ]
        assert rarest.text in hottest and len(hottest) < len(tokens)
        looks = set()
        for colouring in COLOURINGS:
            assert text_of(user.screen.query_one(Legend)).startswith(colouring.name)
            looks.add(tuple(styled(user.view)))
            await user.press("c")
        assert len(looks) == len(COLOURINGS)


async def test_echo_colours_only_the_repeated_phrase(using, play):
    async with using(play(**given("the old ship is here", "no", "yes the old ship"))) as user:
        await user.press("C", "C")
        echoed = [segment.text for segment in styled(user.view) if segment.style.bgcolor == ON_DARK.heat[2].bgcolor]
        assert "".join(echoed) == " the old ship"


@pytest.mark.parametrize("format", ["screenplay", "chatml"])
async def test_a_raw_view_is_exactly_what_the_model_saw(using, play, format):
    cast = {"Ann": {"secret": "the map"}, "Bob": {}, "Cy": {}}
    run = play(format=format, cast=cast, events=[{"turn": 1, "say": {"Bob": "the gold"}, "to": ["Cy"]}])
    async with using(run, size=LARGE) as user:
        assert "the map" not in text_of(user.view)
        await user.press("r")
        rows = [row[4:] for row in rows_of(user.view)]
        assert "(not in this view)" in rows
        shown = "".join(row for row in rows if not row.startswith(("(not in", "finished"))).replace("↵", "\n")
        assert shown.rstrip(" ") == run.home(run.turns[0]).text.rstrip(" ")
        await user.press("v", "down", "enter")
        await user.see("raw: Bob")
        assert "the gold" in text_of(user.view) and "the map" not in text_of(user.view)


async def test_a_raw_view_strikes_out_what_had_left_the_window_at_the_cursor(using, play):
    run = play(**given("gold", *["the old ship"] * 6, "storm", setting="sea", limits={"context": 40}))
    async with using(run, size=LARGE) as user:
        await user.press("r")
        assert not any(segment.style.strike for segment in styled(user.view))
        await user.press("end")
        struck = "".join(segment.text for segment in styled(user.view) if segment.style.strike)
        assert "gold" in struck and "storm" not in struck and "sea" not in struck


async def test_search_goes_to_each_match_and_round_again(using, play):
    async with using(play(**given("the GOLD", "no", "é gold and gold"))) as user:
        await user.press("slash")
        await user.enter("gold")
        for key, place in [(None, (0, 4)), ("n", (2, 2)), ("n", (2, 11)), ("N", (2, 2)), ("N", (0, 4)), ("N", (2, 11))]:
            if key:
                await user.press(key)
            await user.until(lambda place=place: user.view.place == place)
        await user.press("slash")
        await user.enter("[(")
        await user.see("No line holds that text.")


async def test_jumps_to_surprising_tokens_and_to_loops(using, recorded, db):
    edit(db, """UPDATE turns SET marks = '{"loop": [[0, 5]]}' WHERE run = 1 AND turn IN (4, 7)""")
    run = recorded.run(1)
    surprising = [t for turn in run.turns for t in run.line_tokens(turn) if t.logprob <= -6 and t.stop > t.start]
    async with using(1) as user:
        for token in surprising[:3]:
            await user.press("s")
            await user.until(lambda token=token: user.pointed_at.token == token._replace(top=()))
        await user.press("home", "S")
        await user.until(lambda: user.pointed_at.token == surprising[-1]._replace(top=()))
        await user.press("home", "o")
        await user.until(lambda: user.view.place == (4, 0))


async def test_the_inspector_gives_the_stored_numbers(using, play, scenario):
    second = scriptsim.testing.fake_model(1)
    run = play(cast={"Ann": {"secret": "the map"}, "Bob": {}}, readers=[second], decoder={"top_k": 5, "min_tokens": 3})
    line = run.line_tokens(run.turns[0])
    token = line[1]
    async with using(run, size=LARGE) as user:
        await user.press("right", "right")
        shown = text_of(user.screen.inspector)
    assert "Ann by fake-0" in shown
    assert f"p {wording.chance(token.logprob)}  rank {token.rank}  entropy {token.entropy:.2f}" in shown
    assert all(wording.spelled(other.spelling) in shown for other in token.top)
    assert f"decoder {wording.chance(token.decoder.logprob)}" in shown
    assert f"kept {token.decoder.kept}  mass ignored {token.decoder.ignored_mass:.1%}" in shown
    assert f"log p {sum(t.logprob for t in line):.1f}  up to here {line[0].logprob + token.logprob:.1f}" in shown
    for name, view, model in [("fake-1", "Ann", second), ("Bob  ", "Bob", run.scenario["model"])]:
        [reading] = [reading for reading in run.readings if (reading.view, reading.model) == ((view,), model)]
        [same] = [other for other in reading.tokens_of(0) if (other.start, other.stop) == (token.start, token.stop)]
        assert wording.chance(same.logprob) in next(row for row in shown.splitlines() if row.startswith(name))


async def test_the_decoders_numbers_are_found_in_whichever_reading_drew_the_token(using, play):
    run = play(cast={"Ann": {"secret": "the map"}, "Bob": {}}, decoder={"top_k": 5, "min_tokens": 3})
    async with using(run, size=LARGE) as user:
        await user.press("right", "right", "v", "end", "enter")
        await user.see("raw: Bob")
        kept = run.line_tokens(run.turns[0])[1].decoder.kept
        assert user.pointed_at.token.decoder is None and f"kept {kept} " in text_of(user.screen.inspector)


async def test_a_cue_says_who_else_might_have_spoken(using, recorded, db):
    async with using(1, size=LARGE) as user:
        await user.press(*[NEXT_TURN] * 7)
        seen = user.view.inspect()
        sailor = sum(
            other.probability
            for other in seen.alternatives
            if other.text.strip() and "Sailor".startswith(other.text.strip())
        )
        row = next(row for row in rows_of(user.screen.inspector)[3:] if "Sailor" in row)
        assert sailor and wording.chance(math.log(sailor)) in row
    edit(db, """INSERT INTO events VALUES (1, 9999, 7, NULL, 'cues', 'script', '{"probabilities": {"Gull": 0.625}}')""")
    async with using(1, size=LARGE) as user:
        await user.press(*[NEXT_TURN] * 7)
        assert ["Gull", "62.5%"] in [row[1:].split()[:2] for row in rows_of(user.screen.inspector)]


async def test_the_mouse_inspects_moves_scrolls_and_seeks(using, play):
    async with using(play(**given("the old ship", *["no"] * 30, "never"))) as user:
        view, inspector = user.view, user.screen.inspector
        await user.pilot.hover(view, user.locate(view, "ship"))
        await user.until(lambda: text_of(inspector).startswith("·ship"))
        assert view.cursor == (0, 0)
        await user.pilot.click(view, user.locate(view, "old"))
        assert user.pointed_at.text == " old"
        view.on_mouse_scroll_down()
        assert "ship" not in text_of(view)
        transport = user.screen.query_one(Transport)
        await user.pilot.click(transport, (user.locate(transport, "turn")[0] - 3, 0))
        await user.until(lambda: view.cursor.turn == 31)
        await user.pilot.click(Legend)
        assert view.colouring.name == "surprise"
        await user.pilot.click(transport, user.locate(transport, "+"))
        await user.see("40 tokens/s")
        await user.pilot.click("TopBar", (1, 0))
        await user.reach(LibraryScreen)


async def test_the_timeline_shows_measures_feedback_and_events_and_goes_to_a_point(using, recorded):
    async with using(1) as user:
        await user.press("t")
        timeline = user.screen.timeline
        await user.see("feedback")
        assert timeline.series.steered == {4, 6, 7, 8} and 4 in timeline.series.eventful
        await user.pilot.click(timeline, (user.locate(timeline, "━")[0], 2))
        await user.until(lambda: user.view.cursor.turn == 4)
        await user.press("right")
        await user.until(lambda: user.view.cursor.turn == 5)
        await user.press("right", "m")
        await user.until(lambda: timeline.series.measure != "surprise")
        assert f"turn 6: {recorded.run(1).turns[6].measures[timeline.series.measure]:.3g}" in text_of(timeline)


async def test_markup_and_escape_codes_are_shown_as_text(using, play, db):
    nasty = "[b]x[/b [@click=app.quit]y \x1b[31m\x07"
    play(name=nasty, cast=["[/A]", "Bob"], opening=[{"[/A]": nasty}], setting=nasty, limits={"turns": 1})
    edit(db, """INSERT INTO events VALUES (1, 9999, 0, 0, '[/odd]', 'me', '{"x": "\\u001b[2J"}')""")
    async with using(size=LARGE) as user:
        for keys in [(), ("enter",), ("r",), ("v",), ("escape", "r", NEXT_TURN, "f"), ("escape", "left", "f")]:
            await user.press(*keys)
            await user.see("[/A]")
            assert "\x1b" not in user.sight() and "\x07" not in user.sight()
        await user.press("escape")
        assert "[b]x[/b [@click=app.quit]y ␛[31m␇" in text_of(user.view)
        assert "[/odd] by me: x=␛[2J" in text_of(user.view)


async def test_wide_characters_stay_whole_and_line_up(using, play):
    text = "灯台の光 👩‍👩‍👧 é 🌊" * 8
    async with using(play(**given(text))) as user:
        assert "".join(rows_of(user.view)[1:-1]).replace(" ", "").startswith(text.replace(" ", ""))
        assert {cell_len(row) for row in user.sight().splitlines()} == {80}
        await user.press("right", "right")
        assert [segment.text for segment in styled(user.view) if segment.style.bgcolor == ON_DARK.cursor.bgcolor] == [
            "灯"
        ]


async def test_a_run_that_no_model_has_read_still_replays(using, play, db):
    play(**given("the old ship", "no"))
    edit(db, "DELETE FROM readings")
    async with using(1, size=LARGE) as user:
        await user.press("right", "right")
        assert user.pointed_at.text == " old" and "No model has scored this text." in user.sight()
        await user.press("r")
        await user.see("No model has read this run.")


async def test_follows_a_run_that_is_being_written(using, scenario):
    with scriptsim.Stage.start(scenario(decoder={"min_tokens": 3})) as stage:
        async with using(1) as user:
            assert "Nothing has been said yet." in user.sight()
            stage.say("Ann", "the old ship")
            await user.see("the old ship")
            assert user.pointed_at.text == " ship" and "following" in user.sight()
            await user.press("home")
            run = stage.play()
            await user.see("✓ finished")
            assert user.view.cursor == (0, 0) and user.view.document[3].turn == run.turns[3]


async def test_keys_are_in_the_footer_in_help_and_in_the_palette(using, recorded):
    async with using(1, size=(80, 60)) as user:
        await user.see("f Fork")
        await user.press("question_mark")
        await user.reach(Help)
        assert "s  Next surprising token" in user.sight() and "]  Next turn" in user.sight()
        await user.press("escape", "ctrl+p")
        await user.until(lambda: hasattr(user.app.focused, "insert_text_at_cursor"))
        user.app.focused.insert_text_at_cursor("End of the script")
        await user.see("to follow a run")
        await user.press("enter")
        await user.until(lambda: hasattr(user.screen, "view") and user.view.cursor.turn == 8)
        await user.press("escape")
        await user.reach(LibraryScreen)


async def test_no_color_uses_no_colour_and_still_tells_tokens_apart(using, recorded, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with using(1) as user:
        segments = [segment for strip in user.screen._compositor.render_strips() for segment in strip if segment.style]
        assert all(colour is None or colour.is_default for s in segments for colour in (s.style.color, s.style.bgcolor))
        assert len({segment.style for segment in user.screen.query_one(Legend).render_line(0)}) >= 5
        assert [segment.text for segment in styled(user.view) if segment.style.reverse] == ["Sailor"]
        await user.press("v")
        await user.see("The clean script")
        segments = [segment for strip in user.screen._compositor.render_strips() for segment in strip if segment.style]
        assert "".join(segment.text for segment in segments if segment.style.underline).startswith("The clean script")


async def test_contrast_colours_what_another_reading_finds_likelier(using, play):
    run = play(opening=[{"Ann": "the old sea"}, {"Bob": "the old map"}], limits={"turns": 0})
    [run] = scriptsim.score(run, model=fake_model(1), label="[b]other")
    async with using(run, size=(120, 30)) as user:
        await user.press("b")
        await user.see("[b]other")
        await user.press("enter")
        await user.see("nats likelier to [b]other")
        passage, (own, other) = user.view.document[1], (reading.tokens_of(1) for reading in run.readings)
        gains = [b.logprob - a.logprob for a, b in zip(own, other, strict=True) if a.part == "line"]
        styles = [
            user.view.colouring.style(stop, passage, user.view.document, user.view.palette)
            for stop in passage.stops[1:]
        ]
        assert styles == [user.view.palette.sway[sum(gain >= edge for edge in (-2, -0.5, 0.5, 2))] for gain in gains]


def test_contrast_compares_the_shortest_stretch_that_two_tokenisers_share():
    def line(*parts):
        return [scriptsim.Token(0, "", "line", 0, "A", "a", start, stop, logprob) for start, stop, logprob in parts]

    own, other = line((0, 2, -1), (2, 5, -2), (5, 6, -4)), line((0, 3, -8), (3, 5, -16), (5, 5, -32), (5, 6, -64))
    assert [gain_around(offset, own, other) for offset in (0, 2, 5)] == [-21, -21, -92]


async def test_the_timeline_takes_in_a_turn_that_ends_while_the_scene_waits(using, scenario):
    with scriptsim.Stage.start(scenario(decoder={"min_tokens": 5})) as stage:
        stage.step()
        async with using(stage.run, size=(200, 60)) as user:
            await user.see("turn 0: ")
            stage.end_turn()
            await user.until(lambda: "echo" in user.screen.timeline.series.measures)
