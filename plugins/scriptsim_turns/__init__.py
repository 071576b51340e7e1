"""Who speaks next, and when a scene ends."""

import scriptsim
from scriptsim_turns import by_model, mention, orders, stops


@scriptsim.hookimpl
def register_turns(register: scriptsim.Register) -> None:
    register("round_robin", orders.RoundRobin)
    register("order", orders.Order)
    register("random", orders.Random)
    register("manual", orders.Manual)
    register("mention", mention.Mention)
    register("moderator", by_model.Moderator)
    register("script", by_model.Script)
    register("free", by_model.Free)


@scriptsim.hookimpl
def register_stop_conditions(register: scriptsim.Register) -> None:
    register("turns", stops.Turns)
    register("tokens", stops.Tokens)
    register("time", stops.Time)
    register("phrase", stops.Phrase)
    register("measure", stops.Threshold)
    register("any", stops.AnyOf)
    register("all", stops.AllOf)
