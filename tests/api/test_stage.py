import pytest
from oracle import assert_numbers_are_true, assert_same_run, speakers_of, texts_of, view_of

import scriptsim


def test_stepping_gives_the_run_token_by_token(scenario):
    with scriptsim.Stage.start(scenario()) as stage:
        pieces = list(stage)
    assert "".join(piece.text for piece in pieces) == "".join(texts_of(stage.run))
    assert all(piece.tokens[0].logprob < 0 for piece in pieces)
    assert_same_run(stage.run.to_dict(), scriptsim.run(scenario()).to_dict())


def test_what_was_shown_is_already_on_disk(scenario):
    with scriptsim.Stage.start(scenario(decoder={"min_tokens": 5})) as stage:
        shown = "".join(stage.step().text for _ in range(3))
        assert texts_of(scriptsim.Store().run()) == [shown]
        assert stage.run.status == "running"
    assert stage.run.status == "interrupted"


def test_anyone_can_extend_a_line_by_one_token(scenario):
    with scriptsim.Stage.start(scenario(decoder={"min_tokens": 8})) as stage:
        first = stage.step()
        stage.write(" gold")
        second = stage.peek().top[1]
        stage.pick(second.id)
        run = stage.play()
    assert run.turns[0].spans[:2] == (("model", first.text), ("human", f" gold{second.text}"))
    picked = run.line_tokens(run.turns[0])[2]
    assert (picked.rank, picked.logprob, picked.decoder) == (2, second.logprob, None)
    assert_numbers_are_true(run.to_dict())


def test_unplanned_whisper_splits_a_shared_view_and_survives_resume(scenario):
    def whisper(stage):
        for _ in range(4):
            stage.step()
        stage.say("Ann", "PSST", to=["cy"])
        stage.start_turn("Bob")
        stage.set({"decoder.top_k": 2})

    with scriptsim.Stage.start(three := scenario(cast=["Ann", "Bob", "Cy"])) as stage:
        whisper(stage)
        run = stage.play()
    assert [reading.view for reading in run.readings] == [("Ann", "Cy"), ("Bob",)]
    assert "PSST" in view_of(run, "Cy").text and "PSST" not in view_of(run, "Bob").text
    assert_numbers_are_true(run.to_dict())
    with scriptsim.Stage.start(three) as stage:
        whisper(stage)
    assert_same_run(scriptsim.resume()[0].to_dict(), run.to_dict())


def test_bad_input_is_refused_and_the_scene_goes_on(scenario):
    with scriptsim.Stage.start(scenario()) as stage:
        with pytest.raises(scriptsim.ScenarioError, match="Did you mean 'Bob'"):
            stage.say("Bobb", "Hi")
        with pytest.raises(scriptsim.ScenarioError, match="cannot change while a scene plays"):
            stage.set({"setting": "Elsewhere"})
        assert speakers_of(stage.play()) == ["Ann", "Bob"] * 2


def test_stop_finishes_the_run_with_every_reading_whole(scenario):
    with scriptsim.Stage.start(scenario(cast={"Ann": "One.", "Bob": "Two."})) as stage:
        piece = stage.step()
        stage.stop()
    assert (stage.run.status, stage.run.turns[0].ended_by) == ("finished", "stop")
    assert all(reading.text.endswith(f"Ann: {piece.text}\n") for reading in stage.run.readings)


def test_run_that_is_being_written_cannot_be_resumed(scenario):
    with scriptsim.Stage.start(scenario()), pytest.raises(scriptsim.StoreError, match="being written"):
        scriptsim.resume()


async def test_works_where_an_event_loop_is_already_running(scenario):
    with scriptsim.Stage.start(scenario()) as stage:
        assert stage.step().text == scriptsim.run(scenario()).turns[0].text.split()[0]


def test_listener_hears_the_stored_run_and_its_failure_leaves_one_to_resume(scenario):
    heard = []
    run = scriptsim.run(scenario(), on=heard.append)
    assert heard[1:-1] == run.log()
    assert (heard[0].run, heard[-1].status) == (run.id, "finished")
    with pytest.raises(ZeroDivisionError):
        scriptsim.run(scenario(limits={"turns": 200}), on=lambda happening: 1 / 0)
    assert scriptsim.Store().run().status == "interrupted"


def test_sweep_shares_seeds_between_combinations(scenario):
    runs = scriptsim.sweep(scenario(sweep={"repeats": 2, "decoder.top_k": [1, 3]}))
    assert [(run.seed, run.condition["decoder.top_k"], run.scenario["decoder"]) for run in runs] == [
        (seed, k, {"top_k": k}) for seed in (1, 2) for k in (1, 3)
    ]
    assert len({run.sweep for run in runs}) == 1
