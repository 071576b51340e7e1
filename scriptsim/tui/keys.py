"""The keys that work on a screen, for help and the command palette."""

from typing import NamedTuple

from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen


class Key(NamedTuple):
    """`keys` are all those that do the same; `node` runs the action."""

    keys: str
    binding: Binding
    node: DOMNode


def keys_of(screen: Screen[object]) -> list[Key]:
    """Those in the footer come first, and then those of the focused widget, the screen and the app."""
    found: dict[tuple[DOMNode, str], Key] = {}
    for node, binding, enabled, _ in sorted(
        screen.active_bindings.values(), key=lambda one: (not one.binding.show, one.node in (screen, screen.app))
    ):
        if enabled and binding.description and not binding.system and not binding.action.endswith("copy_text"):
            known, shown = found.get((node, binding.action)), screen.app.get_key_display(binding)
            found[node, binding.action] = Key(f"{known.keys} {shown}" if known else shown, binding, node)
    return list(found.values())
