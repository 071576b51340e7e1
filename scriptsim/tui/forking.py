"""Offer what else could have come at a token, and start the fork that the user chooses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING

from scriptsim.script.tokens import Alternative
from scriptsim.store.browsing import Place
from scriptsim.store.store import Store
from scriptsim.tui import beginnings, wording
from scriptsim.tui.background import tell
from scriptsim.tui.beginnings import Choice
from scriptsim.tui.inspection import Inspection
from scriptsim.tui.screens.alternatives import Alternatives, Word
from scriptsim.tui.screens.choose import Choose

if TYPE_CHECKING:
    from scriptsim.tui.app import ScriptsimApp


@dataclass(frozen=True)
class Forking:
    app: ScriptsimApp
    seen: Inspection

    def offer(self, *, first: Alternative | None = None, extended: bool = False) -> None:
        """At a cue the choice is of speakers, unless it is tokens that were asked for."""
        seen, turn = self.seen, self.seen.passage.turn
        if seen.stop.part == "cue" and not (first or extended):
            self._offer_speakers()
            return
        said = turn.text.encode()[: seen.stop.start].decode(errors="ignore") if turn else ""
        dialog = Alternatives(
            f"Fork at turn {seen.passage.index}" if self._is_in_line else "Alternatives",
            f"{turn.speaker}: {said}" if turn and self._is_in_line else "",
            seen.alternatives,
            taken=seen.token.id if seen.token else None,
            first=first,
            extend=self._whole_words if seen.alternatives else None,
            at_once=extended,
        )
        self.app.push_screen(dialog, self._fork)

    def again(self) -> None:
        turn = self.seen.passage.turn
        if turn is None or turn.speaker is None:
            tell(self.app, "Only a speaker's line can be asked for again.")
        else:
            self.app.perform(beginnings.line_again(self.seen.document.run, turn.index))

    @property
    def _is_in_line(self) -> bool:
        turn = self.seen.passage.turn
        return bool(turn and turn.speaker and self.seen.stop.offset >= 0)

    def _fork(self, choice: Choice | None) -> None:
        seen = self.seen
        if choice and not self._is_in_line:
            tell(self.app, "A fork begins in a speaker's line, or at a speaker's name with f.")
        elif choice:
            before = seen.passage.stops[: seen.passage.stops.index(seen.stop)]
            tokens = [stop.token for stop in reversed(before) if stop.token]
            earlier = tuple(token.id for token in takewhile(lambda token: not token.text, tokens))[::-1]
            place = Place(seen.passage.index, seen.stop.start)
            self.app.perform(beginnings.other_text(seen.document.run, place, choice, earlier))

    def _offer_speakers(self) -> None:
        document, index = self.seen.document, self.seen.passage.index
        if index < len(document.scenario.get("opening", ())):
            tell(self.app, "The scenario says who speaks in the opening. Move right, and fork in the line.")
            return
        chances = {name: logprob for names, logprob in self.seen.candidates for name in names}
        options = [
            (name, wording.chance(chances.get(name)), name) for name in dict.fromkeys([*chances, *document.labels])
        ]

        def fork(speaker: str | None) -> None:
            if speaker:
                self.app.perform(beginnings.other_speaker(document.run, index, speaker))

        self.app.push_screen(Choose(f"Fork: who speaks turn {index}?", options), fork)

    def _whole_words(self) -> Sequence[Word]:
        from scriptsim.api.continuations import continuations

        run, own = self.seen.document.run, self.seen.passage.reading
        with Store(run.store.path) as store:
            [reading] = [reading for reading in store.run(run.id).readings if own and reading.id == own.id]
            return [word.tokens for word in continuations(reading, self.seen.stop.position)]
