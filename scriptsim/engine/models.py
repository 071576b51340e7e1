"""The models of one run, each with the grammar that it reads by."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from scriptsim.engine.scheduler import Scheduler
from scriptsim.errors import ModelError
from scriptsim.models.loading import load_model
from scriptsim.plugin.calling import blamed_on
from scriptsim.plugin.uses import use
from scriptsim.scenario.schema import Scenario
from scriptsim.script.grammar import Grammar


@dataclass(frozen=True)
class Pinned:
    """What a stored run used, so that carrying it on uses the same."""

    revisions: Mapping[str, str] = field(default_factory=dict)
    grammars: Mapping[str, Grammar] = field(default_factory=dict)


class Models:
    """Loads every model that the scenario is sure to need at once, so that a faulty one fails before the run starts."""

    def __init__(self, scenario: Scenario, pinned: Pinned | None = None) -> None:
        self._scenario, self._pinned = scenario, pinned or Pinned()
        self._loaded: dict[str, tuple[Scheduler, Grammar]] = {}
        for name in scenario.writing_models():
            self.writer(name)
        for name in scenario.readers:
            self.reader(name)

    def writer(self, name: str) -> tuple[Scheduler, Grammar]:
        scheduler, grammar = self.reader(name)
        if not self.has_format(name):
            wanted = self._scenario.format.name
            raise ModelError(
                f"{name} does not have the {wanted} format. Use `format: {grammar.name}`, or a chat model."
            )
        return scheduler, grammar

    def reader(self, name: str) -> tuple[Scheduler, Grammar]:
        """A model that lacks the scene's format reads the default one, and its reading records that."""
        if name not in self._loaded:
            scenario = self._scenario
            model = load_model(name, scenario.precision, scenario.backend, self._pinned.revisions.get(name))
            grammar = self._pinned.grammars.get(name) if self._pinned.revisions.get(name) == model.revision else None
            for format in (scenario.format, use("format", Scenario.model_fields["format"].default)):
                with blamed_on(format):
                    grammar = grammar or format.plugin.grammar(model.vocabulary)
                if grammar is not None and not isinstance(grammar, Grammar):
                    raise format.nonsense(grammar, "a Grammar or None")
            assert grammar is not None
            self._loaded[name] = (Scheduler.of(model, scenario.alternatives), grammar)
        return self._loaded[name]

    def has_format(self, name: str) -> bool:
        return self.reader(name)[1].name == self._scenario.format.name
