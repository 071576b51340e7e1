"""Attention over pooled caches, in the form that transformers' AttentionInterface takes."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from scriptsim.models.gpu.cache import Pool


@dataclass
class Past:
    """For each row of a pass: its new tokens' `positions`, the cells `written` with them, and all cells `seen`."""

    pool: Pool
    positions: Tensor
    written: Tensor
    seen: Tensor
    _masks: dict[tuple[torch.device, int | None], Tensor] = field(default_factory=dict)

    def mask(self, device: torch.device, window: int | None, group: int) -> Tensor:
        if (device, window) not in self._masks:
            behind = self.positions.to(device)[:, None, :, None] - torch.arange(self.seen.shape[1], device=device)
            hidden = (behind < 0) | (behind >= (window or self.seen.shape[1]))
            self._masks[device, window] = torch.where(hidden, -torch.inf, 0.0).repeat(1, 1, group, 1)
        return self._masks[device, window]


def attend(
    module: Any,
    query: Tensor,  # [rows, heads, tokens, size]
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    pooled: Past,
    scaling: float,
    sliding_window: int | None = None,
    **_: object,
) -> tuple[Tensor, None]:
    new, device = torch.stack([key.transpose(1, 2), value.transpose(1, 2)], 2), query.device
    cells = pooled.pool.layer(module.layer_idx, new)
    cells[pooled.written.to(device)] = new
    keys, values = cells[pooled.seen.to(device)].permute(2, 0, 3, 1, 4)
    # Heads that share keys go through as more queries of one head, so that no keys are repeated.
    queries = query.reshape(*key.shape[:2], -1, query.shape[-1])
    mask = pooled.mask(device, sliding_window, query.shape[1] // key.shape[1])
    mixed = torch.nn.functional.scaled_dot_product_attention(queries, keys, values, mask, scale=scaling)
    return mixed.reshape(query.shape).transpose(1, 2), None
