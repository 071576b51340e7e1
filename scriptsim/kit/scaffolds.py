"""Write a first scenario, or a first plugin package."""

import json
import keyword
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

import jinja2

from scriptsim.errors import ScriptsimError
from scriptsim.kit.json_schema import json_schema
from scriptsim.plugin.registry import KINDS, registry

SCHEMA_FILE = "scriptsim.schema.json"


def new_scenario(path: Path) -> Path:
    """Write `NAME/NAME.yaml`, or the file itself if it ends in .yaml, with the schema beside it."""
    file = path if path.suffix in (".yaml", ".yml") else path / f"{path.absolute().name}.yaml"
    text = _render("scenario.yaml", schema=SCHEMA_FILE, file=shlex.quote(file.name))
    schema = file.with_name(SCHEMA_FILE)
    _write({file: text} | ({} if schema.exists() else {schema: json.dumps(json_schema(), indent=1)}))
    return file


def new_plugin(folder: Path, kind: str) -> str:
    """Write a package that installs and passes its tests. Give the name that it registers."""
    name = folder.name.casefold().replace("-", "_").removeprefix("scriptsim_")
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name):
        raise ScriptsimError(f"{folder.name!r} cannot name a plugin. Use letters, digits, - and _, a letter first.")
    package, cls = f"scriptsim_{name}", name.title().replace("_", "")
    for found in (found for key in KINDS for found in registry().all(key)):
        if found.source == package or (found.kind.key, found.name) == (kind, name):
            raise ScriptsimError(f"{name!r} would clash with {found}. Choose another name.")
    values = {"name": name, "package": package, "kind": kind, "hook": KINDS[kind].hook}
    values["cls"] = f"{cls}Plugin" if keyword.iskeyword(cls) else cls
    files = {"pyproject.toml": "pyproject.toml", "README.md": "README.md"}
    files |= {f"{package}/__init__.py": "plugin.py", f"tests/test_{name}.py": "test.py"}
    _write({folder / file: _render(template, **values) for file, template in files.items()})
    return name


def _render(template: str, **values: str) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True)
    return environment.get_template(f"{template}.jinja").render(values)


def _write(files: Mapping[Path, str]) -> None:
    for path in files:
        if path.exists():
            raise ScriptsimError(f"{path} is already there. Choose another name, or remove it.")
    try:
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise ScriptsimError(f"cannot write {error.filename}: {error.strerror}.") from error
