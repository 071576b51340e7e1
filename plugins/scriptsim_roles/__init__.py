"""Who writes whose line: roles, and the authors that are not models."""

import scriptsim
from scriptsim_roles import authors, by_token, by_turn


@scriptsim.hookimpl
def register_roles(register: scriptsim.Register) -> None:
    register("fixed", by_turn.Fixed)
    register("swap", by_turn.Swap)
    register("deal", by_turn.Deal)
    register("alternate", by_token.Alternate)
    register("handover", by_token.Handover)
    register("relay", by_token.Relay)
    register("clones", by_token.Clones)


@scriptsim.hookimpl
def register_authors(register: scriptsim.Register) -> None:
    register("lines", authors.Lines)
    register("starts", authors.Starts)
    register("human", authors.Human)
