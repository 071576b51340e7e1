"""The options that put `run` and `resume` on Ray."""

import re
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from scriptsim.errors import ScriptsimError

if TYPE_CHECKING:
    from scriptsim.api.cluster import Cluster

LOCAL = "local"
ADDRESS = re.compile(rf"{LOCAL}|auto|ray://.*|.*:\d+")

Ray = Annotated[
    str | None,
    typer.Option("--ray", metavar="[ADDRESS]", help="Play on the Ray at HOST:PORT, or `auto`. Alone, start one here."),
]
RayCpus = Annotated[int | None, typer.Option("--ray-cpus", metavar="N", min=1, help="CPUs for each Ray worker.")]
RayGpus = Annotated[float | None, typer.Option("--ray-gpus", metavar="N", min=0, help="GPUs for each Ray worker.")]


class WithRay(TyperCommand):
    """Typer has no option whose value may be left out."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        pairs = zip(args, [*args[1:], ""], strict=False)
        filled = [
            f"--ray={LOCAL}" if word == "--ray" and not ADDRESS.fullmatch(after) else word for word, after in pairs
        ]
        return super().parse_args(ctx, filled)


def cluster_of(address: str | None, cpus: int | None, gpus: float | None) -> "Cluster | None":
    from scriptsim.api.cluster import Cluster

    if address is None and (cpus, gpus) != (None, None):
        raise ScriptsimError("--ray-cpus and --ray-gpus size Ray's workers. Add --ray.")
    return None if address is None else Cluster(None if address == LOCAL else address, cpus, gpus)


def flags_of(cluster: "Cluster | None") -> list[str]:
    if cluster is None:
        return []
    sizes = [
        f"--ray-{name}={size:g}" for name, size in (("cpus", cluster.cpus), ("gpus", cluster.gpus)) if size is not None
    ]
    return ["--ray", *filter(None, [cluster.address]), *sizes]
