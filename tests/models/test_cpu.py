"""The tuned CPU back end, against plain transformers in float32."""

import json
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pydoc_data.topics import topics

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

from scriptsim.errors import ModelError
from scriptsim.models import cpu
from scriptsim.models.checkpoints import locate
from scriptsim.models.protocol import Checkpoint, Feed

VOCABULARY, CONTEXT = 131, 4096
LLAMA = {
    "hidden_size": 45,
    "intermediate_size": 77,
    "num_hidden_layers": 3,
    "num_attention_heads": 3,
    "num_key_value_heads": 1,
    "head_dim": 10,
    "max_position_embeddings": CONTEXT,
}
GPT2 = {"n_embd": 39, "n_head": 3, "n_layer": 3, "n_positions": CONTEXT}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
VARIANTS = {
    "llama": ("llama", LLAMA),
    "biased and tied": ("llama", LLAMA | {"attention_bias": True, "mlp_bias": True, "tie_word_embeddings": True}),
    "wide": ("llama", LLAMA | {"head_dim": 80, "num_key_value_heads": 3, "intermediate_size": 401}),
    "many heads": ("llama", LLAMA | {"hidden_size": 50, "num_attention_heads": 50, "head_dim": 2}),
    "llama3 rope": ("llama", LLAMA | {"rope_parameters": LLAMA3_ROPE | {"rope_theta": 500.0}}),
    "linear rope": ("llama", LLAMA | {"rope_parameters": {"rope_type": "linear", "factor": 3.0, "rope_theta": 99.0}}),
    "mistral": ("mistral", LLAMA | {"sliding_window": None}),
    "qwen2": ("qwen2", LLAMA | {"num_attention_heads": 6, "num_key_value_heads": 2}),
    "qwen3": ("qwen3", LLAMA | {"attention_bias": True}),
    "gpt2": ("gpt2", GPT2),
    "gpt2 untied": ("gpt2", GPT2 | {"n_inner": 211, "tie_word_embeddings": False}),
}
DTYPES = [torch.float32, torch.bfloat16, torch.float16]


def save(folder, variant="llama", dtype=torch.bfloat16, **options):
    family, sizes = VARIANTS[variant]
    config = transformers.AutoConfig.for_model(family, vocab_size=VOCABULARY, bos_token_id=0, eos_token_id=0, **sizes)
    torch.manual_seed(0)
    network = transformers.AutoModelForCausalLM.from_config(config)
    for name, parameter in network.named_parameters():  # the usual zero biases and unit norms would hide mistakes
        is_scale = parameter.ndim == 1 and name.endswith("weight")
        torch.nn.init.normal_(parameter, mean=float(is_scale), std=0.15)
    network.to(dtype).save_pretrained(folder, **options)
    return Checkpoint("tiny", folder, "0")


def edit_config(checkpoint, changes, without=()):
    path = checkpoint.folder / "config.json"
    config = json.loads(path.read_text()) | changes
    path.write_text(json.dumps({key: value for key, value in config.items() if key not in without}))


def edit_weights(checkpoint, change):
    path = checkpoint.folder / "model.safetensors"
    weights = {key: value.clone() for key, value in load_file(path).items()}
    save_file(change(weights), path, metadata={"format": "pt"})


def text(length, seed=0):
    return torch.randint(VOCABULARY, (length,), generator=torch.Generator().manual_seed(seed)).tolist()


def read(model, ids):
    return model.forward([Feed(model.new_cache(), ids, len(ids))])[0]


@torch.no_grad()
def reference(checkpoint, ids):
    network = transformers.AutoModelForCausalLM.from_pretrained(checkpoint.folder, dtype=torch.float32)
    return network(torch.tensor([ids])).logits[0].log_softmax(-1)


def errors(checkpoint, ids, precision="exact"):
    return (read(cpu.load(checkpoint, precision), ids).log_softmax(-1) - reference(checkpoint, ids)).abs()


def array_bytes():
    traces = tracemalloc.take_snapshot().traces
    return sum(trace.size for trace in traces if trace.domain == np.lib.tracemalloc_domain)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return cpu.load(save(tmp_path_factory.mktemp("tiny")), "exact")


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("variant", VARIANTS)
def test_exact_matches_transformers(tmp_path, variant, dtype):
    assert errors(save(tmp_path, variant, dtype), text(150)).max() < 1e-4


@pytest.mark.parametrize("variant", ["llama", "llama3 rope", "gpt2"])
def test_exact_holds_thousands_of_tokens_deep(tmp_path, variant):
    assert errors(save(tmp_path, variant), text(CONTEXT)).max() < 1e-4


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("variant", ["biased and tied", "wide", "qwen3", "gpt2"])
def test_fast_is_close(tmp_path, variant, dtype):
    assert errors(save(tmp_path, variant, dtype), text(150), "fast").mean() < 0.01


