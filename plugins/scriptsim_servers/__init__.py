"""Models on servers. What talks to one is imported only once a scenario names it."""

import scriptsim
from scriptsim_servers.author import ServerAuthor
from scriptsim_servers.provider import Servers
from scriptsim_servers.shift import Shift


@scriptsim.hookimpl
def register_providers(register: scriptsim.Register) -> None:
    register("server", Servers)


@scriptsim.hookimpl
def register_authors(register: scriptsim.Register) -> None:
    register("server", ServerAuthor)


@scriptsim.hookimpl
def register_measures(register: scriptsim.Register) -> None:
    register("shift", Shift)
