import pytest
from oracle import assert_same_run, logprobs, tokenizer

import scriptsim
from scriptsim.testing import fake_model

OPENING = [{"Ann": "the gold"}, {"Bob": "the sea"}]


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({}, "At sea.\n\nAnn: the gold\n\nBob: the sea\n\nAnn:"),
        ({"without": [0]}, "At sea.\n\nBob: the sea\n\nAnn:"),
        ({"replace": {1: "no map"}}, "At sea.\n\nAnn: the gold\n\nBob: no map\n\nAnn:"),
    ],
)
def test_branch_scores_text_with_turns_left_out_or_replaced(scenario, changes, text):
    with scriptsim.Stage.start(scenario(setting="At sea.", opening=OPENING)) as stage:
        tokens = stage.with_line(lambda line: line.branch(**changes).score(" old ship"))
    ids = [id for piece in text.replace("\n\n", "\n|\n").split("|") for id in tokenizer(fake_model())(piece).input_ids]
    added = [token.id for token in tokens]
    rows = logprobs(fake_model(), ids + added)[len(ids) - 1 :]
    assert [token.text for token in tokens] == [" old", " ship"]
    assert [token.logprob for token in tokens] == pytest.approx(
        [rows[n, id].item() for n, id in enumerate(added)], abs=1e-3
    )


def test_branch_draws_what_the_scene_will_and_leaves_no_trace(scenario):
    async def try_things(line):
        branch = line.branch()
        branch.note("nothing")
        await line.branch(purpose="another").finish()
        await line.peek()
        return await branch.finish()

    with scriptsim.Stage.start(scenario(opening=OPENING)) as stage:
        trial = stage.with_line(try_things)
        run = stage.play()
    assert trial.text == run.turns[2].text
    assert_same_run(run.to_dict(), scriptsim.run(scenario(opening=OPENING)).to_dict())
