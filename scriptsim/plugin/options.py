"""Validated options, shared by scenarios and plugins, with faults that know where they lie."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    GetJsonSchemaHandler,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import CoreSchema

from scriptsim.errors import unknown

KeyPath = tuple[str | int, ...]


class Blank(str):
    """YAML's `null`, `~` or nothing. As an option it means the default; as a name or a line it is text."""


def is_blank(value: object) -> bool:
    return value is None or isinstance(value, Blank)


class Fault(ValueError):
    """What is wrong, and under which keys, counted from the value being validated."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path: KeyPath = path

    def under(self, *path: str | int) -> "Fault":
        return Fault(str(self), *path, *self.path)

    @classmethod
    def first_in(cls, error: ValidationError) -> "Fault":
        detail = error.errors()[0]
        cause, given = detail.get("ctx", {}).get("error"), detail["input"]
        if isinstance(cause, Fault):
            return cause.under(*detail["loc"])
        if cause is not None:
            message = str(cause)
        elif detail["type"] == "missing":
            message = "this is required. Add it."
        elif detail["type"] == "string_type" and isinstance(given, list | dict):
            message = "this should be text. Put it in quotes if it starts with [ or {, or holds ': '."
        else:
            expected = "Input should be a mapping" if detail["type"] in ("model_type", "dict_type") else detail["msg"]
            message = f"{expected.replace('Input should', 'it should', 1)}, not {repr(given)[:60]}."
        return cls(message, *detail["loc"])


@dataclass(frozen=True)
class Names:
    """What a scenario declares, for checking the options that refer to it."""

    speakers: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()
    folder: Path = field(default_factory=Path)
    find_file: Callable[[str], Path] | None = None  # a stored scenario may read none


def match_name(what: str, name: str, known: Iterable[str]) -> str:
    """Give the declared spelling of a name that may have been typed in another letter case."""
    known = list(known)
    matches = [name] if name in known else [option for option in known if option.casefold() == name.strip().casefold()]
    if len(matches) != 1:
        raise Fault(unknown(what, name, known))
    return str(matches[0])


def _speaker(name: str, info: ValidationInfo) -> str:
    return match_name("speaker", name, info.context.speakers) if info.context else name


def _author(name: str, info: ValidationInfo) -> str:
    return match_name("author", name, info.context.authors) if info.context else name


SpeakerName = Annotated[str, AfterValidator(_speaker)]
AuthorName = Annotated[str, AfterValidator(_author)]


class Options(BaseModel):
    """Fields read from YAML. Keys may be in any letter case, and an unknown one gets a suggestion."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        """Fields' docstrings are read only here. pydantic's own option reads them on import, and doubles its time."""
        schema = handler(core_schema)
        fields = handler.resolve_ref_schema(schema).get("properties", {})
        for base in reversed(cls.__mro__[: cls.__mro__.index(Options)]):
            for name, text in _field_docstrings(base):
                fields.get(name, {})["description"] = text
        return schema

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if is_blank(data):
            return {}
        if not isinstance(data, Mapping):
            return data
        known: dict[str, Any] = {}
        for key, value in data.items():
            try:
                name = match_name("key", str(key), cls.model_fields)
            except Fault as fault:
                raise fault.under(key) from None
            if name in known:
                raise Fault(f"{name!r} is given twice. Keep one.", key)
            known[name] = value
        return {name: value for name, value in known.items() if not is_blank(value)}


def _field_docstrings(cls: type) -> Iterator[tuple[str, str]]:
    with suppress(OSError, TypeError, SyntaxError):  # a class typed at a prompt has no source
        [definition] = ast.parse(textwrap.dedent(inspect.getsource(cls))).body
        for pair in pairwise(getattr(definition, "body", ())):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    yield name, inspect.cleandoc(text)
