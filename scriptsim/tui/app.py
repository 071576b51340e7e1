"""The application: which screen is open, and what works on all of them."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.screen import ModalScreen, Screen

from scriptsim.errors import ScriptsimError
from scriptsim.plugin.progress import show_with
from scriptsim.store.run import Run
from scriptsim.store.store import Store
from scriptsim.tui.background import attempt
from scriptsim.tui.beginnings import Beginning
from scriptsim.tui.keys import keys_of
from scriptsim.tui.notice import Notice
from scriptsim.tui.palette import DARK, LIGHT
from scriptsim.tui.screens.compare import CompareScreen
from scriptsim.tui.screens.help import Help
from scriptsim.tui.screens.library import LibraryScreen
from scriptsim.tui.screens.loading import Loading
from scriptsim.tui.screens.replay import ReplayScreen
from scriptsim.tui.terminal import private_terminal

LIGHT_BACKGROUNDS = (";7", ";15")  # how COLORFGBG ends in a terminal that says it is light


class ScriptsimApp(App[ScriptsimError]):
    """Opens on the library, on the replay of `run`, or on the live scene that `beginning` starts."""

    TITLE = "scriptsim"
    CSS_PATH = "app.tcss"
    BINDINGS = [
        Binding("question_mark", "help", "Help", tooltip="Every key of this screen"),
        Binding("q", "quit", "Quit", tooltip="Everything is already stored"),
        Binding("ctrl+c", "quit", "Quit", show=False, tooltip="Everything is already stored"),
        Binding("T", "toggle_dark", "Light or dark", show=False),
    ]

    def __init__(self, store: Store, run: Run | None = None, *, beginning: Beginning | None = None) -> None:
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.store, self._first_run, self._beginning = store, run, beginning
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        light = os.environ.get("COLORFGBG", "").endswith(LIGHT_BACKGROUNDS)
        self.theme = "ansi-dark" if self.no_color else LIGHT.name if light else DARK.name

    def take_terminal(self) -> None:
        if not sys.stdout.isatty():
            raise ScriptsimError("this needs a terminal. `scriptsim show RUN` prints a script, and --help lists more.")
        show_with(lambda doing, unit: Notice(self, doing, unit))
        gc.freeze()  # or collections would pause the screen to go through every imported module
        with private_terminal():
            failure = self.run()
        if failure:
            raise failure
        if self.return_code:
            sys.exit(self.return_code)

    def on_mount(self) -> None:
        if self._first_run:
            self.replay(self._first_run)
        else:
            self.push_screen(LibraryScreen(self.store))
        if self._beginning:
            self.perform(self._beginning)

    def replay(self, run: Run) -> None:
        self.push_screen(ReplayScreen(self.store.run(run.id)))

    def compare(self, one: Run, other: Run) -> None:
        self.push_screen(CompareScreen(self.store.run(one.id), self.store.run(other.id)))

    def perform(self, beginning: Beginning) -> None:
        """Load the scene's models, and then play it over the present screen."""
        self.screen.post_message(ReplayScreen.Upstaged())
        loading = Loading(beginning.doing)
        self.push_screen(loading)
        self.run_worker(self._perform(beginning, loading), "perform")

    def go_back(self) -> None:
        if len(self.screen_stack) > 2:
            self.pop_screen()
        else:
            self.switch_screen(LibraryScreen(self.store))

    def action_help(self) -> None:
        if not isinstance(self.screen, ModalScreen):
            self.push_screen(Help(self.screen.HELP or "", keys_of(self.screen)))

    def action_toggle_dark(self) -> None:
        if not self.no_color:
            self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    def get_system_commands(self, screen: Screen[Any]) -> Iterator[SystemCommand]:
        for keys, binding, node in keys_of(screen):
            about = " · ".join(filter(None, [keys, binding.tooltip]))
            yield SystemCommand(binding.description, about, partial(self.run_action, binding.action, node))

    async def _perform(self, beginning: Beginning, loading: Loading) -> None:
        opened = await attempt(self, beginning.open)
        wanted = loading in self.screen_stack
        while loading in self.screen_stack:
            await self.pop_screen()
        if opened and wanted:
            from scriptsim.tui.screens.live import LiveScreen

            await self.push_screen(LiveScreen(opened.value, self.store))
        elif opened:
            await attempt(self, opened.value.close)

    def _handle_exception(self, error: Exception) -> None:
        """If the database fails under a screen, leave with its message and no traceback."""
        if isinstance(error, ScriptsimError):
            self.exit(error)
        else:
            super()._handle_exception(error)
