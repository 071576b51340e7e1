"""The back ends. Each imports its libraries only when it is asked for a model."""

from scriptsim.models.protocol import Checkpoint, Model, Precision
from scriptsim.plugin.kinds import Backend


class Gpu(Backend):
    """The Llama family, GPT-2 and their kin, in batches on CUDA or MPS."""

    priority = 20
    takes_edits = True

    def load(self, checkpoint: Checkpoint, precision: Precision, device: str) -> Model | None:
        from scriptsim.models import gpu

        return gpu.load(checkpoint, precision, device)


class Cpu(Backend):
    """The Llama family and GPT-2, in compiled kernels that read the weights as they are stored."""

    priority = 10
    takes_edits = True

    def load(self, checkpoint: Checkpoint, precision: Precision, device: str) -> Model | None:
        from scriptsim.models import cpu

        return cpu.load(checkpoint, precision) if device in ("auto", "cpu") else None


class Transformers(Backend):
    """Any causal transformers model, in float32, one text at a time, on any device."""

    takes_edits = True

    def load(self, checkpoint: Checkpoint, precision: Precision, device: str) -> Model:
        from scriptsim.models.devices import place
        from scriptsim.models.transformers_model import TransformersModel

        return TransformersModel(checkpoint, place(checkpoint, device, narrow=False))
