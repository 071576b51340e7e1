"""Tell the name of a model on a server, like `server:lab`, from a hub name or a folder."""

from scriptsim.errors import ModelError, PluginError
from scriptsim.plugin.options import Fault
from scriptsim.plugin.registry import Registered, registry


def provider_of(name: str) -> Registered | None:
    prefix, colon, _ = name.partition(":")
    if not colon or prefix not in {found.name for found in registry().all("provider")}:
        return None
    try:
        return registry().find("provider", prefix)
    except Fault as fault:
        raise PluginError(str(fault)) from None


def require_weights(name: str) -> None:
    if provider_of(name):
        raise ModelError(f"{name} is on a server, so its weights cannot be opened or edited. Use a local model.")
