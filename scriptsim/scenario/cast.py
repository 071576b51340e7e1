"""Speakers and authors, as a scenario declares them."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from scriptsim.plugin import kinds
from scriptsim.plugin.options import AuthorName, Fault, Names, Options, is_blank
from scriptsim.plugin.uses import DecoderUses, EditUses, FeedbackUses, Use, dump_steps, parse_uses, use
from scriptsim.scenario.voice import Voice, worded
from scriptsim.script.log import MODEL

MAX_CAST = 1000
MAX_NAME = 200
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def check_name(name: str) -> str:
    if not name.strip() or len(name) > MAX_NAME or CONTROL_CHARACTER.search(name):
        raise Fault(f"a name or label must be one line of 1 to {MAX_NAME} characters, not {name[:40]!r}.")
    return name


def _locate_folder(name: str, info: ValidationInfo) -> str:
    """Make a folder's path absolute, so that the run can be resumed from anywhere."""
    for base in (info.context.folder, Path()) if info.context else ():
        if len(name) < 1024 and "\0" not in name and (folder := base / os.path.expanduser(name)).is_dir():
            return str(folder.absolute())
    return name


ModelName = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_locate_folder)]


class Member(Options):
    """A speaker."""

    persona: str = ""
    """Who the speaker is."""
    secret: str = ""
    """What only this speaker knows."""
    examples: list[str] = []
    """Lines that show how the speaker talks."""
    voice: Voice = "as_written"
    """Put the persona in the second or third person, or leave only the bare label."""
    label: Annotated[str, AfterValidator(check_name)]
    """What the model sees as the speaker's name. Default: the name."""
    author: AuthorName = MODEL
    """Who writes the speaker's lines."""
    muted: bool = False
    """A muted speaker listens and is not picked."""
    decoder: DecoderUses | None = None
    """The speaker's own decoder. Default: the author's, else the scene's."""
    feedback: FeedbackUses | None = None
    """The speaker's own feedback. Default: the scene's."""

    @model_validator(mode="after")
    def _can_be_voiced(self) -> "Member":
        worded(self.persona, self.label, self.voice)
        return self

    def character(self, name: str) -> kinds.Character:
        examples = () if self.voice == "label" else tuple(self.examples)
        return kinds.Character(
            name, self.label, worded(self.persona, self.label, self.voice), self.secret.strip(), examples
        )


def spell_out_cast(cast: object) -> dict[str, Any]:
    """Turn a list of names, or personas given as bare text, into the long form."""
    if isinstance(cast, list | tuple):
        listed: dict[str, Any] = {}
        for index, item in enumerate(cast):
            for name, member in item.items() if isinstance(item, Mapping) else [(item, None)]:
                if not isinstance(name, str | int):
                    raise Fault("a speaker's name should be text.", index)
                if str(name) in listed:
                    raise Fault(f"duplicate speaker {str(name)!r}. Keep one, or give two names the same label.", index)
                listed[str(name)] = member
        cast = listed
    if not isinstance(cast, Mapping) or not 0 < len(cast) <= MAX_CAST:
        raise Fault(f"list from 1 to {MAX_CAST:,} speakers, such as `cast: [Ann, Bob]`.")
    members = {}
    for name, member in cast.items():
        try:
            check_name(str(name))
        except Fault as fault:
            raise fault.under(name) from None
        fields = {} if is_blank(member) else {"persona": member} if isinstance(member, str) else member
        if isinstance(fields, Mapping):
            fields = {
                key: value for key, value in fields.items() if str(key).casefold() != "label" or not is_blank(value)
            }
            if "label" not in {str(key).casefold() for key in fields}:
                fields["label"] = str(name)
        members[str(name)] = fields
    return members


class _Shared(Options):
    model: ModelName | None = None
    decoder: DecoderUses | None = None
    edits: EditUses = ()


class AuthorSpec:
    """An author's kind, with the model, edits and decoder that it brings, if any."""

    def __init__(self, spec: object, names: Names | None = None) -> None:
        fields = dict(spec) if isinstance(spec, Mapping) else {}
        shared_keys = [key for key in fields if str(key).casefold() in _Shared.model_fields]
        try:
            shared = _Shared.model_validate({key: fields.pop(key) for key in shared_keys}, context=names)
        except ValidationError as error:
            raise Fault.first_in(error) from None
        found = parse_uses("authors", fields if isinstance(spec, Mapping) else spec, names)
        if len(found) > 1:
            raise Fault(f"an author is of one kind, not both {found[0].name} and {found[1].name}.")
        self.kind: Use[kinds.Author] = found[0] if found else use("authors", MODEL)
        self.model, self.decoder, self.edits = shared.model, shared.decoder, shared.edits
        if (self.model or self.edits) and not self.kind.plugin.draws:
            key = "model" if self.model else "edits"
            raise Fault(f"an author of the kind {self.kind.name} uses no model. Remove it.", key)

    @property
    def recipe(self) -> list[dict[str, Any]]:
        return [{"name": edit.name, "options": edit.options} for edit in self.edits]

    def to_json(self) -> Any:
        fields: dict[str, Any] = {} if self.kind.name == MODEL else {self.kind.name: self.kind.value()}
        if self.model:
            fields["model"] = self.model
        if self.edits:
            fields["edits"] = dump_steps(self.edits)
        if self.decoder is not None:
            fields["decoder"] = dump_steps(self.decoder)
        return self.kind.name if not fields or fields == {self.kind.name: {}} else fields


def _author(spec: object, info: ValidationInfo) -> AuthorSpec:
    return AuthorSpec(spec, info.context)


DeclaredAuthor = Annotated[AuthorSpec, PlainValidator(_author), PlainSerializer(AuthorSpec.to_json)]
