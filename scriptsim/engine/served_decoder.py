"""Draw from a server's model: by our decoder if it can pick as it would from the whole row, else by the server."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from scriptsim.engine.decoder import decode, draw, through
from scriptsim.engine.glimpse import Glimpse
from scriptsim.errors import ModelError
from scriptsim.models.served import ServedModel
from scriptsim.plugin.uses import Use
from scriptsim.scenario.schema import Scenario
from scriptsim.scenario.steering import possible_steps
from scriptsim.script.tokens import DecoderNumbers

if TYPE_CHECKING:
    from torch import Tensor

    from scriptsim.engine.line import Line

SEEDS = 2**31  # what every server takes


async def decode_served(
    glimpse: Glimpse, feedback: Sequence[Use[Any]], steps: Sequence[Use[Any]], line: Line, key: int
) -> tuple[int, DecoderNumbers | None]:
    """There are no decoder's numbers if the server picked."""
    server = glimpse.server
    chain = [*(one for one in feedback if one.plugin.steers(line.speaker, line.author)), *steps]
    with _applied_to(glimpse.model.name):
        _refuse_raw_logits(chain)
    while not glimpse.is_whole:
        if (logits := await _from_likeliest(glimpse, chain, line)) is not None:
            return draw(logits, glimpse.distribution(), key)
        if not (server.about.widens and _cuts_first(chain)):
            break
        await glimpse.widen()
    if glimpse.is_whole or server.about.widens:
        return await decode(await glimpse.whole(), feedback, steps, line, key)
    with _applied_to(glimpse.model.name):
        settings = server.settings(chain)
    id = await server.pick(glimpse.ids, settings, key % SEEDS)
    if not 0 <= id < glimpse.size:
        raise ModelError(f"{glimpse.model.name} picked the id {id}, which its model does not have.")
    line.note_server_picked(glimpse.model.name, settings)
    return id, None


def _cuts_first(chain: Sequence[Use[Any]]) -> bool:
    """Whether a few more tokens may be enough: a step cuts the unlikely ones before any needs them all."""
    return next((step.plugin.needs for step in chain if step.plugin.needs != "own"), None) == "likelier"


async def _from_likeliest(glimpse: Glimpse, chain: Sequence[Use[Any]], line: Line) -> Tensor | None:
    """Apply the steps with each withheld token at its upper bound. If they cut all those, they would cut the truth."""
    import torch

    row, withheld = glimpse.bounds()
    logits, in_doubt = torch.from_numpy(row), True
    for step in chain:
        if in_doubt and step.plugin.needs not in ("own", "likelier"):
            return None
        logits, emptied = await through([step], logits, line)
        in_doubt = in_doubt and bool((logits.numpy()[withheld] > -np.inf).any())
        if emptied or (in_doubt and step.plugin.needs == "likelier"):
            return None
    return None if in_doubt else logits


def check_served(scenario: Scenario, name: str, server: ServedModel) -> None:
    """Raise ModelError if this model may have to draw by something that cannot be applied to it."""
    authors = [author for author in scenario.all_authors if scenario.model_of(author) == name]
    chains = [chain for author in authors for chain in possible_steps(scenario, author)]
    for probe in filter(None, (event.probe for event in scenario.events)):
        askable = [probe.author] if probe.author else [member.author for member in scenario.cast.values()]
        chains += [list(probe.decoder)] if probe.decoder and set(askable) & set(authors) else []
    with _applied_to(name):
        for chain in chains:
            _refuse_raw_logits(chain)
            server.check(chain)
        for kind in (scenario.authors[author].kind for author in authors if author in scenario.authors):
            if kind.plugin.needs == "row" and not server.about.widens:
                raise ValueError(f"{kind} needs every token's probability, and the server gives {server.about.top}.")


def _refuse_raw_logits(chain: Sequence[Use[Any]]) -> None:
    for step in chain:
        if step.plugin.needs == "logits":
            raise ValueError(f"{step} needs raw logits, and a server gives only log-probabilities. Use another step.")


@contextmanager
def _applied_to(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ModelError(f"cannot draw from {name}: {error}") from None
