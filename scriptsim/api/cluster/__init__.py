"""Spread a sweep over Ray. Each worker plays lots of runs with the ordinary engine, and one driver stores them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cluster:
    """With no `address`, a Ray is started on this machine, unless the program has already connected to one.

    `cpus` and `gpus` are for each worker. Default: one GPU if there are any; else as few CPUs as memory allows.
    """

    address: str | None = None
    cpus: int | None = None
    gpus: float | None = None
