"""The base class of each kind of plugin. A subclass's fields are its YAML options.

Methods that are given a `Scene` or a `Line` may be `def` or `async def`. A plugin may be made anew at any time, as on
resume, fork or a change of its options, so it must keep no state but what its `observe` method builds up.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO, ClassVar, Literal, TypeAlias, TypeVar

from scriptsim.plugin.options import Options

if TYPE_CHECKING:
    from torch import Tensor
    from typer import Typer

    from scriptsim.engine.line import Line
    from scriptsim.engine.scene import Scene
    from scriptsim.files.incoming import IncomingFile
    from scriptsim.models.opened import OpenModel
    from scriptsim.models.protocol import Checkpoint, Model, Precision
    from scriptsim.models.served import ServedModel
    from scriptsim.plugin.uses import Use
    from scriptsim.scenario.schema import Scenario
    from scriptsim.script.conversations import Found
    from scriptsim.script.grammar import Grammar
    from scriptsim.script.sheets import Sheet
    from scriptsim.script.tokens import Token
    from scriptsim.script.turns import Turn
    from scriptsim.script.vocabulary import Vocabulary
    from scriptsim.store.reading import Reading
    from scriptsim.store.run import Run

T = TypeVar("T")
Later: TypeAlias = "Awaitable[T] | T"

# What a plugin must know to work out one token's new logit. A server can then be asked for less than a whole row.
#   own: only its old logit, and a higher one never gives a lower result.
#   likelier: also the likelier tokens' logits, and only to rule it out.
#   row: every token's log-probability.
#   logits: the raw logits, which log-probabilities give only up to a constant.
Needs = Literal["own", "likelier", "row", "logits"]


class Plugin(Options):
    """Anything that a hook registers."""

    def check(self, scenario: Scenario) -> None:
        """Raise ValueError if the options make no sense in this scenario. It is called before any model loads."""

    if not TYPE_CHECKING:  # or type checkers would accept any name

        def __setattr__(self, name, value):
            if not name.startswith("_"):
                raise AttributeError(f"a change to `{name}` would be lost on resume. Use `note`, `set` or `observe`")
            super().__setattr__(name, value)


class Roles(Plugin):
    """Decides who writes whose line. In a list of roles, each is given what the one before it decided."""

    needs: ClassVar[Needs] = "row"

    def assign(self, scene: Scene, authors: Mapping[str, str]) -> Later[Mapping[str, str]]:
        """Map every speaker to an author for this turn, given the mapping so far."""
        return authors

    def author(self, scene: Scene, assigned: str) -> Later[str]:
        """Name the author of the next token. It is asked before each one, after every `assign`."""
        return assigned

    def steer(self, logits: Tensor, line: Line) -> Later[Tensor]:
        """Change a row of logits before any feedback does, to hold an author to its part."""
        return logits

    def steers(self, speaker: str, author: str) -> bool:
        """Say whether `steer` may change this author's logits for this speaker."""
        return type(self).steer is not Roles.steer


@dataclass(frozen=True)
class Character:
    """A member of the cast, as a `Personas` plugin sees it. The persona is already in its chosen voice."""

    name: str
    label: str
    persona: str = ""
    secret: str = ""
    examples: tuple[str, ...] = ()


class Personas(Plugin):
    """Writes the header of a speaker's view. Speakers whose headers are equal share a view."""

    @abstractmethod
    def header(self, setting: str, speaker: Character, cast: Sequence[Character]) -> str:
        """Give the header's text. `cast` includes the speaker, and has every secret taken out."""


class Turns(Plugin):
    """Decides who speaks next."""

    @abstractmethod
    def next_speaker(self, scene: Scene, candidates: Sequence[str]) -> Later[str | None]:
        """Pick one of those who can speak, who come in cast order, or give None to end the scene."""

    def runs_on(self, line: Line, id: int) -> Later[bool]:
        """Say whether the line goes on past this newline token, which the decoder has just picked."""
        return False


class StopCondition(Plugin):
    """Ends a scene. It is asked before each turn after the opening, and before each token."""

    @abstractmethod
    def reason(self, scene: Scene) -> Later[str | None]:
        """Say why the scene should end now, or give None."""


class Observer(Plugin):
    """A plugin that has an instance for each speaker, and sees only that speaker's view."""

    needs: ClassVar[Needs] = "row"

    def observe(self, token: Token) -> None:
        """Take in the next token of the reading. Each is offered once, in order, before it could matter."""


class DecoderStep(Observer):
    """One step from the model's logits to a draw."""

    @abstractmethod
    def apply(self, logits: Tensor, line: Line) -> Later[Tensor]:
        """Map a row of float32 logits to another; `-inf` rules a token out. The row may be changed in place."""


class Feedback(Observer):
    """Watches a speaker and steers what it says next."""

    def before_turn(self, line: Line) -> Later[None]:
        """Act just before the speaker's cue, as with `line.aside`, `line.forget` or `line.set`."""
        return None

    def steer(self, logits: Tensor, line: Line) -> Later[Tensor]:
        """Change a row of logits before the decoder's first step. The row may be changed in place."""
        return logits

    def steers(self, speaker: str, author: str) -> bool:
        """Say whether `steer` may change this author's logits for this speaker."""
        return type(self).steer is not Feedback.steer

    def after_turn(self, line: Line) -> Later[None]:
        """Act once the speaker's line has ended and been measured. Given lines call neither this nor `before_turn`."""
        return None


