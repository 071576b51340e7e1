"""Every hook. Each is given `register`, and calls `register(name, cls)` for the classes that it offers.

The base classes are in the `scriptsim` package, and each one's docstring says what its methods must do.
"""

from collections.abc import Callable

import pluggy

hookspec = pluggy.HookspecMarker("scriptsim")
hookimpl = pluggy.HookimplMarker("scriptsim")

Register = Callable[[str, type], None]


@hookspec
def register_roles(register: Register) -> None:
    """Subclasses of `Roles`, for the `roles` key: who writes whose line."""


@hookspec
def register_personas(register: Register) -> None:
    """Subclasses of `Personas`, for the `personas` key: what each speaker's header says."""


@hookspec
def register_turns(register: Register) -> None:
    """Subclasses of `Turns`, for the `turns` key: who speaks next."""


@hookspec
def register_stop_conditions(register: Register) -> None:
    """Subclasses of `StopCondition`, for the `stop` key: when a scene ends."""


@hookspec
def register_decoder_steps(register: Register) -> None:
    """Subclasses of `DecoderStep`, for the `decoder` key: how logits become a choice."""


@hookspec
def register_feedback(register: Register) -> None:
    """Subclasses of `Feedback`, for the `feedback` key: what watches a speaker and steers it."""


@hookspec
def register_measures(register: Register) -> None:
    """Subclasses of `Measure`, for the `measures` key: numbers for each turn."""


@hookspec
def register_authors(register: Register) -> None:
    """Subclasses of `Author`, for the `authors` key: who supplies text."""


@hookspec
def register_edits(register: Register) -> None:
    """Subclasses of `Edit`, for an author's `edits` key: changes to its model's weights."""


@hookspec
def register_formats(register: Register) -> None:
    """Subclasses of `Format`, for the `format` key: how turns become text."""


@hookspec
def register_backends(register: Register) -> None:
    """Subclasses of `Backend`, for the `backend` key: what computes a model's logits."""


@hookspec
def register_providers(register: Register) -> None:
    """Subclasses of `Provider`, for models named like `server:lab`: what reaches a model in another process."""


@hookspec
def register_importers(register: Register) -> None:
    """Subclasses of `Importer`, for `scriptsim import`."""


@hookspec
def register_exporters(register: Register) -> None:
    """Subclasses of `Exporter`, for `scriptsim export --format`."""


@hookspec
def register_commands(register: Register) -> None:
    """Subclasses of `Command`, for `scriptsim NAME`."""


@hookspec
def register_panels(register: Register) -> None:
    """Subclasses of `Panel`, for the TUI's `p` key: more about the token under the cursor."""
