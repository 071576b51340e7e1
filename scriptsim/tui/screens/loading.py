"""Shown while a scene's models load."""

from textual.app import ComposeResult
from textual.widgets import LoadingIndicator, Static

from scriptsim.tui.screens.dialog import Dialog


class Loading(Dialog[None]):
    def __init__(self, doing: str) -> None:
        super().__init__(doing, "esc cancel")

    def body(self) -> ComposeResult:
        yield Static("Loading the model. The first time, it is downloaded.", id="about")
        yield LoadingIndicator()
