"""Carry the plugins of this process to another machine, as source."""

import importlib
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from scriptsim.plugin.calling import blamed_on
from scriptsim.plugin.registry import Source, registry


@dataclass(frozen=True)
class Parcel:
    """A plugin file, or the whole top-level package that holds a plugin module."""

    source: Source
    files: dict[str, bytes]

    def unpack(self, folder: Path) -> None:
        """A plugin that is installed here too is used as it is."""
        source = self.source
        if not source.file and any(found.name == source.name for found in registry().sources.values()):
            return
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        if source.file:
            registry().add_file(folder / source.name)
            return
        sys.path.append(str(folder))
        with blamed_on(f"the plugin package {source.name}"):
            registry().add(importlib.import_module(source.name), source.name, source.version)


def parcels() -> list[Parcel]:
    """All but scriptsim's own, and those that have no file to be imported from."""
    own = {entry.module for entry in metadata.distribution("scriptsim").entry_points}
    packed = (Parcel(source, _files(source)) for source in registry().sources.values() if source.name not in own)
    return [parcel for parcel in packed if parcel.files]


def _files(source: Source) -> dict[str, bytes]:
    if source.file:
        return {source.name: source.file.read_bytes()}
    top = sys.modules.get(source.name.partition(".")[0])
    if source.name == "__main__" or not getattr(top, "__spec__", None):
        return {}
    assert top
    roots = [Path(root) for root in getattr(top, "__path__", None) or [str(top.__file__)]]
    return {
        path.relative_to(root.parent).as_posix(): path.read_bytes()
        for root in roots
        for path in [root, *root.rglob("*")]
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in path.relative_to(root).parts)
    }
