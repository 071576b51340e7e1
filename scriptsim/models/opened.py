"""A model as a plain transformers network, for plugins that look inside it or edit it."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

from scriptsim.models.pretrained import load_network, replace_weights
from scriptsim.models.protocol import Checkpoint
from scriptsim.models.providers import require_weights
from scriptsim.script.model_names import unedited_name
from scriptsim.script.vocabulary import Vocabulary

KEPT_OPEN = 2


@dataclass(frozen=True, eq=False)
class OpenModel:
    """`network` is in float32. Other threads share it, so do not change it or hang hooks on it."""

    checkpoint: Checkpoint
    network: Any
    vocabulary: Vocabulary
    edited_from: OpenModel | None = None

    @property
    def name(self) -> str:
        return self.checkpoint.name

    @property
    def original(self) -> OpenModel:
        """The model as its files have it."""
        return self.edited_from or self

    def ids(self, text: str) -> list[int]:
        """A text's tokens as the model's own tokeniser gives them, with BOS if it adds one."""
        vocabulary = self.vocabulary
        start = [vocabulary.controls[vocabulary.bos]] if vocabulary.bos and vocabulary.adds_bos else []
        return [*start, *(id for id, _ in vocabulary.encode(text))]


def open_checkpoint(checkpoint: Checkpoint) -> OpenModel:
    """An edited model shares every weight that it has not replaced with the original."""
    require_weights(checkpoint.name)
    if not checkpoint.edits:
        return _open(checkpoint)
    original = _open(Checkpoint(unedited_name(checkpoint.name), checkpoint.folder, checkpoint.revision))
    shared = chain(original.network.parameters(), original.network.buffers())
    network = copy.deepcopy(original.network, {id(tensor): tensor for tensor in shared})
    replace_weights(network, checkpoint.replaced)
    return OpenModel(checkpoint, network, original.vocabulary, original)


@lru_cache(maxsize=KEPT_OPEN)
def _open(checkpoint: Checkpoint) -> OpenModel:
    from scriptsim.models.tokenizer import Tokenizer

    network = load_network(checkpoint).requires_grad_(False)
    return OpenModel(checkpoint, network, Tokenizer(checkpoint, len(network.get_output_embeddings().weight)))
