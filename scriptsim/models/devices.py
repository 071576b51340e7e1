"""Choose the GPUs that a model goes on, and keep their arithmetic true to float32."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from safetensors import SafetensorError, safe_open

from scriptsim.errors import ModelError, NoRoomError
from scriptsim.models.protocol import Checkpoint

USABLE = 0.85  # of a GPU's memory, for weights; the rest is for caches and passes
NARROW = {"BF16": torch.bfloat16, "F16": torch.float16}


@dataclass(frozen=True)
class Placement:
    """Where the weights go and in what type, as `from_pretrained` takes it."""

    dtype: torch.dtype
    device_map: Any
    max_memory: dict[int, int] | None = None


def place(checkpoint: Checkpoint, device: str, *, narrow: bool) -> Placement | None:
    """Give None for the CPU, where `auto` also leaves a model that is too large for all the GPUs together.

    With `narrow`, weights that are all stored in one 16-bit type stay in it.
    """
    if not (gpus := _gpus(device)):
        return None
    count, types = _stored_weights(checkpoint)
    dtype = NARROW.get(types.pop(), torch.float32) if narrow and len(types) == 1 else torch.float32
    size, room, capacity = count * dtype.itemsize, dict[int, int](), 0
    for gpu in gpus:
        free, total = memory_of(gpu)
        if size <= USABLE * free:
            return Placement(dtype, {"": gpu})
        room[gpu.index or 0], capacity = int(USABLE * free), capacity + total
    if size <= sum(room.values()):
        return Placement(dtype, "balanced", room)
    if device == "auto" and size > USABLE * capacity:
        return None
    raise NoRoomError(
        f"{checkpoint.name} needs {size / USABLE / 1e9:.1f} GB of GPU memory, and "
        f"{sum(room.values()) / USABLE / 1e9:.1f} GB are free. Free some, or set `device: cpu`."
    )


def memory_of(gpu: torch.device) -> tuple[int, int]:
    """Bytes free, counting what torch holds in reserve, and bytes in all."""
    if gpu.type == "mps":
        total = torch.mps.recommended_max_memory()
        return total - torch.mps.current_allocated_memory(), total
    free, total = torch.cuda.mem_get_info(gpu)
    return free + torch.cuda.memory_reserved(gpu) - torch.cuda.memory_allocated(gpu), total


def cache_room(tensors: Iterable[torch.Tensor]) -> int:
    """Bytes for attention caches on the GPUs that these are on; 0 on the CPU."""
    return sum(memory_of(gpu)[0] for gpu in {tensor.device for tensor in tensors if not tensor.is_cpu}) // 2


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA's allocator has an exception of its own for it."""
    return isinstance(error, RuntimeError) and "out of memory" in str(error)


def no_room(name: str) -> NoRoomError:
    return NoRoomError(
        f"the GPU ran out of memory for {name}. Free some and resume, or lower `limits.context`, "
        "or play fewer scenes at once with SCRIPTSIM_MEMORY=1GB."
    )


@contextmanager
def true_float32() -> Iterator[None]:
    """Switch off TF32 and BF16 products, whatever the program or its environment has chosen."""
    backends: Any = torch.backends
    switches = [backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul]
    before = [switch.fp32_precision for switch in switches]
    try:
        for switch in switches:
            switch.fp32_precision = "ieee"
        yield
    finally:
        for switch, precision in zip(switches, before, strict=True):
            switch.fp32_precision = precision


def _gpus(device: str) -> list[torch.device]:
    if device == "cpu":
        return []
    present = [torch.device("cuda", index) for index in range(torch.cuda.is_available() and torch.cuda.device_count())]
    present = present or [torch.device("mps")] * torch.backends.mps.is_available()
    chosen = [gpu for gpu in present if device in ("auto", gpu.type, str(gpu))]
    if not chosen and device != "auto":
        found = ", ".join(["cpu", *map(str, present)])
        raise ModelError(f"this machine has no device {device} that torch can use. It has: {found}.")
    return chosen


def _stored_weights(checkpoint: Checkpoint) -> tuple[int, set[str]]:
    """How many numbers there are, and their types."""
    count, types = 0, set()
    for path in checkpoint.folder.glob("model*.safetensors"):
        try:
            with safe_open(path, "pt") as file:
                headers = [file.get_slice(key) for key in file.keys()]  # noqa: SIM118 (it is no dict)
                count += sum(math.prod(header.get_shape()) for header in headers)
                types |= {header.get_dtype() for header in headers}
        except (OSError, SafetensorError) as error:
            raise ModelError(f"cannot load the model {checkpoint.name}: {path.name}: {error}") from error
    return count, types
