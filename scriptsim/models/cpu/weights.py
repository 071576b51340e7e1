"""Read a checkpoint's tensors, under names that are the same for every family."""

import json
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from scriptsim.errors import ModelError
from scriptsim.models.cpu.architecture import Architecture
from scriptsim.models.protocol import Checkpoint

GPT2_NAMES = {
    "embedding": "wte",
    "positions": "wpe",
    "attention_norm": "h.{}.ln_1",
    "qkv": "h.{}.attn.c_attn",
    "out": "h.{}.attn.c_proj",
    "mlp_norm": "h.{}.ln_2",
    "up": "h.{}.mlp.c_fc",
    "down": "h.{}.mlp.c_proj",
    "final_norm": "ln_f",
    "head": "lm_head",
}
LLAMA_NAMES = {
    "embedding": "embed_tokens",
    "attention_norm": "layers.{}.input_layernorm",
    "query": "layers.{}.self_attn.q_proj",
    "key": "layers.{}.self_attn.k_proj",
    "value": "layers.{}.self_attn.v_proj",
    "query_norm": "layers.{}.self_attn.q_norm",
    "key_norm": "layers.{}.self_attn.k_norm",
    "out": "layers.{}.self_attn.o_proj",
    "mlp_norm": "layers.{}.post_attention_layernorm",
    "gate": "layers.{}.mlp.gate_proj",
    "up": "layers.{}.mlp.up_proj",
    "down": "layers.{}.mlp.down_proj",
    "final_norm": "norm",
    "head": "lm_head",
}
UNREADABLE = (OSError, SafetensorError, ValueError, KeyError, TypeError, AttributeError)


class Weights:
    def __init__(self, checkpoint: Checkpoint, architecture: Architecture) -> None:
        self._checkpoint = checkpoint
        self._names = GPT2_NAMES if architecture.is_gpt2 else LLAMA_NAMES
        self._places: dict[str, tuple[Path, str]] = {}
        types, matrix_types = set(), set()
        try:
            for path in _files(checkpoint.folder):
                with safe_open(path, "pt") as file:
                    for key in file.keys():  # noqa: SIM118 (it is no dict)
                        self._places[_bare(key)] = path, key
                        if key.endswith(".weight"):
                            header = file.get_slice(key)
                            types.add(header.get_dtype())
                            if len(header.get_shape()) == 2:
                                matrix_types.add(header.get_dtype())
        except UNREADABLE as error:
            raise self._fault(f"its weights cannot be read ({error})") from error
        self.are_supported = types <= {"F32", "F16", "BF16"}
        self._replaced = {_bare(key): tensor for key, tensor in checkpoint.replaced.items()}
        self.are_supported &= self._replaced.keys() <= self._places.keys()
        self.are_bfloat16 = matrix_types == {"BF16"} and not self._replaced

    def has(self, part: str) -> bool:
        return f"{self._names[part]}.weight" in self._places

    def read(self, part: str, layer: int, shape: tuple[int, ...], field: str = "weight") -> Tensor:
        """Map one tensor. Opening its file anew lets the mapping go with it, so the checkpoint is never held twice."""
        name = f"{self._names[part].format(layer)}.{field}"
        if name in self._replaced:
            return self._replaced[name]
        if name not in self._places:
            raise self._fault(f"it lacks the weights {name}")
        path, key = self._places[name]
        try:
            with safe_open(path, "pt") as file:
                tensor: torch.Tensor = file.get_tensor(key)
        except UNREADABLE as error:
            raise self._fault(f"{key} cannot be read ({error})") from error
        if tensor.shape != shape:
            raise self._fault(f"{key} has the shape {list(tensor.shape)}, but config.json implies {list(shape)}")
        return tensor

    def _fault(self, reason: str) -> ModelError:
        return ModelError(f"cannot load the model {self._checkpoint.name}: {reason}. Download or save it again.")


def _bare(key: str) -> str:
    return key.removeprefix("model.").removeprefix("transformer.")


def _files(folder: Path) -> list[Path]:
    if (folder / "model.safetensors").exists():
        return [folder / "model.safetensors"]
    shards = set(json.loads((folder / "model.safetensors.index.json").read_bytes())["weight_map"].values())
    if any(Path(shard).name != shard for shard in shards):
        raise ValueError("the index names a file in another folder")
    return [folder / shard for shard in sorted(shards)]
