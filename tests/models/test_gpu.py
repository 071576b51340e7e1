"""The GPU back end against plain transformers. Where there is no GPU, the same code runs on the CPU."""

import random
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
import torch
import transformers
from oracle import assert_numbers_are_true, assert_same_run, logprobs, texts_of, tokenizer

import scriptsim
from scriptsim.models import devices, gpu
from scriptsim.models.checkpoints import locate
from scriptsim.models.gpu import cache as pooling
from scriptsim.models.gpu.graphs import Graphs
from scriptsim.models.gpu.model import GpuModel
from scriptsim.models.gpu.narrow import NarrowLinear, split
from scriptsim.testing import fake_model

HAS_CUDA = torch.cuda.is_available()
needs_cuda = pytest.mark.skipif(not HAS_CUDA, reason="no CUDA device")
SIZES = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 4, "num_attention_heads": 4}
GROUPED = SIZES | {"num_key_value_heads": 2, "pad_token_id": 0}
SLIDING = {"sliding_window": 7, "use_sliding_window": True, "max_window_layers": 2}
OPTIONS = {
    "gpt2": {"n_embd": 64, "n_layer": 2, "n_head": 4, "scale_attn_by_inverse_layer_idx": True},
    "gpt_neox": SIZES,
    "llama": GROUPED | {"tie_word_embeddings": True, "attention_bias": True},
    "mistral": GROUPED | {"sliding_window": 7},
    "olmo2": GROUPED,
    "phi3": GROUPED | {"sliding_window": 7},
    "qwen2": GROUPED | SLIDING,
    "qwen3": GROUPED | SLIDING | {"head_dim": 32},
    "smollm3": GROUPED | {"sliding_window": 7, "use_sliding_window": True},
}


def save(folder, kind, dtype=torch.bfloat16, options=None):
    words = tokenizer(fake_model())
    torch.manual_seed(0)
    options = options or OPTIONS[kind]
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(words), initializer_range=0.15, **options)
    network = transformers.AutoModelForCausalLM.from_config(config)
    for name, parameter in network.named_parameters():
        if name.endswith("bias"):
            parameter.data.normal_(0, 0.1)
    network.to(dtype).save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


def batching(checkpoint, precision="exact", dtype=torch.bfloat16):
    placement = devices.place(checkpoint, "auto", narrow=True) or devices.Placement(dtype, {"": "cpu"})
    return GpuModel(checkpoint, precision, placement)


