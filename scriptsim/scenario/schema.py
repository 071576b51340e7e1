"""The Scenario: everything that a run is played from."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PlainSerializer, ValidationError

from scriptsim.errors import unknown
from scriptsim.plugin import kinds
from scriptsim.plugin.options import Fault, KeyPath, Names, Options
from scriptsim.plugin.registry import registry
from scriptsim.plugin.uses import (
    DecoderUses,
    FeedbackUses,
    FormatUse,
    MeasureUses,
    PersonasUse,
    RolesUses,
    StopUses,
    TurnsUse,
    Use,
    dump_steps,
    main_option,
    use,
)
from scriptsim.scenario.cast import AuthorSpec, DeclaredAuthor, Member, ModelName, check_name, spell_out_cast
from scriptsim.scenario.keys import split_key
from scriptsim.scenario.queries import Query
from scriptsim.scenario.source import beside
from scriptsim.scenario.timetable import GivenLine, Timed, as_list, check_timetable
from scriptsim.script.log import FORMAT, MODEL, SCENARIO
from scriptsim.script.model_names import edited_name

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
MAX_SEED = 2**62  # SQLite's integers end at 2**63, and repeats count up from the seed
AUTO = "auto"

Cast = dict[str, Any]


def _backend(name: str) -> str:
    return AUTO if name.casefold() == AUTO else registry().find("backend", name).name


def _device(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:[0-9]{1,3})?", name):
        raise Fault(unknown("device", name, [AUTO, "cpu", "cuda", "cuda:0", "mps"]))
    return name


def _lowered(value: object) -> object:
    return value.casefold() if isinstance(value, str) else value


def _lines(opening: object) -> object:
    """Let `Ann: Hello` lines stand without their dashes."""
    return [{name: text} for name, text in opening.items()] if isinstance(opening, Mapping) else opening


def _queries(asked: object) -> object:
    listed = asked if isinstance(asked, list) else [asked]
    spelled = [{"measure": query} if isinstance(query, str) else query for query in listed]
    return [one for query in spelled for one in _for_each_measure(query)]


def _for_each_measure(query: object) -> list[object]:
    if isinstance(query, dict) and isinstance(measures := query.get("measure"), list) and measures:
        return [query | {"measure": measure} for measure in measures]
    return [query]


class Limits(Options):
    """Bounds that always hold."""

    turns: int = Field(8, ge=0)
    """Turns after the opening. 0 only reads it."""
    tokens_per_turn: int = Field(60, ge=1)
    """A drawn line is cut here, at the next whole character."""
    context: int | None = Field(None, ge=8)
    """The most tokens that a model has in view. Default: all that it can take."""


class Scenario(Options):
    """A scene to play. Make one with `scriptsim.load`."""

    model_config = ConfigDict(validate_default=True)

    name: str = "scene"
    """What the run is listed as. Default: the file's name."""
    description: str = ""
    """For people. No model sees it."""
    model: ModelName = DEFAULT_MODEL
    """A hub name, a folder, or a provider's model, such as `server:lab`."""
    precision: Annotated[Literal["exact", "fast"], BeforeValidator(_lowered)] = "exact"
    """`exact` is within 0.001 nats of float32. `fast` may round."""
    backend: Annotated[str, AfterValidator(_backend)] = AUTO
    """What computes the logits. `auto` takes the fastest that can run each model."""
    device: Annotated[str, BeforeValidator(_lowered), AfterValidator(_device)] = AUTO
    """`cpu`, `cuda` (spread over all GPUs if need be), one of them as `cuda:1`, or `mps`. `auto` takes a GPU if any."""
    drafts: Annotated[bool | ModelName, Field(union_mode="left_to_right")] = True
    """Guess ahead from the script's repeats, and from a smaller model if one is named. It changes only the speed."""
    seed: int | None = Field(None, ge=0, le=MAX_SEED)
    """Default: drawn, shown and stored."""
    format: FormatUse = "screenplay"  # type: ignore[assignment]
    """How turns become text."""
    setting: str = ""
    """What everyone knows."""
    cast: dict[str, Member]
    """The speakers."""
    authors: dict[Annotated[str, AfterValidator(check_name)], DeclaredAuthor] = {}
    """Who else can write, by name."""
    opening: Annotated[list[GivenLine], BeforeValidator(_lines)] = []
    """Given turns, each as `Name: text`."""
    roles: RolesUses = "fixed"  # type: ignore[assignment]
    """Who writes whose line."""
    personas: PersonasUse = "private"  # type: ignore[assignment]
    """What each header says."""
    turns: TurnsUse = "round_robin"  # type: ignore[assignment]
    """Who speaks next."""
    decoder: DecoderUses = ()
    """Exactly these steps, in this order. None at all is pure sampling."""
    feedback: FeedbackUses = ()
    """What steers each speaker, in order."""
    measures: MeasureUses = ()
    """Measures beyond the cheap ones, which are always on."""
    stop: StopUses = ()
    """The scene ends when any of these holds."""
    readers: Annotated[list[ModelName], BeforeValidator(as_list)] = []
    """More models that read every view."""
    alternatives: int = Field(10, ge=0, le=1000)
    """How many of the likeliest tokens are kept at each position."""
    events: list[Annotated[Timed, PlainSerializer(Timed.to_json)]] = []
    """The timetable."""
    limits: Limits = Limits.model_construct()
    """Bounds that always hold."""
    sweep: dict[str, Any] = {}
    """`repeats`, named `conditions`, `items`, and lists of values by dotted key. Every combination is run."""
    report: Annotated[list[Query], BeforeValidator(_queries)] = []
    """The tables that `scriptsim report` gives."""

    @classmethod
    def parse(cls, data: object, folder: Path | None = None, complete: Callable[[Cast], Cast] = dict) -> Scenario:
        """Validate plain data, raising a Fault. Model folders and text files may be named from `folder`.

        `complete` may add to the cast first.
        """
        if not isinstance(data, Mapping):
            raise Fault("a scenario is a YAML mapping with at least a cast, such as `cast: [Ann, Bob]`.")
        fields = cls._known_keys(data)  # type: ignore[operator]
        try:
            fields["cast"] = complete(spell_out_cast(fields.get("cast")))
        except Fault as fault:
            raise fault.under("cast") from None
        declared = [str(name) for name in fields["authors"]] if isinstance(fields.get("authors"), Mapping) else []
        for name in {MODEL, SCENARIO, FORMAT} & set(declared):
            raise Fault(f"the author's name {name!r} is taken. Choose another.", "authors", name)
        authors = (*declared, *(name for name in _undeclared_authors() if name not in declared))
        names = Names(tuple(fields["cast"]), authors, folder or Path(), partial(beside, folder) if folder else None)
        try:
            scenario = cls.model_validate(fields, context=names)
        except ValidationError as error:
            raise Fault.first_in(error) from None
        try:
            check_timetable(scenario.events, len(scenario.opening))
        except Fault as fault:
            raise fault.under("events") from None
        return scenario

    def to_json(self) -> dict[str, Any]:
        """The scenario with every default filled in. Parsing this gives an equal one."""
        return self.model_dump(mode="json")

    @cached_property
    def all_authors(self) -> dict[str, AuthorSpec]:
        return {name: AuthorSpec(name) for name in _undeclared_authors()} | self.authors

    @cached_property
    def all_measures(self) -> tuple[Use[kinds.Measure], ...]:
        """The cheap measures, then the named ones, which may overwrite their numbers."""
        cheap = (use("measures", found.name) for found in registry().all("measures") if found.cls.cheap)
        return (*(measure for measure in cheap if measure not in self.measures), *self.measures)

    def require_measure(self, name: str) -> None:
        """Raise ValueError unless some measure of this scenario can give this number."""
        listed = [measure.plugin.names() for measure in self.all_measures]
        known = [known for names in listed for known in names or ()]
        if name not in known and None not in listed:
            raise Fault(f"{unknown('measure', name, known)} A costly one must be named under `measures`.")

    def model_of(self, author: str) -> str | None:
        spec = self.all_authors.get(author)
        if spec is None or not spec.kind.plugin.draws:
            return None
        return edited_name(spec.model or self.model, spec.recipe) if spec.edits else spec.model or self.model

    def edits_of(self, model: str) -> list[dict[str, Any]]:
        return next((spec.recipe for name, spec in self.authors.items() if self.model_of(name) == model), [])

    def decoder_of(self, speaker: str, author: str) -> tuple[Use[kinds.DecoderStep], ...]:
        brought = self.all_authors[author].decoder if author in self.all_authors else None
        return next(steps for steps in (self.cast[speaker].decoder, brought, self.decoder) if steps is not None)

    def feedback_of(self, speaker: str) -> tuple[Use[kinds.Feedback], ...]:
        own = self.cast[speaker].feedback
        return self.feedback if own is None else own

    def setting_for(self, speaker: str, author: str, key: str) -> Any:
        """The value under a `decoder`, `feedback` or `limits` key, as it applies to this speaker and author."""
        first, *rest = split_key(key)
        if first == "limits":
            return getattr(self.limits, rest[0], None) if rest else None
        chains: dict[str, tuple[Use[Any], ...]] = {
            "decoder": self.decoder_of(speaker, author),
            "feedback": self.feedback_of(speaker),
        }
        if not rest:
            return dump_steps(chains[first]) if first in chains else None
        for step in chains.get(first, ()):
            if step.name == rest[0]:
                return step.options.get(rest[1] if len(rest) > 1 else main_option(step.registered.cls) or "")
        return None

    def writing_models(self) -> list[str]:
        """The models of the cast's authors and of the declared ones; the scene's too, if some speaker has none."""
        speakers = [self.model_of(member.author) or self.model for member in self.cast.values()]
        return list(dict.fromkeys([*speakers, *filter(None, map(self.model_of, self.authors))]))

    def uses(self) -> Iterator[tuple[KeyPath, Use[Any]]]:
        """Every plugin that the scenario names, with the keys that it stands under."""
        groups: dict[KeyPath, Sequence[Use[Any]] | None] = {("measures",): self.all_measures}
        groups |= {(key,): [getattr(self, key)] for key in ("format", "personas", "turns")}
        groups |= {(key,): getattr(self, key) for key in ("roles", "stop", "decoder", "feedback")}
        for name, member in self.cast.items():
            groups["cast", name, "author"] = [self.all_authors[member.author].kind]
            groups |= {("cast", name, "decoder"): member.decoder, ("cast", name, "feedback"): member.feedback}
        for name, author in self.authors.items():
            groups |= {("authors", name): [author.kind], ("authors", name, "decoder"): author.decoder}
            groups["authors", name, "edits"] = author.edits
        return ((path, found) for path, group in groups.items() for found in group or ())


def _undeclared_authors() -> list[str]:
    """Kinds of author that need no options can be named without being declared."""
    return [
        found.name
        for found in registry().all("authors")
        if not any(field.is_required() for field in found.cls.model_fields.values())
    ]
