"""Find plugins, through entry points or in single files, and look them up by kind and name."""

import importlib.util
import sys
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, partial
from hashlib import sha256
from importlib import metadata
from pathlib import Path
from typing import Any

import pluggy

from scriptsim import hookspecs
from scriptsim.errors import PluginError, unknown
from scriptsim.plugin import kinds
from scriptsim.plugin.calling import blamed_on
from scriptsim.plugin.mistakes import mistakes
from scriptsim.plugin.options import Fault


@dataclass(frozen=True)
class Kind:
    key: str
    noun: str
    hook: str
    base: type[kinds.Plugin]


KINDS = {
    kind.key: kind
    for kind in (
        Kind("roles", "roles plugin", "register_roles", kinds.Roles),
        Kind("personas", "personas plugin", "register_personas", kinds.Personas),
        Kind("turns", "turn policy", "register_turns", kinds.Turns),
        Kind("stop", "stop condition", "register_stop_conditions", kinds.StopCondition),
        Kind("decoder", "decoder step", "register_decoder_steps", kinds.DecoderStep),
        Kind("feedback", "feedback plugin", "register_feedback", kinds.Feedback),
        Kind("measures", "measure", "register_measures", kinds.Measure),
        Kind("authors", "kind of author", "register_authors", kinds.Author),
        Kind("edits", "edit", "register_edits", kinds.Edit),
        Kind("format", "format", "register_formats", kinds.Format),
        Kind("backend", "back end", "register_backends", kinds.Backend),
        Kind("provider", "provider", "register_providers", kinds.Provider),
        Kind("import", "importer", "register_importers", kinds.Importer),
        Kind("export", "export format", "register_exporters", kinds.Exporter),
        Kind("command", "command", "register_commands", kinds.Command),
        Kind("panel", "panel", "register_panels", kinds.Panel),
    )
}


@dataclass(frozen=True)
class Source:
    """A plugin package's module, or a plugin `file`."""

    name: str
    version: str
    file: Path | None


@dataclass(frozen=True)
class Registered:
    """A plugin class, and the package or file that it came from."""

    kind: Kind
    name: str
    cls: type[Any]
    source: str
    version: str

    def __str__(self) -> str:
        return f"the {self.kind.noun} {self.name!r} (from {self.source})"


class Registry:
    """Plugins by kind and name. The order in which they load never decides anything."""

    def __init__(self) -> None:
        self.failures: list[str] = []
        self.sources: dict[str, Source] = {}
        self._manager = pluggy.PluginManager("scriptsim")
        self._manager.add_hookspecs(hookspecs)
        self._found: dict[str, dict[str, list[Registered]]] = {key: defaultdict(list) for key in KINDS}

    def load_entry_points(self) -> None:
        """A broken package does not stop the rest. It is reported when a name cannot be found."""
        for entry in metadata.entry_points(group="scriptsim"):
            version = entry.dist.version if entry.dist else ""
            try:
                with blamed_on(f"the plugin package {entry.module}"):
                    self.add(entry.load(), entry.module, version)
            except PluginError as error:
                self.failures.append(str(error))

    def add_file(self, path: Path) -> None:
        if not path.is_file():
            raise PluginError(f"no plugin file {path}.")
        name = f"scriptsim_file_{sha256(bytes(path.resolve())).hexdigest()[:12]}"
        spec = importlib.util.spec_from_file_location(name, path)
        if spec is None or spec.loader is None:
            raise PluginError(f"{path} is not a Python file. A plugin file ends in .py.")
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        with blamed_on(f"the plugin file {path}"):
            spec.loader.exec_module(module)
        self.add(module, path.name, f"sha256:{sha256(path.read_bytes()).hexdigest()[:16]}", path.resolve())

    def add(self, plugin: object, source: str, version: str = "", file: Path | None = None) -> None:
        """Register a module or object with `@hookimpl` functions, in place of any earlier one of its `__name__`."""
        identity = getattr(plugin, "__name__", source)
        if earlier := self._manager.get_plugin(identity):
            self.remove(earlier, source)
        offers: list[Registered] = []
        try:
            with blamed_on(f"the plugin {source}"):
                self._manager.register(plugin, identity)
                self._check_hooks(plugin, source)
                others = [other for other in self._manager.get_plugins() if other is not plugin]
                for kind in KINDS.values():
                    register = partial(_offer, offers, kind, source, version)
                    self._manager.subset_hook_caller(kind.hook, others)(register=register)
        except PluginError:
            self._manager.unregister(plugin)
            raise
        for offer in offers:
            self._found[offer.kind.key][offer.name].append(offer)
        self.sources[identity] = Source(source, version, file)

    def remove(self, plugin: object, source: str) -> None:
        self.sources.pop(self._manager.get_name(plugin) or "", None)
        self._manager.unregister(plugin)
        for by_name in self._found.values():
            for name in list(by_name):
                by_name[name] = [found for found in by_name[name] if found.source != source]
                if not by_name[name]:
                    del by_name[name]

    def all(self, kind: str) -> list[Registered]:
        return [found for _, group in sorted(self._found[kind].items()) for found in group]

    def find(self, kind: str, name: str) -> Registered:
        by_name = self._found[kind]
        group = by_name.get(name) or by_name.get(name.strip().casefold())
        if not group:
            raise Fault(" ".join([unknown(KINDS[kind].noun, name, sorted(by_name)), *self.failures]))
        if len(group) > 1:
            sources = " and ".join(sorted(found.source for found in group))
            raise Fault(f"{sources} both register the {KINDS[kind].noun} {name!r}. Rename or remove one.")
        return group[0]

    def problems(self) -> list[str]:
        """Packages that failed to load, and names that clash."""
        clashes = []
        for kind, by_name in self._found.items():
            for name in by_name:
                try:
                    self.find(kind, name)
                except Fault as fault:
                    clashes.append(str(fault))
        return [*self.failures, *clashes]

    def _check_hooks(self, plugin: object, source: str) -> None:
        hooks = [caller.name for caller in self._manager.get_hookcallers(plugin) or ()]
        known = [kind.hook for kind in KINDS.values()]
        if not hooks:
            raise PluginError(f"the plugin {source} registers nothing. Mark a function with @scriptsim.hookimpl.")
        for hook in set(hooks) - set(known):
            raise PluginError(f"the plugin {source}: {unknown('hook', hook, known)}")


def _offer(offers: list[Registered], kind: Kind, source: str, version: str, name: str, cls: type) -> None:
    offer = Registered(kind, name, cls, source, version)
    for mistake in mistakes(cls, kind.base):
        raise PluginError(f"{offer} {mistake}")
    offers.append(offer)


@cache
def registry() -> Registry:
    """The plugins of this process."""
    plugins = Registry()
    plugins.load_entry_points()
    return plugins
