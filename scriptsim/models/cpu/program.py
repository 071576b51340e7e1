"""Turn a checkpoint into steps for the interpreter, with their weights and working memory."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from scriptsim.models.cpu import records, tile
from scriptsim.models.cpu.architecture import Architecture
from scriptsim.models.cpu.attention import head_bytes
from scriptsim.models.cpu.memory import Arena, address
from scriptsim.models.cpu.panels import Panels, concatenate, interleave, pack
from scriptsim.models.cpu.target import BLOCK, FLOAT, HAS_BFLOAT16_DOT, HAS_FLOAT16, LANES, PANEL
from scriptsim.models.cpu.vectors import pieces
from scriptsim.models.cpu.weights import Weights
from scriptsim.models.protocol import Precision

MOST_ROWS = 12 * BLOCK  # in one pass: it bounds the working memory
KINDS = {torch.float32: tile.FLOAT32, torch.bfloat16: tile.BFLOAT16, torch.float16: tile.FLOAT16}

Buffer = NDArray[np.float32]


class Program:
    """Put embeddings in `residual` and interpret `steps`. They point into memory that lives as long as this does."""

    def __init__(self, architecture: Architecture, weights: Weights, precision: Precision) -> None:
        a = self._architecture = architecture
        self._weights = weights
        self._arena = Arena()
        self._steps: list[dict[str, float]] = []
        self._uses_dot = precision == "fast" and weights.are_bfloat16 and HAS_BFLOAT16_DOT
        self._uses_float16 = precision == "fast" and HAS_FLOAT16  # for the cache, and for float32 weights
        self._cache_kind = tile.FLOAT16 if self._uses_float16 else tile.FLOAT32
        self.precision: Precision = "fast" if self._uses_dot or self._uses_float16 else "exact"
        self.layer_bytes = a.kv_heads * head_bytes(self._cache_kind, a.head_size)  # in a page of the cache

        self.embedding, head = self._pack_vocabulary()
        self.positions = weights.read("positions", 0, (a.context, a.width)).float().clone() if a.is_gpt2 else None
        self.residual, self._normed = self._buffer(a.width), self._buffer(a.width)
        self._qkv = self._buffer((a.heads + 2 * a.kv_heads) * a.head_size)
        self._mixed, self._inner = self._buffer(a.heads * a.head_size), self._buffer(a.inner)
        for layer in range(a.layers):
            self._rounds_inputs = self._uses_dot and 0 < layer < a.layers - 1  # the outer layers would err the most
            self._add_attention(layer)
            self._add_mlp(layer)
        self._rounds_inputs = self._uses_dot
        self._add_norm("final_norm", 0, final=True)
        logits = {"target_stride": a.vocabulary * FLOAT, "columns": a.vocabulary, "ending": records.LOGITS}
        self._add(records.MULTIPLY, self._normed, None, final=True, **self._describe(head), **logits)
        fields = records.STEP.names or ()
        self.steps = np.array([tuple(step.get(name, 0) for name in fields) for step in self._steps], records.STEP)
        readers = np.flatnonzero(np.isin(self.steps["operation"], (records.MULTIPLY, records.ATTEND)))
        self.steps["next_reader"] = readers[np.searchsorted(readers, range(len(self.steps)), "right") % len(readers)]

    def _add_attention(self, layer: int) -> None:
        a = self._architecture
        queries, keys = a.heads * a.head_size, a.kv_heads * a.head_size
        parts = {"qkv": 3 * queries} if a.is_gpt2 else {"query": queries, "key": keys, "value": keys}
        self._add_norm("attention_norm", layer)
        self._add_linear("qkv", layer, parts, a.width, self._normed, self._qkv, records.STORE)
        for operation, norm in (records.REMEMBER, "key_norm"), (records.ATTEND, "query_norm"):
            scale = self._keep(self._weights.read(norm, layer, (a.head_size,))) if a.family == "qwen3" else 0
            sizes = {"heads": a.heads, "kv_heads": a.kv_heads, "head_size": a.head_size, "kind": self._cache_kind}
            self._add(operation, self._qkv, self._mixed, weights=scale, offset=layer * self.layer_bytes, **sizes)
        self._add_linear("out", layer, {"out": a.width}, queries, self._mixed, self.residual, records.ADD)

    def _add_mlp(self, layer: int) -> None:
        a = self._architecture
        parts, ending = (["up"], records.GELU) if a.is_gpt2 else (["gate", "up"], records.SWIGLU)
        self._add_norm("mlp_norm", layer)
        self._add_linear("up", layer, dict.fromkeys(parts, a.inner), a.width, self._normed, self._inner, ending)
        self._add_linear("down", layer, {"down": a.width}, a.inner, self._inner, self.residual, records.ADD)

    def _add_norm(self, part: str, layer: int, final: bool = False) -> None:
        a = self._architecture
        scale = self._keep(self._weights.read(part, layer, (a.width,)))
        bias = self._keep(self._weights.read(part, layer, (a.width,), "bias")) if a.is_gpt2 else 0
        fields = {"weights": scale, "bias": bias, "columns": a.width, "centred": a.is_gpt2, "final": final}
        self._add(records.NORMALISE, self.residual, self._normed, **fields)

    def _add_linear(
        self, name: str, layer: int, parts: dict[str, int], inputs: int, source: Buffer, target: Buffer, ending: int
    ) -> None:
        """Add one product for all the `parts`, which are given with their numbers of outputs."""

        def join(tensors: list[Tensor]) -> Tensor:
            return interleave(*tensors) if ending == records.SWIGLU else concatenate(tensors)

        read = self._weights.read
        if self._architecture.is_gpt2:  # it stores its matrices transposed
            matrix = join([read(part, layer, (inputs, size)).T for part, size in parts.items()])
        else:
            matrix = join([read(part, layer, (size, inputs)) for part, size in parts.items()])
        fields = self._describe(self._pack(matrix))
        if name in self._architecture.biased:
            fields["bias"] = self._keep(join([read(part, layer, (size,), "bias") for part, size in parts.items()]))
        columns = parts["up"] if ending == records.SWIGLU else len(matrix)
        self._add(records.MULTIPLY, source, target, columns=columns, ending=ending, **fields)

    def _add(self, operation: int, source: Buffer, target: Buffer | None, **fields: float) -> None:
        step = {"operation": operation, "source": address(source), "source_stride": source.strides[0], **fields}
        if target is not None:
            feeds_a_product = target is not self.residual and target is not self._qkv
            step |= {"target": address(target), "target_stride": target.strides[0]}
            step["rounded"] = self._rounds_inputs and feeds_a_product
        self._steps.append(step | {"epsilon": self._architecture.epsilon})

    def _pack_vocabulary(self) -> tuple[Panels, Panels]:
        """Give the embedding and the head. Like transformers, tie them unless the checkpoint has two that differ."""
        a = self._architecture
        parts = ["embedding", "head"]
        if a.tied:
            parts = [part for part in parts if self._weights.has(part)] or parts
        tables = [self._weights.read(part, 0, (a.vocabulary, a.width)) for part in parts]
        if len(tables) == 2 and torch.equal(*tables):
            tables.pop()
        packed = [self._pack(tables.pop(0)) for _ in range(len(tables))]
        return packed[0], packed[-1]

    def _pack(self, matrix: Tensor) -> Panels:
        if matrix.dtype == torch.float16 and not HAS_FLOAT16:
            matrix = matrix.float()
        elif matrix.dtype == torch.float32 and self._uses_float16 and _suits_float16(matrix):
            matrix = matrix.half()
        return pack(matrix, self._arena)

    def _describe(self, panels: Panels) -> dict[str, int]:
        kind = tile.BFLOAT16_DOT if self._rounds_inputs else KINDS[panels.dtype]
        return {"weights": address(panels.words), "depth": panels.words.shape[1], "kind": kind}

    def _keep(self, vector: Tensor) -> int:
        kept = self._arena.take(pieces(len(vector), PANEL) * PANEL * FLOAT).view(np.float32)
        kept[: len(vector)] = vector.float().numpy()
        return address(kept)

    def _buffer(self, columns: int) -> Buffer:
        """Rows of zeros. The extra vector keeps them from all falling in the same sets of the processor's cache."""
        stride = pieces(columns, PANEL) * PANEL + LANES
        return self._arena.take(MOST_ROWS * stride * FLOAT).view(np.float32).reshape(MOST_ROWS, stride)


def _suits_float16(matrix: Tensor) -> bool:
    """Whether its largest weights neither overflow nor come near float16's denormals."""
    return 1e-2 < max(float(matrix.max()), -float(matrix.min())) < 6e4
