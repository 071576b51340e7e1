"""Spread a sweep over Ray. Each worker plays lots of runs with the ordinary engine, and one driver stores them."""

from dataclasses import dataclass

from scriptsim.errors import ScriptsimError

LEAST_SHARE = 0.0001  # of a GPU, that Ray can count


@dataclass(frozen=True)
class Cluster:
    """With no `address`, a Ray is started on this machine, unless the program has already connected to one.

    `cpus` and `gpus` are for each worker. Default: one GPU if there are any; else as few CPUs as memory allows.
    """

    address: str | None = None
    cpus: int | None = None
    gpus: float | None = None

    def __post_init__(self) -> None:
        if self.gpus and not (self.gpus >= LEAST_SHARE and (self.gpus < 1 or self.gpus % 1 == 0)):
            raise ScriptsimError(f"a Ray worker cannot have {self.gpus:g} GPUs. Give a whole number, or part of one.")
