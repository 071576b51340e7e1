"""Who writes whose line: roles, and the authors that are not models."""

import scriptsim
from scriptsim_roles import authors, by_turn


@scriptsim.hookimpl
def register_roles(register: scriptsim.Register) -> None:
    register("fixed", by_turn.Fixed)
    register("swap", by_turn.Swap)


@scriptsim.hookimpl
def register_authors(register: scriptsim.Register) -> None:
    register("lines", authors.Lines)
    register("human", authors.Human)
