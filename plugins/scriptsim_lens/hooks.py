"""What the plugin registers. Each hook imports its own classes, so that `scriptsim --help` stays quick."""

from __future__ import annotations

import scriptsim


@scriptsim.hookimpl
def register_commands(register: scriptsim.Register) -> None:
    """Look inside the model, at any token of a run."""
    from scriptsim_lens.inspecting import Inspect

    register("inspect", Inspect)


@scriptsim.hookimpl
def register_panels(register: scriptsim.Register) -> None:
    from scriptsim_lens import panels

    register("lens", panels.LensPanel)
    register("attention", panels.AttentionPanel)
    register("trigrams", panels.TrigramsPanel)


@scriptsim.hookimpl
def register_edits(register: scriptsim.Register) -> None:
    from scriptsim_lens import edits

    register("ablate", edits.Ablate)
    register("rome", edits.Rome)


@scriptsim.hookimpl
def register_measures(register: scriptsim.Register) -> None:
    from scriptsim_lens.measure import AttentionMeasure

    register("attention", AttentionMeasure)
