"""Other architectures and tokenisers, on tiny random configurations."""

import json
import shutil

import pytest
import tokenizers
import torch
import transformers
from oracle import assert_numbers_are_true, texts_of, tokenizer

import scriptsim
from scriptsim.testing import fake_model

SIZES = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2}
ARCHITECTURES = {
    "gpt_neox": SIZES,
    "mistral": SIZES | {"num_key_value_heads": 1, "sliding_window": 7},
    "gemma2": SIZES | {"num_key_value_heads": 2, "head_dim": 16, "sliding_window": 5},
    "bloom": {"hidden_size": 32, "n_layer": 2, "n_head": 2},
    "mamba": {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4},
    "openai-gpt": {"n_embd": 32, "n_layer": 2, "n_head": 2},
}
LLAMA_2 = (
    "{% for m in messages %}{% if (m.role == 'user') != (loop.index0 % 2 == 0) %}{{ raise_exception('alternate') }}"
    "{% endif %}{% if loop.first %}<s>{% endif %}{% if m.role == 'user' %}[INST] {{ m.content }} [/INST]"
    "{% else %} {{ m.content }}</s>{% endif %}{% endfor %}"
)


def save(folder, kind, options, words=None):
    words = words or tokenizer(fake_model())
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(words) + 3, initializer_range=0.2, **options)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


def sentencepiece(template):
    pieces = [
        "<unk>",
        "<s>",
        "</s>",
        *(f"<0x{byte:02X}>" for byte in range(256)),
        "▁",
        *"abehinost",
        "▁t",
        "▁th",
        "▁the",
    ]
    merges = [("▁", "t"), ("▁t", "h"), ("▁th", "e")]
    built = tokenizers.Tokenizer(
        tokenizers.models.BPE({text: id for id, text in enumerate(pieces)}, merges, byte_fallback=True)
    )
    built.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    steps = tokenizers.decoders
    built.decoder = steps.Sequence(
        [steps.Replace("▁", " "), steps.ByteFallback(), steps.Fuse(), steps.Strip(" ", 1, 0)]
    )
    built.post_processor = tokenizers.processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=built, bos_token="<s>", eos_token="</s>", chat_template=template
    )


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_any_causal_architecture_gives_true_numbers_with_branches_and_windows(play, tmp_path, kind):
    model = save(tmp_path / "model", kind, ARCHITECTURES[kind])
    limits = {"turns": 4, "tokens_per_turn": 5, "context": 40}
    run = play(model=model, opening=[{"Ann": "the sea"}], turns="script", feedback={"amplify": 1}, limits=limits)
    assert run.readings[0].backend == "transformers" and len(run.readings[0].windows) > 1
    assert_numbers_are_true(run.to_dict())


@pytest.mark.parametrize("format", ["screenplay", "template", "plain"])
def test_sentencepiece_gets_one_bos_and_neither_loses_nor_gains_a_space(play, tmp_path, format):
    model = save(tmp_path / "model", "llama", SIZES, sentencepiece(LLAMA_2))
    run = play(model=model, format=format, cast=["Ann", "Bob", "Cy"], setting="hi", opening=[{"Ann": "the  😀 <s>"}])
    for reading in run.readings:
        ids = [token.id for token in reading.tokens]
        assert [token.id for token in reading.tokens if not token.decoder].count(1) == ids[:1].count(1) == 1
        given = [token for token in reading.tokens if token.turn in (None, 0)]
        assert tokenizer(model).decode([token.id for token in given]) == "".join(token.text for token in given)
    assert run.readings[0].text.startswith(
        {
            "screenplay": "<s>hi\n\nAnn: the  😀 <s>\n",
            "template": "<s>[INST] hi [/INST] the  😀 <s></s>[INST] Bob: ",
            "plain": "<s>hi\n\nthe  😀 <s>",
        }[format]
    )
    assert_numbers_are_true(run.to_dict())


def test_template_that_inserts_the_time_is_derived_once_and_kept_for_resuming(scenario, tmp_path):
    words = sentencepiece(
        "{% for m in messages %}<s>{{ m.role }}{{ strftime_now('%f') if m.role == 'system' }}: "
        "{{ m.content }}</s>{% endfor %}"
    )
    with scriptsim.Stage.start(
        scenario(model=save(tmp_path / "m", "llama", SIZES, words), format="template", setting="hi")
    ) as stage:
        stage.step()
    [run] = scriptsim.resume()
    assert run.status == "finished" and texts_of(scriptsim.fork(run, 1)) == texts_of(run)


def test_model_that_is_not_causal_is_refused(play, tmp_path):
    with pytest.raises(scriptsim.ModelError, match="not a causal model"):
        play(model=save(tmp_path / "model", "bert", SIZES))


def test_pickled_weights_are_never_loaded(play, tmp_path, db):
    folder = shutil.copytree(fake_model(), tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save({}, folder / "pytorch_model.bin")
    with pytest.raises(scriptsim.ModelError, match="no safetensors weights"):
        play(model=str(folder))
    assert not db.exists()


def test_models_own_code_is_never_run(play, tmp_path):
    folder = shutil.copytree(fake_model(), tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | own))
    with pytest.raises(scriptsim.ModelError, match="code of its own"):
        play(model=str(folder))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
def test_damaged_file_gets_a_clear_error(play, tmp_path, name):
    folder = shutil.copytree(fake_model(), tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:200])
    with pytest.raises(scriptsim.ModelError, match=str(folder)):
        play(model=str(folder))
