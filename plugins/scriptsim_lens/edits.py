"""The edits that an author's model can have. Each imports torch only when it is used."""

from __future__ import annotations

import base64
import random
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, StringConstraints, model_validator

import scriptsim
from scriptsim_lens.names import HeadName, split_head

if TYPE_CHECKING:
    from torch import Tensor

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


class Ablate(scriptsim.Edit):
    """Silences attention heads: what each would add to the residual stream becomes zero."""

    heads: Annotated[list[HeadName], BeforeValidator(lambda one: one if isinstance(one, list | tuple) else [one])] = []
    """Each as `layer.head`, counted from 0."""
    induction: NonNegativeInt = 0
    """Also this many heads with the highest induction scores."""
    random: NonNegativeInt = 0
    """Also this many at random, but none of as many top induction heads."""
    draw: str = "1"
    """Any text. Another gives other random heads."""

    @model_validator(mode="after")
    def _names_some(self) -> Self:
        if not (self.heads or self.induction or self.random):
            raise ValueError("say which heads, as in `heads: [5.5, 6.9]`, `induction: 5` or `random: 5`.")
        return self

    def plan(self, model: scriptsim.OpenModel) -> list[str]:
        from scriptsim_lens.head_scores import heads

        chosen = list(self.heads)
        if self.induction or self.random:
            ranked = heads(model).ranked()
            spared = max(self.induction, self.random)
            others = sorted(set(ranked[spared:]) - set(chosen), key=split_head)
            if self.induction > len(ranked) or self.random > len(others):
                raise scriptsim.ModelError(f"{model.name} has only {len(ranked)} heads. Ablate fewer.")
            chosen += [*ranked[: self.induction], *random.Random(self.draw).sample(others, self.random)]
        return sorted(set(chosen), key=split_head)

    def weights(self, model: scriptsim.OpenModel, plan: list[str]) -> dict[str, Tensor]:
        from scriptsim_lens.anatomy import Anatomy

        anatomy, matrices, weights = Anatomy(model), {}, dict[str, Any]()
        for layer, head in map(anatomy.check_head, plan):
            if layer not in matrices:
                matrices[layer] = anatomy.output_matrix("attention", layer).clone()
            matrices[layer].unflatten(0, (anatomy.heads, -1))[head] = 0
        for layer, matrix in matrices.items():
            weights |= anatomy.with_output_matrix("attention", layer, matrix)
        return weights


class Rome(scriptsim.Edit):
    """Rewrites one fact, by a rank-one change to one MLP (Meng et al. 2022)."""

    prompt: Words
    """The fact up to its object, as in `The Space Needle is in the city of`."""
    subject: Words
    """The part of the prompt that the fact is about."""
    target: Words
    """What should now follow."""
    layer: NonNegativeInt | None = None
    """Default: a third of the way up."""
    steps: Annotated[int, Field(ge=1, le=1000)] = 20
    """The most steps of the search for the new value."""
    corpus: scriptsim.TextFile | None = None
    """A text file beside the scenario, for the keys' covariance. Default: text that the model writes."""
    tokens: Annotated[int, Field(ge=64, le=10**7)] = 16384
    """How much of that text is used."""

    @model_validator(mode="after")
    def _subject_is_in_prompt(self) -> Self:
        if self.subject not in self.prompt and "{item" not in self.subject + self.prompt:
            raise ValueError(f"the subject {self.subject!r} is not in the prompt. Copy it exactly.")
        return self

    def plan(self, model: scriptsim.OpenModel) -> dict[str, Any]:
        from scriptsim_lens.anatomy import Anatomy
        from scriptsim_lens.covariance import covariance
        from scriptsim_lens.rome import rank_one

        anatomy = Anatomy(model)
        layer = anatomy.layers // 3 if self.layer is None else anatomy.check_layer(self.layer)
        moment = covariance(model, layer, self.corpus, self.tokens)
        vectors = rank_one(anatomy, layer, moment, (self.prompt, self.subject, self.target), self.steps)
        left, right = (base64.b64encode(vector.numpy().astype("<f4").tobytes()).decode() for vector in vectors)
        return {"layer": layer, "left": left, "right": right}

    def weights(self, model: scriptsim.OpenModel, plan: dict[str, Any]) -> dict[str, Tensor]:
        import numpy as np
        import torch

        from scriptsim_lens.anatomy import Anatomy

        anatomy = Anatomy(model)
        left, right = (torch.tensor(np.frombuffer(base64.b64decode(plan[side]), "<f4")) for side in ("left", "right"))
        matrix = anatomy.output_matrix("mlp", anatomy.check_layer(plan["layer"]))
        return anatomy.with_output_matrix("mlp", plan["layer"], matrix + left.outer(right))
