"""Start or join a Ray, and keep workers on it busy. This is the only file that calls Ray."""

import heapq
import logging
import math
import os
import socket
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest import mock

from scriptsim.api.cluster import Cluster
from scriptsim.api.cluster.worker import Orders, Played, Worker
from scriptsim.errors import ScriptsimError

SPARE_LOSSES = 3  # beyond one for each worker, with no lot finishing meanwhile
LEAD = 3  # lots for each worker that may be played ahead of the one that is to be stored next
KNOCK_SECONDS = 10
ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    try:
        import ray
    except ImportError:
        raise ScriptsimError("Ray is not installed. In scriptsim's folder: pip install '.[ray]'") from None
    if ray.is_initialized():
        yield
        return
    printer = ray._private.worker.print_to_stdstream

    def to_stderr(data: dict[str, Any], ignore_prefix: bool) -> None:
        """Ray would put its news, such as a worker's death, among our data."""
        printer(data | {"is_err": True}, ignore_prefix)

    with mock.patch("ray._private.worker.print_to_stdstream", to_stderr):
        try:
            if address:
                _join(address)
            else:
                _start()
            yield
        finally:
            ray.shutdown()


def _start() -> None:
    import ray

    with (
        mock.patch.dict(os.environ, ON_LOOPBACK),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Even when they are off, Ray starts the process for dashboard and statistics, which probes cloud addresses.
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init("local", include_dashboard=False, logging_level=logging.ERROR)


def _join(address: str) -> None:
    import ray

    try:
        if address != "auto" and "://" not in address:  # Ray itself would try a wrong one for many minutes
            host, _, port = str(ray._private.services.canonicalize_bootstrap_address(address)).rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), KNOCK_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, ValueError, ImportError, ray.exceptions.RayError) as error:
        raise ScriptsimError(f"cannot join a Ray at {address}: {error}") from error


class Crew:
    """As many workers as the cluster has room for, if each needs this much `memory`."""

    def __init__(self, cluster: Cluster, memory: int, *, wants_gpu: bool) -> None:
        import ray

        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        has_gpu = wants_gpu and any(node.get("GPU") for node in nodes)
        gpus = self.gpus = float(has_gpu) if cluster.gpus is None else cluster.gpus
        nodes = [node for node in nodes if node.get("GPU", 0) >= gpus]
        most = [int(node["GPU"] / gpus if gpus else max(node["memory"] / memory, 1)) for node in nodes]
        share = min((node["CPU"] / count for node, count in zip(nodes, most, strict=True)), default=1)
        cpus = self.cpus = cluster.cpus or max(math.floor(share) if gpus else math.ceil(share), 1)
        self.size = sum(int(min(node["CPU"] / cpus, node["GPU"] / gpus if gpus else math.inf)) for node in nodes)
        if not self.size:
            raise ScriptsimError(f"no machine of this Ray has room for a worker of {cpus} CPUs and {gpus:g} GPUs.")

    def play(self, orders: Orders, lots: Sequence[Sequence[int]]) -> Generator[Played, None, None]:
        """Give each lot's outcome, in order. A lost worker is replaced, and its lot is played again."""
        import ray

        kind: Any = ray.remote(num_cpus=self.cpus, num_gpus=self.gpus)(Worker)
        shared, left, done = ray.put(orders), list(range(len(lots))), dict[int, Played]()
        busy: dict[Any, tuple[Any, int | None]] = {}
        idle: list[Any] = []
        size, losses = min(self.size, len(lots)), 0
        try:
            for wanted in range(len(lots)):
                while True:
                    for worker in [kind.remote() for _ in range(size - len(busy) - len(idle))]:
                        busy[worker.prepare.remote(shared)] = (worker, None)
                    while idle and left and left[0] < wanted + LEAD * size:
                        worker, number = idle.pop(), heapq.heappop(left)
                        busy[worker.play.remote(lots[number])] = (worker, number)
                    ready, _ = ray.wait(list(busy), timeout=0 if wanted in done else None)
                    if not ready:
                        break
                    worker, lot = busy.pop(ready[0])
                    try:
                        played = ray.get(ready[0])
                    except ray.exceptions.RayTaskError as error:
                        raise (error.cause if isinstance(error.cause, ScriptsimError) else error) from None
                    except ray.exceptions.RayError as error:
                        if (losses := losses + 1) > size + SPARE_LOSSES:
                            raise ScriptsimError(f"workers keep being lost. The last: {error}") from None
                        ray.kill(worker)
                        if lot is not None:
                            heapq.heappush(left, lot)
                    else:
                        idle.append(worker)
                        if lot is not None:
                            done[lot], losses = played, 0
                yield done.pop(wanted)
        finally:
            for worker in [*idle, *(worker for worker, _ in busy.values())]:
                ray.kill(worker)
