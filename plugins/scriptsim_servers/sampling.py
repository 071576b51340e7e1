"""A decoder's steps as a server's own settings. Whatever else the server would do by default is switched off."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import scriptsim

STEPS = ("temperature", "top_k", "top_p", "min_p")
COMMUTING = ({"top_k", "temperature"}, {"top_k", "min_p"}, {"min_p", "temperature"})  # the last once p is rescaled


@dataclass(frozen=True)
class Sampler:
    """`neutral` is pure sampling. `order` is that in which it applies its settings, where that is fixed and known."""

    neutral: Mapping[str, float]
    order: tuple[str, ...] = ()
    unordered: tuple[str, ...] = ()  # a pair whose order depends on its kernels

    def settings(self, steps: Sequence[scriptsim.Use[Any]]) -> dict[str, Any]:
        """Raise ValueError if it cannot pick as these steps would."""
        known = ["greedy", *(name for name in STEPS if name in self.neutral)]
        values: dict[str, float] = {}
        for step in steps:
            if step.name not in known:
                raise ValueError(f"{step} cannot be applied by the server, which has only {', '.join(known)}.")
            if step.name in values:
                raise ValueError(f"{step} is used twice, and the server can apply it only once.")
            [values[step.name]] = step.options.values()
        if values.pop("greedy", False) or values.get("temperature") == 0:
            return {**self.neutral, "temperature": 0.0}
        for first, second in combinations(values, 2) if self.order else ():
            if {first, second} == set(self.unordered):
                raise ValueError(f"the server has no fixed order for {first} and {second}, so keep only one.")
            if self.order.index(first) > self.order.index(second) and {first, second} not in COMMUTING:
                raise ValueError(f"the server applies {second} before {first}, so list them in that order.")
            if (first, second) == ("min_p", "temperature"):
                values["min_p"] **= 1 / values["temperature"]  # cuts the same tokens after it as p did before
        return {**self.neutral, **values}


_HOSTED = {"temperature": 1.0, "top_p": 1.0}
_GGML = {**_HOSTED, "top_k": 0, "min_p": 0.0, "repeat_penalty": 1.0, "presence_penalty": 0.0, "frequency_penalty": 0.0}
_TORCH = {**_HOSTED, "top_k": -1, "min_p": 0.0, "repetition_penalty": 1.0}

SAMPLERS = {
    "llama.cpp": Sampler(_GGML),
    "ollama": Sampler(_GGML),
    "vllm": Sampler(_TORCH, ("temperature", "min_p", "top_k", "top_p")),
    "sglang": Sampler(_TORCH, ("temperature", "top_k", "top_p", "min_p"), ("top_k", "top_p")),
    "openai": Sampler(_HOSTED),
    "chat": Sampler(_HOSTED),
}
