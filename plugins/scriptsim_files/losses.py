"""Notes on what a format cannot hold, so that nobody takes its file for the whole run."""

from __future__ import annotations

import logging

import scriptsim

_log = logging.getLogger("scriptsim")


def tell_of_headers(run: scriptsim.Run, format: str) -> None:
    members = run.scenario["cast"].values()
    if lost := [f"{key}s" for key in ("persona", "secret") if any(member.get(key) for member in members)]:
        _log.warning(f"note: {format} leaves out the speakers' {' and '.join(lost)}. json keeps them.")


def tell_of_whispers(run: scriptsim.Run, fate: str) -> None:
    cast = set(run.scenario["cast"])
    if count := sum(turn.heard_by is not None and not cast <= set(turn.heard_by) for turn in run.turns):
        _log.warning(
            f"note: {count:,} turn{' was' if count == 1 else 's were'} whispered, or missed by someone off stage. "
            f"{fate}. Use --view SPEAKER for what one speaker heard, or json."
        )
