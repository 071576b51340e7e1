"""Replay small passes as CUDA graphs. Starting their kernels one by one takes far longer than running them."""

import threading
from collections.abc import Callable, Hashable

import torch
from torch import Tensor


class Graphs:
    """A shape is recorded when a thread meets it again. cuBLAS starts in each thread, and cannot while recording."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._stream = device, torch.cuda.Stream(device)
        self._memory = torch.cuda.graph_pool_handle()
        self._met: set[Hashable] = set()
        self._recorded: dict[Hashable, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}

    def forget(self) -> None:
        """Call this when any tensor that the function uses has moved."""
        self._recorded.clear()
        self._memory = torch.cuda.graph_pool_handle()

    def run(self, shape: Hashable, function: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
        """What it gives is good only until the next call."""
        if (meeting := (threading.get_ident(), shape)) not in self._met:
            self._met.add(meeting)
            return function(inputs)
        with torch.cuda.device(self._device):
            if shape not in self._recorded:
                graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(graph, self._memory, self._stream, capture_error_mode="thread_local"):
                    outputs = function(inputs)
                self._recorded[shape] = graph, inputs, outputs
            graph, recorded_inputs, outputs = self._recorded[shape]
            recorded_inputs.copy_(inputs)
            graph.replay()
        return outputs
