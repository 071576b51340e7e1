"""The second moment of an MLP's keys over ordinary text. It tells an edit which directions are in common use."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress

import torch
from huggingface_hub import cached_assets_path
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

import scriptsim
from scriptsim_lens.anatomy import Anatomy
from scriptsim_lens.writing import written

LENGTH, TOGETHER = 64, 64  # tokens in a sequence, and sequences in a batch
MOST_BYTES_IN_TOKEN = 16
RIDGE = 0.01  # of the mean variance: a small sample leaves some directions almost unseen


def covariance(model: scriptsim.OpenModel, layer: int, corpus: scriptsim.TextFile | None, tokens: int) -> Tensor:
    """It is always the unedited model's, so one file on disk serves every edit."""
    model = model.original
    about = f"{model.checkpoint.revision} {layer} {corpus and corpus.sha256} {tokens} {LENGTH}"
    name = f"{hashlib.sha256(about.encode()).hexdigest()[:32]}.safetensors"
    try:
        moment = load_file(cached_assets_path("scriptsim", "covariance") / name)["moment"]
    except (OSError, SafetensorError):
        moment = _moment(Anatomy(model), layer, _batches(model, corpus, tokens))
        with suppress(OSError, scriptsim.FileError):  # a cache that cannot be written costs only time
            scriptsim.write_file(cached_assets_path("scriptsim", "covariance") / name, save({"moment": moment}))
    return moment + RIDGE * moment.diagonal().mean() * torch.eye(len(moment))


def _batches(model: scriptsim.OpenModel, corpus: scriptsim.TextFile | None, tokens: int) -> Iterator[list[list[int]]]:
    count = tokens // LENGTH
    if corpus:
        ids = [id for id, _ in model.vocabulary.encode(corpus.read()[: tokens * MOST_BYTES_IN_TOKEN])]
        if not (count := min(count, len(ids) // LENGTH)):
            raise scriptsim.FileError(f"{corpus.file} has only {len(ids)} tokens. A corpus should have thousands.")
    doing = f"Reading {corpus.file}" if corpus else "Writing text"
    for start in scriptsim.track(range(0, count, TOGETHER), f"{doing} for the keys' covariance, once", "batches"):
        rows = range(start, min(start + TOGETHER, count))
        texts = [ids[n * LENGTH :][:LENGTH] for n in rows] if corpus else written(model, len(rows), LENGTH, start)
        yield [[*model.ids(""), *text] for text in texts]


def _moment(anatomy: Anatomy, layer: int, batches: Iterator[list[list[int]]]) -> Tensor:
    total, count = torch.zeros(()), 0
    for batch in batches:
        states = anatomy.run(anatomy.embed(batch), range(layer))
        # A first token's state is unlike any other's, and short sequences would give it too much weight.
        keys = anatomy.keys(layer, states + anatomy.attend(layer, states))[:, 1:].flatten(0, 1)
        total, count = total + keys.T @ keys, count + len(keys)
    return total / count
