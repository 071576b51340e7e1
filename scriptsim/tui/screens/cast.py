"""Direct the cast of a live scene: who speaks next, who is muted, and who writes whom."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import OptionList

from scriptsim.scenario.keys import join_key
from scriptsim.tui import wording
from scriptsim.tui.director import Director
from scriptsim.tui.screens.choose import Choose
from scriptsim.tui.screens.dialog import Dialog

NAME_WIDTH = 26
KEYS = (
    "enter speaks next · [@click=screen.mute]m mute[/] · [@click=screen.author]a author[/] · "
    "[@click=screen.swap]s swap authors[/] · esc close"
)


class Cast(Dialog[str]):
    """Gives the speaker who should have the floor."""

    BINDINGS = [
        Binding("m", "mute", "Mute"),
        Binding("a", "author", "Author"),
        Binding("s", "swap", "Swap authors"),
    ]

    def __init__(self, director: Director) -> None:
        super().__init__("Cast", Content.from_markup(KEYS))
        self._director = director
        self._names = list(director.stage.scenario.cast)
        self._options = OptionList(compact=True)

    def body(self) -> ComposeResult:
        yield self._options

    def on_mount(self) -> None:
        self._list()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.close(self._names[event.option_index])

    def action_mute(self) -> None:
        name = self._speaker
        self._director.order(
            lambda stage: stage.set({join_key("cast", name, "muted"): not stage.scenario.cast[name].muted}), self._list
        )

    def action_author(self) -> None:
        name, scenario = self._speaker, self._director.stage.scenario
        authors = list(scenario.all_authors)
        options = [(author, wording.short_model(scenario.model_of(author) or ""), author) for author in authors]
        dialog = Choose(f"Who writes {name}?", options, authors.index(scenario.cast[name].author))
        self.app.push_screen(dialog, lambda author: self._recast({name: author}) if author else None)

    def action_swap(self) -> None:
        name, cast = self._speaker, self._director.stage.scenario.cast

        def swap(other: str | None) -> None:
            if other:
                self._recast({name: cast[other].author, other: cast[name].author})

        if others := [(other, f"by {cast[other].author}", other) for other in cast if other != name]:
            self.app.push_screen(Choose(f"Swap {name}'s author with whose?", others), swap)

    @property
    def _speaker(self) -> str:
        return self._names[self._options.highlighted or 0]

    def _recast(self, authors: dict[str, str]) -> None:
        changes = {join_key("cast", name, "author"): author for name, author in authors.items()}
        self._director.order(lambda stage: stage.set(changes), self._list)

    def _list(self, _: object = None) -> None:
        highlighted = self._options.highlighted or 0
        self._options.set_options(
            Content.assemble(
                (wording.fitted(wording.one_line(name), NAME_WIDTH), "dim" if member.muted else "bold"),
                f" by {wording.one_line(member.author)}",
                ("  muted" * member.muted, "italic"),
            )
            for name, member in self._director.stage.scenario.cast.items()
        )
        self._options.highlighted = highlighted
