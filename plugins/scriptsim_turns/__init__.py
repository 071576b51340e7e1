"""Who speaks next, and when a scene ends."""

import scriptsim
from scriptsim_turns import orders


@scriptsim.hookimpl
def register_turns(register: scriptsim.Register) -> None:
    register("round_robin", orders.RoundRobin)
    register("random", orders.Random)
