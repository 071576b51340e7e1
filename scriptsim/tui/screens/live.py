"""A scene as it is played. It is the replay of a growing run, with the means to step in."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.binding import Binding

from scriptsim.api.stage import Stage
from scriptsim.engine.questions import Question
from scriptsim.errors import ScriptsimError
from scriptsim.scenario.loading import parse_assignments
from scriptsim.script.log import MODEL
from scriptsim.script.tokens import Prediction
from scriptsim.store.store import Store
from scriptsim.tui import beginnings, wording
from scriptsim.tui.background import attempt, tell
from scriptsim.tui.beginnings import Choice
from scriptsim.tui.director import Director, add_token
from scriptsim.tui.screens.alternatives import Alternatives
from scriptsim.tui.screens.ask import Ask
from scriptsim.tui.screens.cast import Cast
from scriptsim.tui.screens.choose import Choose
from scriptsim.tui.screens.replay import ReplayScreen
from scriptsim.tui.widgets.composer import Composer

LIVE_ACTIONS = {"write", "pick", "one_token", "cast", "settings", "finish"}
SETTINGS_HINT = """
For example:
  decoder.temperature=1.2       feedback.echo.gain=2
  decoder.min_p=  (removes it)  limits.turns=30"""


class LiveScreen(ReplayScreen):
    HELP = (
        "All that you do is stored with the run, and what you type gets its probabilities like any other text. "
        "The scene waits while you write or choose. If you leave, it can be resumed."
    )
    BINDINGS = [
        Binding("space", "play", "Pause", tooltip="Hold the scene, or let it go on"),
        Binding("w", "write", "Write", tooltip="A line, half a line or a whisper, as anyone"),
        Binding("p", "pick", "Pick", tooltip="Choose the next token from the alternatives"),
        Binding("at", "cast", "Cast", tooltip="Choose or mute the next speaker; swap authors"),
        Binding("equals_sign", "settings", "Set", tooltip="Change the decoder, feedback or limits"),
        Binding("a", "again", "Again", tooltip="Ask for this line again, as a fork"),
        Binding("full_stop", "one_token", "One token", show=False, tooltip="Add one, and pause"),
        Binding("P", "panel", "Panel", show=False, tooltip="Look inside the model. Tab goes there, to pick a row"),
        Binding("X", "finish", "End the scene", show=False),
        Binding("d", "compare", "Compare", tooltip="This run beside another"),
        Binding("R", "play_on", "Play on", tooltip="Resume the run; if it has finished, fork its end"),
        Binding("escape", "back", "Leave", show=False, tooltip="The scene can be resumed"),
        Binding("r", "raw", "Raw", show=False, tooltip="Exactly what this speaker's model saw, or back"),
        Binding("slash", "search", "Search", show=False, tooltip="Find text in the script"),
        Binding("t", "timeline", "Timeline", show=False, tooltip="Show or hide it. Tab goes there, to pick a point"),
        Binding("c", "colour(1)", "Colour", show=False, tooltip="By probability, surprise, rank, author, echo…"),
    ]

    def __init__(self, stage: Stage, store: Store) -> None:
        super().__init__(store.run(stage.run.id))
        self.stage, self.paused = stage, False
        self.director = Director(self, stage, self._pace, self._changed)
        scenario = stage.scenario
        authors = dict.fromkeys([MODEL, *scenario.authors, *scenario.all_authors])
        self.composer = Composer(scenario.cast, filter(scenario.model_of, authors))
        self._asked: Question | None = None

    @property
    def state(self) -> str:
        if self.stage.over:
            return super().state
        if self.stage.question:
            return "✎ your turn"
        if self.director.slow:
            return "… reading"
        return "‖ paused" if self._is_held else "● live"

    @property
    def _is_held(self) -> bool:
        return self.paused or (self.composer.display and not self.composer.is_early)

    def compose_below(self) -> ComposeResult:
        self.composer.display = False
        yield self.composer

    def on_mount(self) -> None:
        self.run_worker(self.director.serve, "director")  # type: ignore[arg-type]

    async def on_unmount(self) -> None:
        await attempt(self, self.stage.close)

    def on_screen_resume(self) -> None:
        self._changed()
        self.director.wake()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in LIVE_ACTIONS:
            return not (self.stage.over or self.composer.has_focus_within)
        return action not in ("play_on", "compare") or self.stage.over

    def on_replay_screen_upstaged(self) -> None:
        self.paused = True

    def action_play(self) -> None:
        if self.stage.over:
            super().action_play()
        elif self.stage.question:
            self._ask(self.stage.question)
        else:
            self._go_on(paused=not self.paused)

    def action_one_token(self) -> None:
        self.director.order(add_token)
        self._go_on(paused=True)

    def action_write(self) -> None:
        question, speakers, turns = self.stage.question, list(self.stage.scenario.cast), self.stage.turns
        if question:
            self._ask(question)
            return
        last = turns[-1].speaker if turns else None
        following = speakers[(speakers.index(last) + 1) % len(speakers)] if last else speakers[0]
        self.composer.open(last if self.stage.turn else following)
        self.update()

    def on_composer_written(self, event: Composer.Written) -> None:
        self._asked = None  # if the line is refused, the question stands
        self.director.order(event.writing.add_to)
        self._go_on(paused=self.paused and not (event.writing.then or self.composer.is_early))

    def on_composer_closed(self) -> None:
        self.view.focus()
        self.director.wake()
        self.update()

    def action_pick(self) -> None:
        def pick(choice: Choice | None) -> None:
            if choice:
                self.director.order(lambda stage: beginnings.put(stage, choice), lambda _: self._pick_again())

        def offer(prediction: Prediction) -> None:
            if self.is_active and (turn := self.stage.turn):
                lead_in = f"{turn.speaker}: {turn.text}"
                self.app.push_screen(Alternatives("Pick the next token", lead_in, prediction.top), pick)

        self._go_on(paused=True)
        self.director.order(Stage.peek, offer)

    def action_cast(self) -> None:
        def give_floor(speaker: str | None) -> None:
            if speaker:
                self.director.order(lambda stage: stage.start_turn(speaker))

        self.app.push_screen(Cast(self.director), give_floor)

    def action_settings(self) -> None:
        def change(text: str | None) -> None:
            try:
                if changes := parse_assignments([text.strip()] if text and text.strip() else []):
                    self.director.order(lambda stage: stage.set(changes))
            except ScriptsimError as error:
                tell(self, str(error), failure=True)

        settings = self.stage.scenario.to_json()
        now = {key: settings[key] for key in ("decoder", "feedback", "turns", "limits")}
        about = "".join(f"{key:<9}{wording.value_text(value)}\n" for key, value in now.items())
        self.app.push_screen(Ask("Change a setting, from now on", "KEY=VALUE", about + SETTINGS_HINT), change)

    def action_finish(self) -> None:
        self.director.order(Stage.stop)

    def action_back(self) -> None:
        """Escape also closes dialogs, and one press too many should not end the scene."""
        if self.stage.over:
            super().action_back()
            return
        options = [("Stay", "", False), ("Leave", "R resumes it from the library", True)]
        self.app.push_screen(Choose("Leave the scene?", options), lambda leave: self.app.go_back() if leave else None)

    def _pick_again(self) -> None:
        if self.stage.turn and self.is_active:
            self.action_pick()

    def _go_on(self, *, paused: bool) -> None:
        self.paused = paused
        self.view.action_end()
        self.director.wake()

    def _pace(self) -> float | None:
        return None if self._is_held or not self.is_active else 1 / self.speed

    def _changed(self) -> None:
        self.catch_up()
        self.update()
        question = self.stage.question
        if self.stage.over:
            if self.composer.is_early:
                self.composer.action_close()
            self.refresh_bindings()
        elif question and question is not self._asked and self.is_active and not self.director.busy:
            self._ask(question)

    def _ask(self, question: Question) -> None:
        def answer(text: str | None) -> None:
            if text is not None:
                self.director.order(lambda stage: stage.answer(text))
                self._go_on(paused=False)

        self._asked = question
        if question.choices:
            options = [(choice, "", str(number)) for number, choice in enumerate(question.choices, 1)]
            self.app.push_screen(Choose(question.prompt or question.speaker, options), answer)
        elif question.speaker in self.stage.scenario.cast:
            self.composer.open(question.speaker, question.prompt, asked=True)
        else:
            self.app.push_screen(Ask(question.speaker or "A question", "", question.prompt), answer)
