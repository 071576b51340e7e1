"""Notes on what a file lacks or gives away, so that nobody is surprised by it."""

from __future__ import annotations

import logging

import scriptsim


def note(text: str) -> None:
    logging.getLogger("scriptsim").warning(f"note: {text}")


def private_parts(run: scriptsim.Run) -> str:
    members = run.scenario["cast"].values()
    return " and ".join(f"{key}s" for key in ("persona", "secret") if any(member.get(key) for member in members))


def tell_of_headers(run: scriptsim.Run, format: str) -> None:
    if lost := private_parts(run):
        note(f"{format} leaves out the speakers' {lost}. json keeps them.")


def tell_of_disclosure(run: scriptsim.Run, format: str) -> None:
    if run.readings and (held := private_parts(run)):
        note(f"{format} holds the speakers' {held}. To share the script without them, use html.")


def tell_of_whispers(run: scriptsim.Run, fate: str) -> None:
    cast = set(run.scenario["cast"])
    if count := sum(turn.heard_by is not None and not cast <= set(turn.heard_by) for turn in run.turns):
        note(
            f"{count:,} turn{' was' if count == 1 else 's were'} whispered, or missed by someone off stage. "
            f"{fate}. Use --view SPEAKER for what one speaker heard, or json."
        )