@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"])
def test_real_models_keep_their_tolerances(name):
    checkpoint = locate(name)
    ids = transformers.AutoTokenizer.from_pretrained(checkpoint.folder)(topics["execmodel"][:2000]).input_ids
    expected = reference(checkpoint, ids)
    exact, fast = ((read(cpu.load(checkpoint, p), ids).log_softmax(-1) - expected).abs() for p in ("exact", "fast"))
    assert exact.max() < 1e-3
    assert fast[range(len(ids) - 1), ids[1:]].mean() < 0.01


def test_shards_are_read(tmp_path):
    checkpoint = save(tmp_path, max_shard_size="20KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    assert errors(checkpoint, text(20)).max() < 1e-4


@pytest.mark.parametrize(
    "old",
    [
        {},
        {"rope_theta": 321, "rope_scaling": None},
        {"rope_theta": 321, "rope_scaling": {"type": "linear", "factor": 2.0}},
        {"rope_theta": 321, "rope_scaling": LLAMA3_ROPE},
    ],
)
def test_old_spellings_and_defaults_mean_what_they_do_to_transformers(tmp_path, old):
    checkpoint = save(tmp_path)
    edit_config(checkpoint, old, without=["rope_parameters", "rms_norm_eps", "tie_word_embeddings", "hidden_act"])
    assert errors(checkpoint, text(100)).max() < 1e-4


def test_a_stored_head_is_used_even_if_the_configuration_ties_it(tmp_path):
    checkpoint = save(tmp_path)
    edit_config(checkpoint, {"tie_word_embeddings": True})
    assert errors(checkpoint, text(20)).max() < 1e-4


@pytest.mark.parametrize("precision", ["exact", "fast"])
def test_mixed_types_are_read(tmp_path, precision):
    checkpoint = save(tmp_path)
    edit_weights(checkpoint, lambda weights: {k: v.to(DTYPES[i % 3]) for i, (k, v) in enumerate(weights.items())})
    assert errors(checkpoint, text(20), precision).mean() < (1e-5 if precision == "exact" else 0.01)


@pytest.mark.parametrize("precision", ["exact", "fast"])
@pytest.mark.parametrize("variant", ["llama", "wide", "gpt2"])
def test_a_batch_equals_its_feeds_alone(tmp_path, variant, precision):
    model = cpu.load(save(tmp_path, variant), precision)
    shapes = [(0, 1, 1), (70, 1, 1), (63, 2, 1), (5, 700, 300), (9, 0, 0), (64, 30, 0), (130, 7, 7)]
    feeds, expected = [], []
    for seed, (depth, length, rows) in enumerate(shapes):
        ids, cache = text(depth + length, seed), model.new_cache()
        model.forward([Feed(cache, ids[:depth], 0)])
        feeds.append(Feed(cache, ids[depth:], rows))
        expected.append(read(model, ids)[len(ids) - rows :])
    for got, alone in zip(model.forward(feeds), expected, strict=True):
        assert torch.equal(got, alone)


MOVES = st.tuples(st.sampled_from(["feed", "copy", "truncate"]), st.integers(0, 9), st.integers(0, 140))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(MOVES, max_size=14))
def test_caches_remember_just_their_own_tokens_however_they_are_copied_and_cut(model, moves):
    branches = [(model.new_cache(), [])]
    moves = [("feed", 0, 70), *moves, *(("feed", which, 1) for which in range(len(moves) + 1))]
    for seed, (move, which, size) in enumerate(moves):
        cache, ids = branches[which % len(branches)]
        if move == "copy":
            branches.append((cache.copy(), list(ids)))
        elif move == "truncate":
            cache.truncate(size)
            del ids[size:]
        else:
            new = text(size, seed)
            ids += new
            assert torch.equal(model.forward([Feed(cache, new, size)])[0], read(model, ids)[len(ids) - size :])
        assert len(cache) == len(ids)


def test_copies_share_memory_and_it_is_used_again_after_the_last_of_them(model, monkeypatch):
    monkeypatch.setattr("scriptsim.models.cpu.model.thread_count", lambda: 1)  # a late helper would hold its scratch
    read(model, [0])
    size = 2048 * model.cache_bytes_per_token
    tracemalloc.start()
    try:
        caches = [model.new_cache()]
        model.forward([Feed(caches[0], text(2048), 0)])
        caches += [caches[0].copy() for _ in range(5)]
        model.forward([Feed(cache, [1], 0) for cache in caches])
        assert (held := array_bytes()) < 1.5 * size
        caches.clear()
        model.forward([Feed(model.new_cache(), text(2048), 0)])
        assert array_bytes() < held + 0.1 * size
    finally:
        tracemalloc.stop()


