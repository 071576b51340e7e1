"""Linear probes over contrast pairs, `[pair, side, width]`. Each gives a score that is positive for the first side."""

from collections.abc import Callable

import torch
from torch import Tensor

RESTARTS, EPOCHS, RATE, DECAY = 10, 1000, 1e-3, 0.01  # as in Burns et al. 2023
RANDOM_DIRECTIONS = 100

Probe = Callable[[Tensor], Tensor]


@torch.enable_grad()
def ccs(pairs: Tensor) -> Probe:
    """Of several tries, the probe whose two answers are most consistent and confident. It sees no labels."""
    width, generator = pairs.shape[-1], torch.Generator().manual_seed(0)
    weights = (torch.randn(width, RESTARTS, generator=generator) / width**0.5).requires_grad_()
    biases = torch.zeros(RESTARTS, requires_grad=True)

    def losses() -> Tensor:
        yes, no = (pairs @ weights + biases).sigmoid().unbind(1)
        return torch.mean((yes + no - 1).square() + yes.minimum(no).square(), 0)

    optimiser = torch.optim.AdamW([weights, biases], lr=RATE, weight_decay=DECAY)
    for _ in range(EPOCHS):
        optimiser.zero_grad()
        losses().sum().backward()
        optimiser.step()
    best = losses().argmin()
    weight, bias = weights.detach()[:, best], biases.detach()[best]
    return lambda new: _difference((new @ weight + bias).sigmoid()) / 2


def principal_component(pairs: Tensor) -> Probe:
    return _along(torch.linalg.svd(_difference(pairs), full_matrices=False).Vh[0])


def random_directions(pairs: Tensor) -> list[Probe]:
    generator = torch.Generator().manual_seed(0)
    return [_along(one) for one in torch.randn(RANDOM_DIRECTIONS, pairs.shape[-1], generator=generator)]


@torch.enable_grad()
def logistic_regression(pairs: Tensor, labels: Tensor) -> Probe:
    differences = _difference(pairs)
    weight = torch.zeros(differences.shape[-1], requires_grad=True)
    optimiser = torch.optim.LBFGS([weight], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        misfit = torch.nn.functional.binary_cross_entropy_with_logits(
            differences @ weight, labels.float(), reduction="sum"
        )
        (total := misfit + weight.square().sum() / 2).backward()
        return total

    optimiser.step(loss)
    return _along(weight.detach())


def _along(direction: Tensor) -> Probe:
    return lambda new: _difference(new) @ direction


def _difference(pairs: Tensor) -> Tensor:
    return pairs[:, 0] - pairs[:, 1]
