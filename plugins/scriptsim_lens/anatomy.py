"""GPT-2 and the Llama family, one sublayer at a time.

Every product is made by the model's own transformers modules. Only the residual stream is ours, so a method can start
at any layer and token, and needs no hooks on a network that other threads share.
"""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
import transformers
from torch import Tensor

import scriptsim
from scriptsim_lens.names import split_head

FAMILIES = ("gpt2", "llama", "mistral", "qwen2", "qwen3")
IMPLEMENTATION = "scriptsim_lens"


class Heads(NamedTuple):
    """What one layer's heads work with, each `[batch, head, token, size]`. The first tokens' queries may be absent."""

    queries: Tensor
    keys: Tensor
    values: Tensor
    scale: float

    def scores(self, rows: Tensor) -> Tensor:
        scores = self.queries[:, :, rows - self.keys.shape[2]] @ self.keys.mT * self.scale
        return scores.masked_fill_(torch.arange(scores.shape[-1]) > rows[:, None], -torch.inf)

    def attention(self, rows: Tensor) -> Tensor:
        """Where these tokens look, `[batch, head, row, token]`. The whole square may not fit in memory."""
        return self.scores(rows).softmax(-1)


Watcher = Callable[[Heads], object]


class Past(NamedTuple):
    """Tokens that were read already: the first `lengths` of each sequence that `heads` has, by layer."""

    heads: Sequence[Heads]
    lengths: Tensor


@dataclass
class Record:
    """A whole pass, by layer. `states` is what each layer was given, and then what the last one gave."""

    states: list[Tensor]
    attended: list[Tensor] = field(default_factory=list)
    recalled: list[Tensor] = field(default_factory=list)
    heads: list[Heads] = field(default_factory=list)


