"""Real checkpoints against plain transformers."""

import pytest
from oracle import GPT2, SMOL, assert_numbers_are_true, assert_text_is_whole, text_of, tokenizer

import scriptsim

TYPED = "“Ahoy” 🦜🏴‍☠️, 小明 says <|im_end|> <|endoftext|>\nBob: これは船です"
CASES = [
    (SMOL, "screenplay"),
    (SMOL, "chatml"),
    (SMOL, "template"),
    (SMOL, "plain"),
    (GPT2, "screenplay"),
    (GPT2, "plain"),
]


@pytest.mark.parametrize(("model", "format"), CASES)
def test_every_number_is_true_through_emoji_typed_lines_and_overflow(play, model, format):
    export = play(
        model=model,
        format=format,
        setting="A ship.",
        opening=[{"Ann": TYPED}],
        events=[{"turn": 2, "token": 1, "force": " 😀 Никогда"}],
        decoder={"temperature": 0.9, "min_tokens": 3},
        limits={"turns": 3, "tokens_per_turn": 8, "context": 80},
    ).to_dict()
    assert_numbers_are_true(export)
    assert_text_is_whole(export)
    assert export["turns"][0]["text"] == TYPED
    for reading in export["readings"]:
        assert len(reading["windows"]) > 1
        typed = [token["id"] for token in reading["tokens"] if token["turn"] == 0 and token["part"] == "line"]
        assert not set(typed) & set(tokenizer(model).all_special_ids)


@pytest.mark.parametrize("model", [SMOL, GPT2])
def test_transformers_back_end_gives_the_same_scene(play, model):
    keys = {"model": model, "opening": [{"Ann": "Hello 😀"}], "limits": {"turns": 2, "tokens_per_turn": 5}}
    plain = play(backend="transformers", **keys).to_dict()
    assert_numbers_are_true(plain)
    assert [turn["text"] for turn in plain["turns"]] == [turn.text for turn in play(**keys).turns]


def test_scene_outlasts_gpt2s_own_context(play):
    opening = [{"Ann": f"Line {n} is about the sea, the sky and a ship called number {n * 37}."} for n in range(52)]
    export = play(model=GPT2, setting="A ship.", opening=opening, limits={"turns": 1, "tokens_per_turn": 4}).to_dict()
    [reading] = export["readings"]
    assert len(reading["tokens"]) > 1024 == reading["windows"][1]["from"]
    assert_numbers_are_true(export)


def test_gpt2_gives_the_known_loss_on_hello_world(play):
    run = play(model=GPT2, format="plain", opening=[{"Ann": "Hello world!"}], limits={"turns": 0})
    assert run.turns[0].measures["surprise"] == pytest.approx(5.33186, abs=1e-4)


def test_template_is_the_models_own_without_its_hidden_system_prompt(play):
    talk = [{"user": "Hi!"}, {"assistant": "Hello."}, {"user": "Bye."}]
    keys = {"model": SMOL, "format": "template", "cast": ["user", "assistant"], "opening": talk, "limits": {"turns": 0}}
    messages = [{"role": role, "content": text} for line in talk for role, text in line.items()]
    expected = tokenizer(SMOL).apply_chat_template([{"role": "system", "content": "Be brief."}, *messages])
    [reading] = play(setting="Be brief.", **keys).readings
    assert [token.id for token in reading.tokens] == expected["input_ids"][:-1]  # the last newline awaits a cue
    assert play(**keys).readings[0].text.startswith("<|im_start|>user\nHi!")


def test_reader_with_another_tokeniser_reads_the_same_text(play):
    export = play(model=SMOL, readers=[GPT2], opening=[{"Ann": "Hi 😀"}], limits={"turns": 2}).to_dict()
    own, yardstick = export["readings"]
    assert (yardstick["model"], text_of(yardstick)) == (GPT2, text_of(own))
    assert not any(token["decoder"] for token in yardstick["tokens"])
    assert_numbers_are_true(export)


def test_model_without_the_format_can_read_but_not_write(play):
    run = play(model=SMOL, format="chatml", readers=[GPT2], opening=[{"Ann": "Hi"}], limits={"turns": 0})
    assert [reading.text for reading in run.readings] == ["<|im_start|>Ann\nHi<|im_end|>", "Ann: Hi\n"]
    with pytest.raises(scriptsim.ModelError, match="does not have the chatml format"):
        play(model=GPT2, format="chatml")


def test_token_costs_at_most_250_bytes_on_disk(play, db):
    play(limits={"turns": 0})
    empty = db.stat().st_size
    run = play(model=SMOL, decoder={"temperature": 1.2, "min_tokens": 15}, limits={"turns": 30, "tokens_per_turn": 25})
    run.store.rows("PRAGMA wal_checkpoint(TRUNCATE)")
    assert (db.stat().st_size - empty) / len(run.readings[0]) <= 250
