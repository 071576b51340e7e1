"""The batching back end for GPUs. It runs transformers' own layers, with another attention and cache."""

import json

from scriptsim.models.cpu.architecture import FOREIGN
from scriptsim.models.protocol import Checkpoint, Model, Precision

# In these, only attention joins one token to another, and the logits are the output layer's, unscaled.
FAMILIES = ("gpt2", "gpt_neox", "llama", "mistral", "olmo2", "phi3", "qwen2", "qwen3", "smollm3")


def load(checkpoint: Checkpoint, precision: Precision, device: str) -> Model | None:
    """Give None if there is no GPU for the model, or it is not of those families."""
    from scriptsim.models.devices import place

    if not _is_batchable(checkpoint) or not (placement := place(checkpoint, device, narrow=True)):
        return None
    from scriptsim.models.gpu.model import GpuModel

    return GpuModel(checkpoint, precision, placement)


def _is_batchable(checkpoint: Checkpoint) -> bool:
    try:
        config = json.loads((checkpoint.folder / "config.json").read_bytes())
        return config["model_type"] in FAMILIES and not any(map(config.get, FOREIGN)) and config.get("is_causal", True)
    except (ValueError, KeyError, TypeError):  # transformers is better at saying what is wrong
        return False
