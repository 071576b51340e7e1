"""Self-mimicry: a model takes its own past lines as evidence of who is speaking. These measure and steer that."""

import scriptsim
from scriptsim_mimicry import control, echo, influence, loops, nudge, style, surprise


@scriptsim.hookimpl
def register_measures(register: scriptsim.Register) -> None:
    register("echo", echo.EchoMeasure)
    register("loops", loops.Loops)
    register("surprise", surprise.Surprise)
    register("style", style.Style)
    register("self_influence", influence.SelfInfluence)


@scriptsim.hookimpl
def register_feedback(register: scriptsim.Register) -> None:
    register("echo", echo.EchoFeedback)
    register("nudge", nudge.Nudge)
    register("blind", influence.Blind)
    register("amplify", influence.Amplify)
    register("thermostat", control.Thermostat)
    register("remind", control.Remind)
