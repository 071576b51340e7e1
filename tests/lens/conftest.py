import json
import sys
from functools import cache

import pytest
import torch
import transformers

from scriptsim import cli as command_line
from scriptsim.testing import fake_model

SMALL = {"num_hidden_layers": 3, "hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4}
GROUPED = SMALL | {"num_key_value_heads": 2, "max_position_embeddings": 512}
CONFIGS = {
    "gpt2": {"n_layer": 3, "n_embd": 32, "n_head": 4, "n_positions": 512},
    "llama": GROUPED,
    "mistral": GROUPED,
    "qwen2": GROUPED,
    "qwen3": GROUPED | {"head_dim": 16},
    "gpt_neox": SMALL,
}


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Give the folder of a random model of some family, with the fake model's tokeniser."""

    @cache
    def make(family, dtype=torch.float32):
        folder, tokenizer = tmp_path_factory.mktemp(family), transformers.AutoTokenizer.from_pretrained(fake_model())
        ends = {"bos_token_id": 0, "eos_token_id": 0, "initializer_range": 0.2}
        config = transformers.AutoConfig.for_model(family, vocab_size=len(tokenizer), **ends, **CONFIGS[family])
        with torch.random.fork_rng(), torch.no_grad():
            torch.manual_seed(0)
            network = transformers.AutoModelForCausalLM.from_config(config)
            for vector in (one for one in network.parameters() if one.ndim == 1):  # norms and biases start too plain
                vector += 0.2 * torch.randn_like(vector)
        network.to(dtype).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(params=["gpt2", "llama"])
def model(request, tiny):
    return tiny(request.param)


@pytest.fixture
def plain():
    """Load a folder afresh, as transformers runs it with whole attention matrices."""
    options = {"dtype": torch.float32, "attn_implementation": "eager"}
    return lambda name: transformers.AutoModelForCausalLM.from_pretrained(name, **options).requires_grad_(False)


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", str(tmp_path / "cache"), raising=False)
    return tmp_path / "cache"


@pytest.fixture
def command(capfd, monkeypatch):
    """Give the command line's output, parsed if it is JSON, and its errors."""

    def call(*arguments, status=0):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["scriptsim", *map(str, arguments)])
        monkeypatch.setattr("signal.signal", lambda *_: None)
        monkeypatch.setattr("scriptsim.plugin.progress._displays", [])
        with pytest.raises(SystemExit) as ended:
            command_line.main()
        out, err = capfd.readouterr()
        assert (ended.value.code or 0) == status, err
        return err if status else json.loads(out) if "--json" in arguments else out

    return call
