"""The user's servers, by name. No message here quotes what was written, as a key may be anywhere in it."""

import difflib
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import platformdirs
import yaml
from pydantic import BaseModel, ConfigDict, Field, JsonValue, SecretStr, ValidationError, field_validator

import scriptsim

FILE_VARIABLE, PREFIX = "SCRIPTSIM_SERVERS", "SCRIPTSIM_SERVER_"
NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,39}", re.ASCII)
HEADER_SAFE = re.compile(r"[!-~]+")
SHORTEST_SECRET = 8  # a shorter key is a placeholder, such as `ollama`, which other text may well hold


class Server(BaseModel):
    """One entry of `servers.yaml`. The manual describes each field."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    kind: Literal["llama.cpp", "vllm", "sglang", "ollama", "openai", "chat"]
    url: str
    key: SecretStr | None = None
    key_env: str | None = Field(None, repr=False)
    model: str | None = None
    tokenizer: str | None = None
    top: Annotated[int, Field(ge=1)] | Literal["all"] = 20
    whole_rows: bool | None = None
    bits: float | None = Field(None, gt=0)
    timeout: float = Field(120, gt=0)
    retries: int = Field(5, ge=0, le=100)
    in_flight: int = Field(4, ge=1, le=1000)
    extra: dict[str, JsonValue] = {}

    def __hash__(self) -> int:
        return hash(self.url)

    @field_validator("kind", mode="before")
    @classmethod
    def _in_any_case(cls, kind: object) -> str:
        return str(kind).lower()

    @field_validator("url")
    @classmethod
    def _is_plain(cls, url: str) -> str:
        try:
            parts = urlsplit(url)
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            sound = False
        if not (sound and HEADER_SAFE.fullmatch(url)):
            raise ValueError("it should be like http://localhost:8080")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("it may hold no password or query. Give a key as `key_env` or `key`")
        return url.rstrip("/")

    @property
    def root(self) -> str:
        return self.url.removesuffix("/v1")


def find(name: str) -> Server:
    """A variable comes before the file. The key is looked up, so the result has it as `key`."""
    if not NAME.fullmatch(name):
        raise scriptsim.ModelError(
            f"after `server:` comes a name from {_file()}, such as `server:lab`. A scenario cannot give an address."
        )
    variable = PREFIX + re.sub(r"\W", "_", name).upper()
    if text := os.environ.get(variable):
        return _validated(_parsed(text, variable), variable, Path())
    listed = _listed()
    if name not in listed:
        known = [other for other, settings in listed.items() if isinstance(settings, dict) and NAME.fullmatch(other)]
        known += [key[len(PREFIX) :].lower() for key in _variables()]
        others = f" There {'are' if len(known) > 1 else 'is'}: {', '.join(known)}." if known else ""
        raise scriptsim.ModelError(f"no server {name!r}. Describe it in {_file()}, or in {variable}.{others}")
    return _validated(listed[name], f"{_file()}: {name}", _file().parent)


def _file() -> Path:
    named = os.environ.get(FILE_VARIABLE)
    return Path(os.path.expanduser(named)) if named else platformdirs.user_config_path("scriptsim") / "servers.yaml"


def _variables() -> list[str]:
    return sorted(key for key in os.environ if key.startswith(PREFIX))


def _listed() -> dict[str, Any]:
    try:
        listed = _parsed(_file().read_bytes(), _file()) or {}
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not os.environ.get(FILE_VARIABLE):
            return {}
        raise scriptsim.ModelError(f"cannot read {_file()}: {error.strerror}.") from None
    if not isinstance(listed, dict):
        raise scriptsim.ModelError(f"{_file()} should map names to settings, as in `lab: {{kind: vllm, url: ...}}`.")
    return {str(name): settings for name, settings in listed.items()}


def _parsed(text: str | bytes, source: object) -> Any:
    try:
        _refuse_slips(yaml.compose(text, yaml.SafeLoader), source, depth=2)
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, LookupError) as error:
        mark = getattr(error, "problem_mark", None)
        raise scriptsim.ModelError(
            f"{source}{f':{mark.line + 1}' if mark else ''}: this is not valid YAML. Write `name: value` with plain "
            "spaces, not tabs, put a value with odd characters in quotes, and save it as UTF-8."
        ) from None


def _refuse_slips(node: yaml.Node | None, source: object, depth: int) -> None:
    """YAML allows both. Two entries run together would send one's key to the other, and a stray key would be shown."""
    seen = set()
    for name, value in node.value if depth and isinstance(node, yaml.MappingNode) else ():
        if str(name.value) in seen:
            raise scriptsim.ModelError(f"{source}:{name.start_mark.line + 1}: this is given twice. Keep one.")
        if isinstance(value, yaml.ScalarNode) and not value.style and value.end_mark.line > value.start_mark.line:
            raise scriptsim.ModelError(f"{source}:{value.end_mark.line + 1}: this should be like `name: value`.")
        seen.add(str(name.value))
        _refuse_slips(value, source, depth - 1)


def _validated(data: object, source: str, folder: Path) -> Server:
    try:
        server = Server.model_validate(data)
    except ValidationError as error:
        raise scriptsim.ModelError(f"{source}: {_first_fault(error)}") from None
    key = server.key.get_secret_value().strip() if server.key else ""
    if server.key_env and not (key := os.environ.get(server.key_env, "").strip() or key):
        raise scriptsim.ModelError(f"{source}: the variable that `key_env` names is not set.")
    if key and not HEADER_SAFE.fullmatch(key):
        raise scriptsim.ModelError(f"{source}: its key holds a space, or a character that is not ASCII.")
    for field in ("model", "tokenizer", "extra"):
        if len(key) >= SHORTEST_SECRET and key in str(getattr(server, field)):
            raise scriptsim.ModelError(f"{source}: its key is also in `{field}`, which runs store. Take it out.")
    tokenizer = server.tokenizer
    if tokenizer and tokenizer.startswith("."):
        tokenizer = str((folder / tokenizer).resolve())
    return server.model_copy(update={"key": SecretStr(key) if key else None, "tokenizer": tokenizer})


def _first_fault(error: ValidationError) -> str:
    detail = min(error.errors(), key=lambda detail: detail["type"] == "missing")  # a mistyped key explains that
    if not detail["loc"]:
        return "it should be a mapping, such as `{kind: llama.cpp, url: ...}`."
    field = str(detail["loc"][0])
    if field not in Server.model_fields:
        nearest = difflib.get_close_matches(field, Server.model_fields, n=1)
        advice = f"Did you mean `{nearest[0]}`?" if nearest else f"Choose from: {', '.join(Server.model_fields)}."
        return f"one of its settings is unknown. {advice}"
    return f"{field}: {detail['msg'].removeprefix('Value error, ').replace('Input should', 'it should')}."
