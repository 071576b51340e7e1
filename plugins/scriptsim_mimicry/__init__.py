"""Self-mimicry: a model takes its own past lines as evidence of who is speaking. These measure and steer that."""

import scriptsim
from scriptsim_mimicry import echo


@scriptsim.hookimpl
def register_measures(register: scriptsim.Register) -> None:
    register("echo", echo.EchoMeasure)


@scriptsim.hookimpl
def register_feedback(register: scriptsim.Register) -> None:
    register("echo", echo.EchoFeedback)
