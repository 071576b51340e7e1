"""Text that a model writes unprompted, the same each time."""

import torch

import scriptsim


def document_start(model: scriptsim.OpenModel) -> int:
    """The token that comes before a text."""
    return (*model.ids(""), *(model.vocabulary.controls[end] for end in model.vocabulary.eos), *model.ids("\n"))[0]


def document(model: scriptsim.OpenModel, text: str) -> list[int]:
    """A text's tokens, after the start of a document. A first token's state is unlike any other's."""
    return [document_start(model), *(id for id, _ in model.vocabulary.encode(text))]


def written(model: scriptsim.OpenModel, count: int, length: int, seed: int) -> list[list[int]]:
    """So many pure samples of so many tokens, each from the start of a document."""
    vocabulary, generator = model.vocabulary, torch.Generator().manual_seed(seed)
    ids, cache = torch.full((count, 1), document_start(model)), None
    for _ in range(length):
        output = model.network(input_ids=ids[:, -1:], cache=cache, use_cache=True)
        logits, cache = output.logits[:, -1], output.cache
        logits[:, list(vocabulary.controls.values())] = -torch.inf
        drawn = torch.searchsorted(logits.softmax(-1).cumsum(-1), torch.rand(count, 1, generator=generator))
        ids = torch.cat([ids, drawn.clamp(max=logits.shape[-1] - 1)], 1)
    return [row[1:] for row in ids.tolist()]