def assert_random_batches_are_true(model, name, rounds=12, tolerance=2e-4):
    """Caches grow, are copied and are cut back, in batches of any shape."""
    chance, texts = random.Random(0), [(model.new_cache(), []) for _ in range(3)]
    for _ in range(rounds):
        cache, ids = chance.choice(texts)
        kept = chance.randint(len(ids) // 2, len(ids))
        texts = [*texts[-4:], (cache.copy(), ids[:kept])]
        texts[-1][0].truncate(kept)
        feeds = []
        for cache, ids in texts:
            new = chance.choices(range(model.vocabulary_size), k=chance.choice([1, 1, 1, 3, 20]))
            feeds.append(scriptsim.Feed(cache, new, chance.randint(0, len(new))))
            ids += new
        for (_, ids), feed, logits in zip(texts, feeds, model.forward(feeds), strict=True):
            expected = logprobs(name, ids)[len(ids) - feed.rows :]
            torch.testing.assert_close(logits.double().log_softmax(-1), expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize("kind", gpu.FAMILIES)
def test_each_family_gives_the_numbers_of_plain_transformers(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(pooling, "FIRST_CAPACITY", 64)
    name = save(tmp_path, kind)
    assert_random_batches_are_true(batching(locate(name)), name)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_other_stored_types_are_exact_too(tmp_path, dtype):
    name = save(tmp_path, "qwen2", dtype)
    model = batching(locate(name), "fast", dtype)
    assert model.precision == "exact"
    assert_random_batches_are_true(model, name, rounds=4)


def test_three_terms_add_up_to_any_float32():
    numbers = torch.randn(1000, generator=torch.Generator().manual_seed(0)) * torch.logspace(-10, 10, 1000)
    assert torch.equal(split(numbers, 3).double().sum(0), numbers.double())
    assert not torch.equal(split(numbers, 2).double().sum(0), numbers.double())


def test_cells_of_dropped_caches_are_used_again():
    model = batching(locate(fake_model()), dtype=torch.float32)
    for _ in range(10):
        model.forward([scriptsim.Feed(model.new_cache(), [5] * 500, 0)])
    assert model.new_cache().pool.capacity == pooling.FIRST_CAPACITY


def test_sweep_gives_the_transcripts_of_the_cpu(scenario, plug):
    class Anywhere(scriptsim.Backend):
        def load(self, checkpoint, precision, device):
            return batching(checkpoint, precision, torch.float32)

    plug("backends", anywhere=Anywhere)
    keys = {"sweep": {"repeats": 3}, "turns": "script", "limits": {"context": 40}, "setting": "the old sea"}
    runs = scriptsim.sweep(scenario(backend="anywhere", **keys))
    assert list(map(texts_of, runs)) == list(map(texts_of, scriptsim.sweep(scenario(device="cpu", **keys))))
    assert_numbers_are_true(runs[-1].to_dict())


def starve(monkeypatch, most_tokens):
    states = GpuModel._states

    def starved(self, width, inputs):
        if len(inputs) * width > most_tokens:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return states(self, width, inputs)

    monkeypatch.setattr(GpuModel, "_states", starved)


def test_passes_shrink_until_they_fit_or_else_end_in_a_clear_error(tmp_path, monkeypatch):
    name = save(tmp_path, "llama")
    model = batching(locate(name))
    starve(monkeypatch, 7)
    assert_random_batches_are_true(model, name, rounds=4)
    starve(monkeypatch, 0)
    cache = model.new_cache()
    with pytest.raises(scriptsim.ModelError, match="the GPU ran out of memory"):
        model.forward([scriptsim.Feed(cache, [1, 2, 3], 1)])
    assert len(cache) == 0


@pytest.mark.parametrize(
    ("device", "memories", "expected"),
    [
        ("auto", [(2, 2), (2, 2)], {"": torch.device("cuda:0")}),
        ("auto", [(0.5, 2), (2, 2)], {"": torch.device("cuda:1")}),
        ("cuda", [(0.7, 1), (0.7, 1)], "balanced"),
        ("auto", [(0.5, 0.5)], None),
        ("cpu", [(2, 2)], None),
        ("cuda", [(0.5, 0.5)], "GB of GPU memory"),
        ("auto", [(0.5, 2)], "GB of GPU memory"),
        ("cuda:0", [(0.7, 1), (2, 2)], "GB of GPU memory"),
        ("cuda:2", [(2, 2)], "no device cuda:2 that torch can use. It has: cpu, cuda:0."),
    ],
)
def test_model_goes_on_one_gpu_if_it_can_and_else_on_all(monkeypatch, device, memories, expected):
    """Free and total memory are in multiples of the model's size."""
    checkpoint = locate(fake_model())
    size = (checkpoint.folder / "model.safetensors").stat().st_size
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(memories))
    monkeypatch.setattr(devices, "memory_of", lambda gpu: [int(size * part) for part in memories[gpu.index]])
    if isinstance(expected, str) and " " in expected:
        with pytest.raises(scriptsim.ModelError, match=expected):
            devices.place(checkpoint, device, narrow=True)
    else:
        placement = devices.place(checkpoint, device, narrow=True)
        assert (placement and placement.device_map) == expected


def test_missing_device_is_an_error_and_a_mistyped_one_has_a_suggestion(play):
    with pytest.raises(scriptsim.ModelError, match="no device cuda:99"):
        play(device="CUDA:99")
    with pytest.raises(scriptsim.ScenarioError, match="Did you mean 'cuda'"):
        play(device="cdua")


@needs_cuda
@pytest.mark.parametrize("kind", ["llama", "gemma2"])
def test_auto_takes_the_gpu_and_stays_exact_though_tf32_is_on(tmp_path, play, kind):
    name = save(tmp_path, kind, torch.float32, GROUPED | {"head_dim": 16})
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        run = play(model=name)
        assert torch.backends.cuda.matmul.allow_tf32
    finally:
        torch.backends.cuda.matmul.allow_tf32 = False
    assert run.readings[0].backend == {"llama": "gpu"}.get(kind, "transformers")
    assert_numbers_are_true(run.to_dict())
    assert_same_run(scriptsim.fork(run, 1, 0).to_dict(), run.to_dict())


@needs_cuda
def test_layers_may_lie_on_devices_of_different_names(tmp_path):
    """With one GPU under two names, accelerate still moves each layer's inputs as it would between two."""
    name, last = save(tmp_path, "qwen2"), f"cuda:{torch.cuda.device_count() - 1}"
    first = dict.fromkeys(["model.embed_tokens", "model.rotary_emb", "model.layers.0", "model.layers.1"], 0)
    places = first | dict.fromkeys(["model.layers.2", "model.layers.3", "model.norm", "lm_head"], last)
    assert_random_batches_are_true(GpuModel(locate(name), "exact", devices.Placement(torch.bfloat16, places)), name)


def test_each_thread_warms_a_shape_up_before_it_is_recorded(monkeypatch):
    monkeypatch.setattr(torch, "cuda", cuda := mock.MagicMock())
    graphs, inputs = Graphs(torch.device("cpu")), torch.zeros(1)
    graphs.run("shape", torch.neg, inputs)
    with ThreadPoolExecutor(1) as engine:
        for recordings in (0, 1, 1):
            engine.submit(graphs.run, "shape", torch.neg, inputs).result()
            assert cuda.graph.call_count == recordings


@pytest.mark.parametrize(("hip", "expected"), [(None, True), ("7.0", False)])
def test_only_nvidia_multiplies_bf16_into_float32(monkeypatch, hip, expected):
    monkeypatch.setattr(torch.version, "hip", hip)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (9, 0))
    layer = mock.Mock(weight=mock.Mock(is_cuda=True, dtype=torch.bfloat16))
    assert NarrowLinear(layer, "exact").has_tensor_cores == expected


def test_reduced_precision_is_off_during_a_pass_on_the_cpu_too(monkeypatch):
    monkeypatch.setattr(switch := torch.backends.mkldnn.matmul, "fp32_precision", "bf16")
    with devices.true_float32():
        assert switch.fp32_precision == "ieee"
    assert switch.fp32_precision == "bf16"
