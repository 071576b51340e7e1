"""The one place that asks transformers to load files, and so the one place that forbids remote code and pickles."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from scriptsim.errors import ModelError, NoRoomError
from scriptsim.models.checkpoints import has_vocabulary
from scriptsim.models.protocol import Checkpoint

if TYPE_CHECKING:
    from scriptsim.models.devices import Placement

CONTEXT_WHEN_UNSTATED = 8192


def load_network(checkpoint: Checkpoint, placement: Placement | None = None) -> Any:
    """Load the model as plain transformers runs it. Unless it is placed elsewhere, that is in float32 on the CPU."""
    import torch
    import transformers

    with _loading(checkpoint):
        network, report = transformers.AutoModelForCausalLM.from_pretrained(
            checkpoint.folder,
            **vars(placement) if placement else {"dtype": torch.float32},
            trust_remote_code=False,
            use_safetensors=True,
            attn_implementation=None,  # a config file may otherwise name a kernel to download and run
            experts_implementation=None,
            output_loading_info=True,
        )
    if missing := sorted(report["missing_keys"]):
        raise ModelError(f"{checkpoint.name} is not a whole causal language model: it lacks the weights {missing[0]}.")
    if any(parameter.is_meta for parameter in network.parameters()):  # it would be read from the disk at each pass
        raise NoRoomError(f"the layers of {checkpoint.name} do not fit on the GPUs. Free some, or set `device: cpu`.")
    replace_weights(network, checkpoint.replaced)
    return network.eval()


def replace_weights(network: Any, weights: Mapping[str, Any]) -> None:
    """The old tensors are left as they were, as they may be shared or mapped from a file."""
    import torch

    for name, weight in weights.items():
        module, _, parameter = name.rpartition(".")
        placed = weight.to(network.get_parameter(name).device)
        setattr(network.get_submodule(module), parameter, torch.nn.Parameter(placed, requires_grad=False))


def context_of(config: Any) -> int:
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":  # past this length it rescales every position, the cached ones too
        return int(rope.get("original_max_position_embeddings") or config.original_max_position_embeddings)
    stated = [getattr(config, key, None) for key in ("max_position_embeddings", "max_seq_len", "context_length")]
    return next((length for length in stated if length and length > 0), CONTEXT_WHEN_UNSTATED)


def load_tokenizer(checkpoint: Checkpoint) -> Any:
    if not has_vocabulary(checkpoint.folder):
        raise ModelError(f"{checkpoint.name} has no tokeniser files. Put its tokenizer.json in {checkpoint.folder}.")
    import transformers

    with _loading(checkpoint):
        return transformers.AutoTokenizer.from_pretrained(checkpoint.folder, trust_remote_code=False)


@contextmanager
def _loading(checkpoint: Checkpoint) -> Iterator[None]:
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except Exception as error:  # tokenizers raises bare Exception, and safetensors a direct subclass
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
        if "trust_remote_code" in str(error):
            reason = "it needs code of its own, which scriptsim never runs."
        place = "" if str(checkpoint.folder) == checkpoint.name else f" from {checkpoint.folder}"
        raise ModelError(f"cannot load the model {checkpoint.name}{place}: {reason}") from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
