"""Help for testing plugins, with no download."""

from __future__ import annotations

import atexit
import shutil
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scriptsim.store.run import Run

__all__ = ["fake_model", "play"]

WORDS = (
    "the a I you we it is are was not no yes and but or to of in on at my your this that what who why where ship sea "
    "map gold night storm rope crew know see want have go come say take find never always now here there good old"
)
CONTROLS = ("<|endoftext|>", "<|im_start|>", "<|im_end|>")
CHAT_TEMPLATE = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"


@cache
def fake_model(seed: int = 0, *, gibberish: bool = False) -> str:
    """Give the folder of a tiny Llama with random weights, for use wherever a scenario names a model.

    It has every format, and babbles short lines of English words. With `gibberish` it writes any bytes at all.
    """
    import torch
    import transformers

    folder = _scratch() / f"fake-{seed}{'-gibberish' * gibberish}"
    tokenizer = _tokenizer()
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), max_position_embeddings=2048, initializer_range=0.25, **sizes
    )
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(seed)
        model = transformers.LlamaForCausalLM(config)
        # One dimension of the residual stream is held constant, to serve the output layer as a bias.
        model.model.embed_tokens.weight[:, 0] = 4
        for layer in model.model.layers:
            layer.self_attn.o_proj.weight[0] = layer.mlp.down_proj.weight[0] = 0
        texts = tokenizer.batch_decode([[id] for id in range(len(tokenizer))])
        model.lm_head.weight[:, 0] = torch.tensor([_bias(text, gibberish=gibberish) for text in texts])
    bars = transformers.utils.logging.is_progress_bar_enabled()
    transformers.utils.logging.disable_progress_bar()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    if bars:
        transformers.utils.logging.enable_progress_bar()
    return str(folder)


def play(scenario: Mapping[str, Any] | None = None, /, **keys: Any) -> Run:
    """Play a short scene on the fake model, into a scratch database. Give any of a scenario's keys."""
    from scriptsim.api.playing import run

    defaults = {"model": fake_model(), "seed": 1, "cast": ["Ann", "Bob"], "limits": {"turns": 4, "tokens_per_turn": 12}}
    return run({**defaults, **(scenario or {}), **keys}, db=_scratch() / "runs.db")


@cache
def _scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="scriptsim-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _bias(text: str, *, gibberish: bool) -> float:
    if "\n" in text or text in CONTROLS:
        return 1.5 if gibberish else 1.0 if text in ("\n", "<|im_end|>") else -8.0
    return 0.0 if gibberish or text in (".", ",", "?") or (text[0] == " " and text[1:] in WORDS.split()) else -8.0


def _tokenizer() -> Any:
    import tokenizers
    import transformers

    level = tokenizers.pre_tokenizers.ByteLevel
    vocabulary = dict.fromkeys([*CONTROLS, *sorted(level.alphabet())])
    merges: dict[tuple[str, str], None] = {}
    for word in [*(f"Ġ{word}" for word in WORDS.split()), "ĊĊ", ".Ċ", "ĠðŁ"]:  # bytes, as ByteLevel spells them
        for cut in range(1, len(word)):
            merges[word[:cut], word[cut]] = vocabulary[word[: cut + 1]] = None
    pieces = tokenizers.Tokenizer(tokenizers.models.BPE({text: id for id, text in enumerate(vocabulary)}, list(merges)))
    pieces.pre_tokenizer, pieces.decoder = level(add_prefix_space=False), tokenizers.decoders.ByteLevel()
    pieces.add_special_tokens(list(CONTROLS))
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces, eos_token=CONTROLS[0], chat_template=CHAT_TEMPLATE
    )
