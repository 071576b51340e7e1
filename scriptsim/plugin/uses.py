"""A plugin as a scenario names it: `name`, `{name: value}` or `{name: {option: value}}`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, TypeVar, TypeVarTuple

from pydantic import PlainSerializer, PlainValidator, ValidationError, ValidationInfo

from scriptsim.errors import PluginError
from scriptsim.plugin import kinds
from scriptsim.plugin.calling import blamed_on
from scriptsim.plugin.options import Fault, Names, is_blank
from scriptsim.plugin.registry import KINDS, Registered, registry

P = TypeVar("P", bound=kinds.Plugin, covariant=True)
Ts = TypeVarTuple("Ts")


@dataclass(frozen=True)
class Use(Generic[P]):
    """A plugin with validated options. Two are equal when they name the same class and options."""

    registered: Registered
    options: dict[str, Any]
    plugin: P = field(compare=False, repr=False)
    short: bool = field(default=False, compare=False)

    def __str__(self) -> str:
        return str(self.registered)

    @property
    def name(self) -> str:
        return self.registered.name

    def fresh(self) -> Use[P]:
        """The same use with a new instance, for a plugin that keeps state."""
        with blamed_on(self):
            return Use(self.registered, self.options, self.registered.cls.model_validate(self.options), self.short)

    async def call(self, method: Callable[[*Ts], object], *arguments: *Ts) -> Any:
        """Call a method of the plugin, `def` or `async def`. What it returns is still to be checked."""
        with blamed_on(self):
            result = method(*arguments)
            return await result if inspect.isawaitable(result) else result

    def nonsense(self, value: object, expected: str) -> PluginError:
        return PluginError(f"{self} returned {repr(value)[:80]}, where it must return {expected}.")

    def value(self) -> Any:
        """The options as they are stored: a lone value stays a lone value."""
        return next(iter(self.options.values())) if self.short else self.options

    def to_json(self) -> Any:
        return {self.name: self.value()} if self.options else self.name


def main_option(cls: type[kinds.Plugin]) -> str | None:
    """The option that a lone value sets: the first that the class itself declares."""
    declared = [name for name in inspect.get_annotations(cls) if name in cls.model_fields]
    return next(iter(declared or cls.model_fields), None)


def use(kind: str, name: object, value: object = None, names: Names | None = None) -> Use[Any]:
    registered = registry().find(kind, str(name))
    lone = not is_blank(value) and not isinstance(value, Mapping)
    option = main_option(registered.cls)
    if lone and option is None and str(value).casefold() not in ("true", "yes", "on"):
        raise Fault(f"{registered.name} takes no options. Name it alone, or leave it out.")
    try:
        with blamed_on(registered):
            try:
                plugin = registered.cls.model_validate(
                    ({option: value} if option else {}) if lone else value, context=names
                )
            except ValidationError as error:
                plugin = Fault.first_in(error)
    except PluginError as error:
        raise Fault(str(error)) from error
    if isinstance(plugin, Fault):
        raise Fault(str(plugin), *plugin.path[lone:])
    options = plugin.model_dump(mode="json")
    return Use(registered, options, plugin, short=lone and len(options) == 1)


def parse_uses(kind: str, spec: object, names: Names | None) -> tuple[Use[Any], ...]:
    if isinstance(spec, str):
        return (use(kind, spec, None, names),)
    if not isinstance(spec, Mapping | list | tuple):
        raise Fault(f"name a {KINDS[kind].noun} here, as `name` or `name: {{option: value}}`.")
    uses: list[Use[Any]] = []
    for key, value in spec.items() if isinstance(spec, Mapping) else enumerate(spec):
        try:
            uses += [use(kind, key, value, names)] if isinstance(spec, Mapping) else parse_uses(kind, value, names)
        except Fault as fault:
            raise fault.under(key) from None
    return tuple(uses)


def _one(kind: str) -> PlainValidator:
    def validate(spec: object, info: ValidationInfo) -> Use[Any]:
        uses = parse_uses(kind, spec, info.context)
        if len(uses) != 1:
            raise Fault(f"name exactly one {KINDS[kind].noun}, with its options indented under its name.")
        return uses[0]

    return PlainValidator(validate)


def _many(kind: str) -> PlainValidator:
    def validate(spec: object, info: ValidationInfo) -> tuple[Use[Any], ...]:
        return parse_uses(kind, spec, info.context)

    return PlainValidator(validate)


def dump_steps(uses: tuple[Use[Any], ...]) -> Any:
    """An ordered mapping or, when a plugin is used twice, a list."""
    by_name = {step.name: step.value() for step in uses}
    return by_name if len(by_name) == len(uses) else [{step.name: step.value()} for step in uses]


def _dump_roles(uses: tuple[Use[Any], ...]) -> Any:
    return uses[0].to_json() if len(uses) == 1 else [step.to_json() for step in uses]


_AS_ONE, _AS_STEPS = PlainSerializer(Use.to_json), PlainSerializer(dump_steps)

FormatUse = Annotated[Use[kinds.Format], _one("format"), _AS_ONE]
PersonasUse = Annotated[Use[kinds.Personas], _one("personas"), _AS_ONE]
TurnsUse = Annotated[Use[kinds.Turns], _one("turns"), _AS_ONE]
RolesUses = Annotated[tuple[Use[kinds.Roles], ...], _many("roles"), PlainSerializer(_dump_roles)]
DecoderUses = Annotated[tuple[Use[kinds.DecoderStep], ...], _many("decoder"), _AS_STEPS]
FeedbackUses = Annotated[tuple[Use[kinds.Feedback], ...], _many("feedback"), _AS_STEPS]
MeasureUses = Annotated[tuple[Use[kinds.Measure], ...], _many("measures"), _AS_STEPS]
EditUses = Annotated[tuple[Use[kinds.Edit], ...], _many("edits"), _AS_STEPS]
StopUses = Annotated[tuple[Use[kinds.StopCondition], ...], _many("stop"), _AS_STEPS]
