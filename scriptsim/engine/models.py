"""The models of one run, each with the grammar that it reads by."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from scriptsim.engine.drafts import DraftCounts, Drafter
from scriptsim.engine.scheduler import Scheduler
from scriptsim.engine.served_decoder import check_served
from scriptsim.engine.served_scheduler import AnyScheduler, scheduler_of
from scriptsim.engine.views import first_views, headers
from scriptsim.errors import ModelError
from scriptsim.models.checkpoints import locate
from scriptsim.models.loading import LoadedModel, find_checkpoint, load_model
from scriptsim.models.protocol import Checkpoint
from scriptsim.models.providers import provider_of
from scriptsim.models.served import ServedModel
from scriptsim.plugin.calling import blamed_on
from scriptsim.plugin.uses import use
from scriptsim.scenario.schema import Scenario
from scriptsim.scenario.steering import check_authors
from scriptsim.script.grammar import Grammar
from scriptsim.script.model_names import unedited_name
from scriptsim.store.reading import Reading

DRAFT_ALTERNATIVES = 20
BYTES_IN_TOKEN, CUE_TOKENS = 3, 10


@dataclass(frozen=True)
class Pinned:
    """What a stored run used, so that carrying it on uses the same."""

    revisions: Mapping[str, str] = field(default_factory=dict)
    grammars: Mapping[str, Grammar] = field(default_factory=dict)
    edits: Mapping[str, list[dict[str, Any]]] = field(default_factory=dict)

    @classmethod
    def by(cls, readings: Iterable[Reading], *, grammars: bool = False) -> "Pinned":
        own = {reading.model: reading for reading in readings}
        return cls(
            {name: reading.revision for name, reading in own.items()},
            {name: reading.grammar for name, reading in own.items() if grammars},
            {name: reading.edits for name, reading in own.items()},
        )


class Models:
    """Loads every model that the scenario is sure to need at once, so that a faulty one fails before the run starts."""

    def __init__(self, scenario: Scenario, pinned: Pinned | None = None) -> None:
        self._scenario, self._pinned = scenario, pinned or Pinned()
        self._loaded: dict[str, tuple[AnyScheduler, Grammar]] = {}
        check_authors(scenario)
        for name in scenario.writing_models():
            self.writer(name)
        for name in scenario.readers:
            self.reader(name)
        self._check_servers(scenario)
        self._helper = None
        if isinstance(scenario.drafts, str):
            if provider_of(scenario.drafts):
                raise ModelError(f"{scenario.drafts} cannot draft, as it is on a server. Name a small local model.")
            helper = load_model(scenario.drafts, "fast", scenario.backend, scenario.device)
            self._helper = Scheduler.of(helper, DRAFT_ALTERNATIVES)
            if not any(self._can_help(self.writer(name)[0]) for name in scenario.writing_models()):
                raise ModelError(f"{scenario.drafts} cannot draft: no model in the scene has the same tokens as it.")

    @property
    def loaded(self) -> set[LoadedModel]:
        return {scheduler.model for scheduler, _ in self._loaded.values()}

    def check(self, scenario: Scenario) -> None:
        """Raise ModelError if these settings ask more of a server or an author than it can do."""
        check_authors(scenario)
        self._check_servers(scenario)

    def _check_servers(self, scenario: Scenario) -> None:
        for name, (scheduler, _) in self._loaded.items():
            if isinstance(scheduler.model.network, ServedModel):
                check_served(scenario, name, scheduler.model.network)

    def most_cache_bytes(self) -> int:
        """A generous estimate of the scene's attention caches: each model reading each speaker's view to the end."""
        scenario, limits = self._scenario, self._scenario.limits
        views = len(first_views(scenario, header_of := headers(scenario)))
        views = len(scenario.cast) if any(map(scenario.feedback_of, scenario.cast)) else views
        given = [max(header_of.values(), key=len), *(line.text for line in scenario.opening)]
        tokens = sum(len(text.encode()) // BYTES_IN_TOKEN + CUE_TOKENS for text in given)
        tokens += limits.turns * (limits.tokens_per_turn + CUE_TOKENS)
        networks = [model.network for model in self.loaded if not isinstance(model.network, ServedModel)]
        return views * sum(
            one.cache_bytes_per_token * min(tokens, one.context, limits.context or tokens) for one in networks
        )

    def drafter(self, target: AnyScheduler, counts: DraftCounts) -> Drafter | None:
        if not (self._scenario.drafts and isinstance(target, Scheduler) and target.network.rewinds):
            return None
        return Drafter(target, self._helper if self._can_help(target) else None, counts)

    def _can_help(self, target: AnyScheduler) -> bool:
        return bool(self._helper and self._helper.model.vocabulary.token_bytes == target.model.vocabulary.token_bytes)

    def writer(self, name: str) -> tuple[AnyScheduler, Grammar]:
        scheduler, grammar = self.reader(name)
        if not self.has_format(name):
            wanted = self._scenario.format.name
            raise ModelError(
                f"{name} does not have the {wanted} format. Use `format: {grammar.name}`, or a chat model."
            )
        return scheduler, grammar

    def reader(self, name: str) -> tuple[AnyScheduler, Grammar]:
        """A model that lacks the scene's format reads the default one, and its reading records that."""
        if name not in self._loaded:
            scenario = self._scenario
            model = load_model(self._checkpoint(name), scenario.precision, scenario.backend, scenario.device)
            grammar = self._pinned.grammars.get(name) if self._pinned.revisions.get(name) == model.revision else None
            for format in (scenario.format, use("format", Scenario.model_fields["format"].default)):
                with blamed_on(format):
                    grammar = grammar or format.plugin.grammar(model.vocabulary)
                if grammar is not None and not isinstance(grammar, Grammar):
                    raise format.nonsense(grammar, "a Grammar or None")
            assert grammar is not None
            self._loaded[name] = (scheduler_of(model, scenario.alternatives), grammar)
        return self._loaded[name]

    def _checkpoint(self, name: str) -> Checkpoint | str:
        """Stored plans are used again, unless they were made for other files. A served model has only its name."""
        revision, wanted = self._pinned.revisions.get(name), self._scenario.edits_of(name)
        if provider_of(name) and not wanted:
            return name
        stored = self._pinned.edits.get(name) if wanted else None
        if stored and locate(unedited_name(name), revision).revision != revision:
            stored = None
        return find_checkpoint(name, revision, json.dumps(stored or wanted) if wanted else "")

    def has_format(self, name: str) -> bool:
        return self.reader(name)[1].name == self._scenario.format.name
