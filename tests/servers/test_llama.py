"""A real llama-server on loopback, against plain transformers."""

from pathlib import Path

import pytest
from oracle import SMOL, assert_numbers_are_true, texts_of, true_rows
from servers.truth import as_read_by, assert_true_with_no_entropy

import scriptsim
from benchmarks.gguf_files import convert
from benchmarks.llama_servers import free_port, program, serving
from scriptsim.models.checkpoints import locate
from scriptsim.testing import fake_model

pytestmark = pytest.mark.skipif(not program("llama-server"), reason="llama.cpp is not installed")

FLOAT32 = ("--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off")


@pytest.fixture(scope="module")
def gguf(tmp_path_factory):
    return convert(Path(fake_model()), tmp_path_factory.mktemp("llama") / "fake.gguf")


@pytest.fixture(scope="module")
def url(gguf):
    with serving(gguf, *FLOAT32) as (url, _):
        yield url


@pytest.fixture
def lab(url, name_server):
    return name_server(kind="llama.cpp", url=url, tokenizer=fake_model())


@pytest.mark.parametrize(
    "decoder", [{}, {"temperature": 0.8, "min_p": 0.05}, {"top_p": 0.9}, {"ban": {"letters": "e"}, "top_k": 5}]
)
def test_our_decoder_writes_what_it_would_from_the_local_model(play, lab, decoder):
    keys = {"decoder": decoder, "opening": [{"Ann": "Naïve 🦜 <|im_end|>"}], "feedback": {"echo": 1.0}}
    run = play(model=lab, **keys)
    assert texts_of(run) == texts_of(play(**keys))
    assert_true_with_no_entropy(run)


def test_whole_rows_give_the_entropy(play, url, name_server):
    run = play(model=name_server(kind="llama.cpp", url=url, tokenizer=fake_model(), top="all"))
    assert_numbers_are_true(as_read_by(fake_model(), run))


def test_a_served_speaker_and_a_local_one_play_and_fork(play, lab):
    run = play(model=fake_model(1), cast={"Ann": {"author": "far"}, "Bob": "Hi."}, authors={"far": {"model": lab}})
    assert [run.home(turn).backend for turn in run.turns[:2]] == ["llama.cpp", "cpu"]
    assert texts_of(scriptsim.fork(run, 2, 0)) == texts_of(run)
    assert scriptsim.fork(run, 2, 0, " gold").turns[2].text.startswith("gold")


def test_it_can_be_a_chat_author_too(play, lab):
    run = play(cast={"Ann": {"author": "far"}, "Bob": "Hi."}, authors={"far": {"server": "lab"}}, decoder={"top_k": 3})
    assert [span.author for span in run.turns[0].spans] == ["far"]
    assert {event.data["settings"]["top_k"] for event in run.events if event.kind == "server_picked"} == {3}


def test_another_models_tokeniser_is_refused(play, url, name_server):
    with pytest.raises(scriptsim.ModelError, match="has other tokens"):
        play(model=name_server(kind="llama.cpp", url=url, tokenizer=SMOL))


def test_a_run_resumes_after_its_server_dies(scenario, play, gguf, name_server):
    port = free_port()
    with serving(gguf, *FLOAT32, port=port) as (url, process):
        lab = name_server(kind="llama.cpp", url=url, tokenizer=fake_model(), retries=1)
        with pytest.raises(scriptsim.ModelError, match="server:lab cannot be reached"):
            scriptsim.run(
                scenario(model=lab, limits={"turns": 12}),
                on=lambda one: isinstance(one, scriptsim.TurnEnded) and process.kill(),
            )
    assert scriptsim.Store().run("last").status == "failed"
    with serving(gguf, *FLOAT32, port=port):
        scriptsim.resume("last")
    assert texts_of(scriptsim.Store().run("last")) == texts_of(play(limits={"turns": 12}))


def test_a_real_model_at_16_bits_is_near_transformers(play, name_server, tmp_path):
    with serving(convert(locate(SMOL).folder, tmp_path / "smol.gguf"), "--ctx-size", "512") as (url, _):
        run = play(
            model=name_server(kind="llama.cpp", url=url, tokenizer=SMOL),
            opening=[{"Ann": "Where is the café? 🦜"}],
            decoder={"top_k": 5},
            limits={"turns": 1},
        )
    readings = as_read_by(SMOL, run)["readings"]
    pairs = [(one["tokens"][position], row) for one in readings for position, row in true_rows(one)]
    errors = [abs(token["logprob"] - row[token["id"]].item()) for token, row in pairs]
    assert sum(errors) / len(errors) < 0.05
