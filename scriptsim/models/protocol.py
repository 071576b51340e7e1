"""What a back end gives the engine: logits for token ids, with caches that it can keep and share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, runtime_checkable

if TYPE_CHECKING:
    from torch import Tensor

Precision = Literal["exact", "fast"]


@dataclass(frozen=True)
class Checkpoint:
    """A model's files on this machine. An edited one has its `edits` as JSON, and the weights that they `replaced`."""

    name: str
    folder: Path
    revision: str
    edits: str = field(default="", repr=False)
    replaced: Mapping[str, Tensor] = field(default_factory=dict, compare=False, repr=False)


class Cache(Protocol):
    """What a model remembers of the tokens it was fed."""

    def __len__(self) -> int: ...

    def truncate(self, length: int) -> None:
        """Forget all tokens after the first `length`. A cache that cannot do that may forget more."""

    def copy(self) -> Cache:
        """Make a cache of the same tokens that grows apart from this one. It should share what it can."""


@dataclass(frozen=True)
class Feed:
    """New tokens for one cache, and for how many of the last ones the logits are wanted (perhaps none)."""

    cache: Cache
    ids: Sequence[int]
    rows: int


class Model(Protocol):
    """A causal language model. It predicts; it never picks."""

    @property
    def precision(self) -> Precision:
        """How it really computes. A back end with no faster way is `exact` whatever was asked."""

    @property
    def context(self) -> int:
        """The most tokens that a cache may hold."""

    @property
    def vocabulary_size(self) -> int:
        """The length of a row of logits."""

    @property
    def rewinds(self) -> bool:
        """Whether its caches can be truncated to any length. Drafts need that."""

    @property
    def cache_bytes_per_token(self) -> int: ...

    def new_cache(self) -> Cache: ...

    def forward(self, feeds: Sequence[Feed]) -> list[Tensor]:
        """Append each feed to its own cache. Give raw float32 logits on the CPU, `[rows, vocabulary]` for each."""


@runtime_checkable
class Overlapping(Protocol):
    """A model that rewinds, and can work while its caller does something else."""

    def begin(self, feeds: Sequence[Feed]) -> Callable[[], list[Tensor]]:
        """Start `forward`, and give a function that finishes it. Meanwhile the caches may be copied."""