def test_logits_are_the_callers_to_keep(model):
    first = read(model, text(5))
    kept = first.clone()
    read(model, text(5, seed=1))
    assert torch.equal(first, kept)


@pytest.mark.parametrize("threads", [1, 3, 8])
def test_the_number_of_threads_changes_nothing(model, monkeypatch, threads):
    expected = read(model, text(200))
    monkeypatch.setattr("scriptsim.models.cpu.model.thread_count", lambda: threads)
    assert torch.equal(read(model, text(200)), expected)


def test_calls_from_several_threads_do_not_mix(model, tmp_path):
    other = cpu.load(save(tmp_path, "gpt2"), "exact")
    calls = [((model, other)[seed % 2], text(50, seed)) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda call: read(*call), calls))
    assert all(torch.equal(result, read(*call)) for result, call in zip(results, calls, strict=True))


@pytest.mark.parametrize(
    ("ids", "rows", "error"),
    [([VOCABULARY], 1, ModelError), ([-1], 1, ModelError), ([0] * (CONTEXT + 1), 1, ModelError), ([0], 2, ValueError)],
)
def test_a_bad_feed_is_refused_and_changes_no_cache(model, ids, rows, error):
    good, bad = model.new_cache(), model.new_cache()
    with pytest.raises(error):
        model.forward([Feed(good, [1], 1), Feed(bad, ids, rows)])
    assert len(good) == len(bad) == 0


def test_a_cache_cannot_be_fed_twice_in_a_call(model):
    with pytest.raises(ValueError, match="same cache"):
        model.forward([Feed(model.new_cache(), [1], 1)] * 2)


def test_no_feeds_give_no_logits(model):
    assert model.forward([]) == []


@pytest.mark.parametrize(
    ("variant", "changes"),
    [
        ("llama", {"model_type": "gemma"}),
        ("llama", {"hidden_act": "gelu"}),
        ("llama", {"rope_scaling": {"rope_type": "yarn", "factor": 2.0}}),
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}}),
        ("llama", {"partial_rotary_factor": 0.5}),
        ("llama", {"quantization_config": {"quant_method": "gptq"}}),
        ("llama", {"auto_map": {"AutoModelForCausalLM": "custom.Model"}}),
        ("llama", {"is_causal": False}),
        ("llama", {"num_key_value_heads": 2}),
        ("llama", {"hidden_size": "wide"}),
        ("mistral", {"sliding_window": 16}),
        ("qwen2", {"use_sliding_window": True}),
        ("qwen3", {"layer_types": ["sliding_attention"] * 3}),
        ("gpt2", {"activation_function": "relu"}),
        ("gpt2", {"scale_attn_weights": False}),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}),
        ("gpt2", {"add_cross_attention": True}),
    ],
)
def test_what_is_not_implemented_is_left_to_transformers(tmp_path, variant, changes):
    checkpoint = save(tmp_path, variant)
    edit_config(checkpoint, changes)
    assert cpu.load(checkpoint, "exact") is None


def test_other_types_of_weight_are_left_to_transformers(tmp_path):
    assert cpu.load(save(tmp_path, dtype=torch.float64), "exact") is None


@pytest.mark.parametrize("config", ["", "[]", "{}", '{"model_type": "llama"}', '{"model_type": "mamba"}'])
def test_declining_imports_nothing_heavy(tmp_path, config):
    (tmp_path / "config.json").write_text(config)
    script = (
        "import pathlib, sys; from scriptsim.models import cpu, protocol;"
        "assert cpu.load(protocol.Checkpoint('', pathlib.Path(sys.argv[1]), ''), 'exact') is None;"
        "assert not {'torch', 'numba', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


def test_missing_weights_are_named(tmp_path):
    checkpoint = save(tmp_path)
    edit_weights(checkpoint, lambda weights: {k: v for k, v in weights.items() if "1.mlp.up" not in k})
    with pytest.raises(ModelError, match=r"lacks the weights layers\.1\.mlp\.up_proj"):
        cpu.load(checkpoint, "exact")


def test_weights_of_the_wrong_shape_are_refused(tmp_path):
    checkpoint = save(tmp_path)
    edit_config(checkpoint, {"intermediate_size": 78})
    with pytest.raises(ModelError, match="shape"):
        cpu.load(checkpoint, "exact")


def test_a_truncated_file_is_refused(tmp_path):
    checkpoint, path = save(tmp_path), tmp_path / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ModelError, match="cannot be read"):
        cpu.load(checkpoint, "exact")