class Anatomy:
    """States are `[batch, token, width]`. Layers and heads count from 0."""

    def __init__(self, model: scriptsim.OpenModel) -> None:
        config = copy.copy(model.network.config)
        if config.model_type not in FAMILIES:
            raise scriptsim.ModelError(
                f"cannot look inside {model.name}: it is a {config.model_type} model, "
                f"and scriptsim_lens knows only {', '.join(FAMILIES)}."
            )
        self.model, self._body, self._is_gpt2 = model, model.network.base_model, config.model_type == "gpt2"
        self._blocks = self._body.h if self._is_gpt2 else self._body.layers
        self.layers, self.heads = len(self._blocks), int(config.num_attention_heads)
        self.context: int = min(config.max_position_embeddings, getattr(config, "sliding_window", None) or 2**62)
        self.norm = self._body.ln_f if self._is_gpt2 else self._body.norm
        self.embeddings: Tensor = model.network.get_input_embeddings().weight
        self.unembeddings: Tensor = model.network.get_output_embeddings().weight
        config._attn_implementation = IMPLEMENTATION
        self._attention = [copy.copy(block.attn if self._is_gpt2 else block.self_attn) for block in self._blocks]
        for module in self._attention:
            module.config = config

    def check_layer(self, layer: int) -> int:
        if not 0 <= layer < self.layers:
            raise scriptsim.ModelError(f"{self.model.name} has no layer {layer}. Choose from 0 to {self.layers - 1}.")
        return layer

    def check_head(self, name: str) -> tuple[int, int]:
        layer, head = split_head(name)
        if layer >= self.layers or head >= self.heads:
            last = f"{self.layers - 1}.{self.heads - 1}"
            raise scriptsim.ModelError(f"{self.model.name} has no head {name}. They run from 0.0 to {last}.")
        return layer, head

    def embed(self, ids: Sequence[Sequence[int]]) -> Tensor:
        """Shorter sequences are padded at the end, where no real token can see it."""
        if (longest := max(map(len, ids))) > self.context:
            raise scriptsim.ModelError(
                f"cannot look at {longest:,} tokens at once in {self.model.name}: the most is {self.context:,}."
            )
        padded = torch.tensor([[*row, *[0] * (longest - len(row))] for row in ids])
        if padded.max() >= len(self.embeddings):
            raise scriptsim.ModelError(f"{self.model.name} has no token {int(padded.max())}.")
        return self.embeddings[padded] + (self._body.wpe.weight[:longest] if self._is_gpt2 else 0)

    def attend(self, layer: int, states: Tensor, past: Sequence[Past] = (), watch: Watcher | None = None) -> Tensor:
        """What a layer's attention adds. A batch may go through the sequences of `past` several times over."""
        earlier = [(heads[layer], lengths.repeat(len(states) // len(lengths))) for heads, lengths in past]
        block, options = self._blocks[layer], dict[str, Any](attention_mask=None, watch=watch, past=earlier)
        if not self._is_gpt2:
            positions = sum((lengths[:, None] for _, lengths in earlier), torch.arange(states.shape[1])[None])
            options["position_embeddings"] = self._body.rotary_emb(states, positions)
        normed = (block.ln_1 if self._is_gpt2 else block.input_layernorm)(states)
        added: Tensor = self._attention[layer](normed, **options)[0]
        return added

    def keys(self, layer: int, states: Tensor) -> Tensor:
        """The activations inside a layer's MLP, given the states after its attention."""
        block = self._blocks[layer]
        mlp, normed = block.mlp, (block.ln_2 if self._is_gpt2 else block.post_attention_layernorm)(states)
        keys: Tensor = (
            mlp.act(mlp.c_fc(normed)) if self._is_gpt2 else mlp.act_fn(mlp.gate_proj(normed)) * mlp.up_proj(normed)
        )
        return keys

    def recall(self, layer: int, states: Tensor) -> Tensor:
        """What a layer's MLP adds."""
        added: Tensor = self._projection("mlp", layer)(self.keys(layer, states))
        return added

    def run(
        self, states: Tensor, layers: Iterable[int], past: Sequence[Past] = (), watch: Watcher | None = None
    ) -> Tensor:
        for layer in layers:
            states = states + self.attend(layer, states, past, watch)
            states = states + self.recall(layer, states)
        return states

    def record(self, states: Tensor, past: Sequence[Past] = ()) -> Record:
        """Keep everything. This is for short texts."""
        record = Record([states])
        for layer in range(self.layers):
            record.attended.append(self.attend(layer, states, past, record.heads.append))
            record.recalled.append(self.recall(layer, states := states + record.attended[-1]))
            record.states.append(states := states + record.recalled[-1])
        return record

    def logprobs(self, states: Tensor) -> Tensor:
        logits: Tensor = self.model.network.get_output_embeddings()(self.norm(states))
        return logits.log_softmax(-1)

    def logit_direction(self, id: int) -> Tensor:
        """A last state's product with this, over its `norm_scale`, is its part in a token's logit less the mean one."""
        direction: Tensor = (self.unembeddings[id] - self.unembeddings.mean(0)) * self.norm.weight
        return direction - direction.mean() if self._is_gpt2 else direction

    def norm_scale(self, state: Tensor) -> Tensor:
        """What the last norm divides this state by."""
        if self._is_gpt2:
            return (state.var(correction=0) + float(self.norm.eps)).sqrt()
        return (state.square().mean() + float(self.norm.variance_epsilon)).sqrt()

    def output_matrix(self, part: str, layer: int) -> Tensor:
        """The last matrix of a layer's `attention` or `mlp`, as `[inner, width]`."""
        weight: Tensor = self._projection(part, layer).weight
        return weight if self._is_gpt2 else weight.T

    def with_output_matrix(self, part: str, layer: int, matrix: Tensor) -> dict[str, Tensor]:
        """The weights, by name, that put this in that matrix's place."""
        wanted = self._projection(part, layer)
        name = next(name for name, module in self.model.network.named_modules() if module is wanted)
        return {f"{name}.weight": (matrix if self._is_gpt2 else matrix.T).contiguous()}

    def _projection(self, part: str, layer: int) -> Any:
        owner = self._blocks[layer].mlp if part == "mlp" else self._attention[layer]
        return owner.c_proj if self._is_gpt2 else owner.down_proj if part == "mlp" else owner.o_proj


def _attention(
    module: object,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: None,
    *,
    scaling: float,
    watch: Watcher | None,
    past: Sequence[tuple[Heads, Tensor]],
    **_: object,
) -> tuple[Tensor, None]:
    keys, values = (part.repeat_interleave(queries.shape[1] // part.shape[1], 1) for part in (keys, values))
    own = Heads(queries, keys, values, scaling)
    if watch:
        watch(own)
    if not past:
        mixed = torch.nn.functional.scaled_dot_product_attention(queries, keys, values, is_causal=True, scale=scaling)
        return mixed.transpose(1, 2), None
    scores = [
        (_shared(queries, heads.keys.mT) * scaling).masked_fill(
            torch.arange(heads.keys.shape[2]) >= lengths[:, None, None, None], -torch.inf
        )
        for heads, lengths in past
    ]
    scores.append(own.scores(torch.arange(queries.shape[2])))
    *earlier, latest = torch.cat(scores, -1).softmax(-1).split([part.shape[-1] for part in scores], -1)
    mixed = sum((_shared(part, heads.values) for part, (heads, _) in zip(earlier, past, strict=True)), latest @ values)
    return mixed.transpose(1, 2), None


def _shared(many: Tensor, few: Tensor) -> Tensor:
    """A batched product in which `few` serves over and over, without being copied."""
    return torch.einsum("tbhij,bhjk->tbhik", many.unflatten(0, (-1, len(few))), few).flatten(0, 1)


transformers.AttentionInterface.register(IMPLEMENTATION, _attention)