class Measure(Plugin):
    """Gives numbers for each turn once it has ended. A `cheap` one is on in every scene."""

    cheap: ClassVar[bool] = False

    def names(self) -> Sequence[str] | None:
        """List the numbers that it can give, so that a mistyped one is caught early. None means that any might come."""
        return None

    @abstractmethod
    def measure(self, scene: Scene, turn: Turn) -> Later[Mapping[str, float]]:
        """Give finite numbers by name. Leave out any that the turn does not define."""

    def marks(self, turn: Turn) -> Mapping[str, Sequence[tuple[int, int]]]:
        """Point at `[start, stop)` ranges of the turn's characters, by name, for the replay to show."""
        return {}

    def observe(self, turn: Turn) -> None:
        """Take in a turn after it was measured. Each is offered once, in order."""


class Author(Plugin):
    """Supplies text. One that `draws` has a model, and `limits.tokens_per_turn` applies only to a `limited` one."""

    draws: ClassVar[bool] = False
    limited: ClassVar[bool] = True
    needs: ClassVar[Needs] = "own"  # `row` if it looks at a branch's logits

    def check_steps(self, steps: Sequence[Use[Any]]) -> None:
        """If it picks its own tokens by `line.steps`, raise ValueError for any that it cannot apply.

        It is given each list that it may meet, before the scene starts and before any change of settings.
        """

    def ready(self, line: Line) -> Later[bool]:
        """Say, before the cue, whether there is anything to write. If not, another speaker is picked."""
        return True

    @abstractmethod
    def extend(self, line: Line) -> Later[None]:
        """Add a little to the line with `line.write` or `line.draw`, or call `line.end` or `line.hand_to`."""


class Format(Plugin):
    """Decides how turns become text."""

    @abstractmethod
    def grammar(self, vocabulary: Vocabulary) -> Grammar | None:
        """Describe the format in this model's tokens, or give None if the model does not have it."""

    def own_views(self, labels: Sequence[str]) -> bool:
        """Say whether the text depends on who is looking, so that speakers with these labels can share no view."""
        return False


class Backend(Plugin):
    """Computes logits. `backend: auto` tries each from the highest `priority` down.

    Only one that `takes_edits` is offered an edited model, and it must then use `checkpoint.replaced`.
    """

    priority: ClassVar[int] = 0
    takes_edits: ClassVar[bool] = False

    @abstractmethod
    def load(self, checkpoint: Checkpoint, precision: Precision, device: str) -> Model | None:
        """Load the model, or give None if this back end cannot run it. `device` is as the scenario has it."""


class Provider(Plugin):
    """Reaches models in other processes. If it is registered as `lab`, it has the models named like `lab:NAME`.

    Its methods are given NAME, and raise `ModelError` for what the user can put right.
    """

    @abstractmethod
    def tokenizer(self, name: str) -> str:
        """Give the hub name or folder of the same model, without asking any server. Its weights need not be there."""

    @abstractmethod
    def connect(self, name: str) -> ServedModel:
        """Ask what is being served. It is called for each run: give the same object while the answer is the same."""


class Edit(Plugin):
    """Changes the weights of one author's model, in memory. In a list, each is given the model as edited so far."""

    def plan(self, model: OpenModel) -> Any:
        """Do whatever is costly or might not repeat exactly, and give the outcome as JSON data. The run stores it."""
        return None

    @abstractmethod
    def weights(self, model: OpenModel, plan: Any) -> Mapping[str, Tensor]:
        """Give new tensors, by the names of the network's parameters. The same plan must give the same ones."""


class Importer(Plugin):
    """Finds conversations in a file. Each is asked in turn, from the highest `priority` down.

    Of a zip archive, importers are offered the files whose names match any importer's `members`.
    """

    priority: ClassVar[int] = 0
    members: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def recognises(self, file: IncomingFile) -> bool: ...

    @abstractmethod
    def read(self, file: IncomingFile) -> Iterable[Found]:
        """Give each `Conversation`, and a `Skipped` for each thing left out. For a faulty file, call `file.refuse`."""


class Exporter(Plugin):
    """Writes a stored run as a file. It is the default for files that end in its `suffix`."""

    suffix: ClassVar[str] = ""

    @abstractmethod
    def export(self, run: Run, file: BinaryIO) -> None: ...


class Command(Plugin):
    """Adds `scriptsim NAME`. It cannot replace one of scriptsim's own."""

    @abstractmethod
    def app(self) -> Typer:
        """Give a typer app with one command, or several as subcommands."""


class Panel(Plugin):
    """Says more about the token under the TUI's cursor, in the inspector's place."""

    @abstractmethod
    def look(self, run: Run, reading: Reading, position: int) -> Sheet:
        """It runs on a thread of its own, one call at a time, so it may be slow."""
