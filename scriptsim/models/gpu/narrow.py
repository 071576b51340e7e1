"""Compute in float32 with weights that stay in their stored 16 bits, and so take half the memory."""

from typing import Any

import torch
from torch import Tensor, nn

from scriptsim.models.protocol import Precision

TERMS = {"exact": 3, "fast": 1}  # three BF16 numbers add up to any float32


class NarrowLinear(nn.Module):
    def __init__(self, layer: nn.Linear, precision: Precision) -> None:
        super().__init__()
        self.weight, self.bias, self._terms = layer.weight, layer.bias, TERMS[precision]
        is_recent = self.weight.is_cuda and torch.cuda.get_device_capability(self.weight.device)[0] >= 8
        # ROCm passes for CUDA, but some of its builds refuse `out_dtype`.
        self.has_tensor_cores = is_recent and not torch.version.hip and self.weight.dtype == torch.bfloat16

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs.to(self.weight.device)
        if not self.has_tensor_cores:
            return nn.functional.linear(inputs, self.weight.float(), self.bias)
        terms = split(inputs, self._terms)
        products = torch.mm(terms.flatten(0, -2), self.weight.T, out_dtype=torch.float32).view(*terms.shape[:-1], -1)
        outputs = products.sum(0) if self._terms > 1 else products[0]
        return outputs if self.bias is None else outputs + self.bias


def split(numbers: Tensor, count: int) -> Tensor:
    """BF16 terms along a new first axis, each of which is what the ones before it left over."""
    terms = numbers.new_empty(count, *numbers.shape, dtype=torch.bfloat16)
    for index in range(count):
        numbers = numbers - terms[index - 1] if index else numbers
        terms[index] = numbers
    return terms


def widen(network: Any, precision: Precision) -> Precision:
    """Make all of the network compute in float32, and say how precise it then is."""
    for module in network.modules():
        for name, parameter in module.named_parameters(recurse=False):
            if not (isinstance(module, nn.Linear) and name == "weight"):
                parameter.data = parameter.data.float()
    rounds = False
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.Linear) and module.weight.dtype != torch.float32:
            network.set_submodule(name, layer := NarrowLinear(module, precision))
            rounds |= layer.has_tensor_cores
    return precision if rounds else "exact"
