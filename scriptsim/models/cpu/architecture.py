"""Read config.json as transformers would, and refuse whatever is not implemented exactly."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Config = dict[str, Any]

# Keys that change the computation, or where its weights come from, in any family.
FOREIGN = ("auto_map", "quantization_config", "per_layer_config", "transformers_weights", "add_cross_attention")
GPT2_ALIASES = ("hidden_size", "max_position_embeddings", "num_attention_heads", "num_hidden_layers")
GPT2_DEFAULTS: Config = {
    "vocab_size": 50257,
    "n_positions": 1024,
    "n_embd": 768,
    "n_layer": 12,
    "n_head": 12,
    "activation_function": "gelu_new",
    "layer_norm_epsilon": 1e-5,
    "scale_attn_weights": True,
    "tie_word_embeddings": True,
}
# Sizes have defaults too, but a checkpoint that leans on them is rare enough to leave to transformers.
LLAMA_DEFAULTS: Config = {"hidden_act": "silu", "rms_norm_eps": 1e-6, "tie_word_embeddings": False}
QWEN_DEFAULTS: Config = {"max_position_embeddings": 32768, "num_key_value_heads": 32}
FAMILY_DEFAULTS: dict[str, Config] = {
    "llama": {"max_position_embeddings": 2048},
    "mistral": {"max_position_embeddings": 131072, "num_key_value_heads": 8, "sliding_window": 4096},
    "qwen2": QWEN_DEFAULTS,
    "qwen3": QWEN_DEFAULTS | {"head_dim": 128},
}


@dataclass(frozen=True)
class Rope:
    """Rotary positions. `factor` slows them all or, given a `band`, only the long waves, as in Llama 3."""

    theta: float
    factor: float = 1.0
    band: tuple[float, float, float] | None = None  # low and high frequency factors, original context


@dataclass(frozen=True)
class Architecture:
    family: str
    vocabulary: int
    context: int
    layers: int
    width: int
    inner: int
    heads: int
    kv_heads: int
    head_size: int
    epsilon: float
    tied: bool
    biased: frozenset[str]  # which of "qkv", "out", "up" and "down" have a bias
    rope: Rope | None

    @property
    def is_gpt2(self) -> bool:
        return self.family == "gpt2"


def read_architecture(folder: Path) -> Architecture | None:
    """A faulty configuration gives None too: transformers is better at saying what is wrong with it."""
    try:
        config = json.loads((folder / "config.json").read_bytes())
        found = _gpt2(GPT2_DEFAULTS | config) if config["model_type"] == "gpt2" else _llama(config)
    except (OSError, ValueError, KeyError, TypeError, ZeroDivisionError):
        return None
    foreign = any(config.get(key) not in (None, False) for key in FOREIGN) or not config.get("is_causal", True)
    if found is None or foreign or (folder / "adapter_config.json").exists():
        return None
    return found if _is_sound(found) else None


def _gpt2(config: Config) -> Architecture | None:
    if (
        config["activation_function"] not in ("gelu_new", "gelu_pytorch_tanh")
        or not config["scale_attn_weights"]
        or config.get("scale_attn_by_inverse_layer_idx")
        or config["n_embd"] % config["n_head"]
        or any(alias in config for alias in GPT2_ALIASES)
    ):
        return None
    return Architecture(
        family="gpt2",
        vocabulary=config["vocab_size"],
        context=config["n_positions"],
        layers=config["n_layer"],
        width=config["n_embd"],
        inner=config.get("n_inner") or 4 * config["n_embd"],
        heads=config["n_head"],
        kv_heads=config["n_head"],
        head_size=config["n_embd"] // config["n_head"],
        epsilon=float(config["layer_norm_epsilon"]),
        tied=bool(config["tie_word_embeddings"]),
        biased=frozenset({"qkv", "out", "up", "down"}),
        rope=None,
    )


def _llama(stated: Config) -> Architecture | None:
    family = stated["model_type"]
    config = LLAMA_DEFAULTS | FAMILY_DEFAULTS[family] | stated
    rope = _rope(config)
    if rope is None or config["hidden_act"] not in ("silu", "swish") or _slides(config):
        return None
    biased = {"qkv"} if family == "qwen2" else set()
    if family in ("llama", "qwen3") and config.get("attention_bias"):
        biased |= {"qkv", "out"}
    if family == "llama" and config.get("mlp_bias"):
        biased |= {"up", "down"}
    heads = config["num_attention_heads"]
    return Architecture(
        family=family,
        vocabulary=config["vocab_size"],
        context=config["max_position_embeddings"],
        layers=config["num_hidden_layers"],
        width=config["hidden_size"],
        inner=config["intermediate_size"],
        heads=heads,
        kv_heads=config.get("num_key_value_heads") or heads,
        head_size=config.get("head_dim") or config["hidden_size"] // heads,
        epsilon=float(config["rms_norm_eps"]),
        tied=bool(config["tie_word_embeddings"]),
        biased=frozenset(biased),
        rope=rope,
    )


def _slides(config: Config) -> bool:
    if config.get("attention_chunk_size") or set(config.get("layer_types") or ()) - {"full_attention"}:
        return True
    if config["model_type"] in ("qwen2", "qwen3"):
        return bool(config.get("use_sliding_window"))
    window = config.get("sliding_window")
    return window is not None and window < config["max_position_embeddings"]


def _rope(config: Config) -> Rope | None:
    outer = {key: config[key] for key in ("rope_theta", "partial_rotary_factor") if key in config}
    stated = config.get("rope_scaling") or config.get("rope_parameters") or {}
    rope: Config = {"rope_theta": 10000.0} | outer | stated
    if rope.get("partial_rotary_factor") not in (None, 1) or any(isinstance(value, dict) for value in rope.values()):
        return None
    theta = float(rope["rope_theta"])
    match rope.get("rope_type", rope.get("type", "default")):
        case "default":
            return Rope(theta)
        case "linear":
            return Rope(theta, float(rope["factor"]))
        case "llama3":
            key = "original_max_position_embeddings"
            original = ({key: config["max_position_embeddings"]} | rope | config)[key]
            band = float(rope["low_freq_factor"]), float(rope["high_freq_factor"]), float(original)
            return Rope(theta, float(rope["factor"]), band) if min(band) > 0 else None
    return None


def _is_sound(a: Architecture) -> bool:
    sizes = a.vocabulary, a.context, a.layers, a.width, a.inner, a.heads, a.kv_heads, a.head_size
    if not all(type(size) is int and size > 0 for size in sizes):
        return False
    return a.heads % a.kv_heads == 0 and (a.rope is None or a.head_size % 2 == 0)
