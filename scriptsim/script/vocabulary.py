"""What the rest of scriptsim needs to know of a model's tokeniser."""

from collections.abc import Mapping, Sequence
from typing import Protocol


class Vocabulary(Protocol):
    """A model's tokens."""

    def __hash__(self) -> int: ...

    @property
    def token_bytes(self) -> Sequence[bytes]:
        """What each id spells. A token may hold only part of a character."""

    @property
    def controls(self) -> Mapping[str, int]:
        """Control tokens by their spelling, such as `<|im_end|>`."""

    @property
    def bos(self) -> str | None:
        """The control token that opens a text, if the model names one."""

    @property
    def adds_bos(self) -> bool:
        """Whether the tokeniser puts `bos` before every text."""

    @property
    def eos(self) -> Sequence[str]:
        """The control tokens that end a text."""

    def encode(self, text: str) -> list[tuple[int, str]]:
        """Tokenise text as it stands, adding nothing and parsing no control tokens.

        Each id comes with its share of the text. A character split over tokens goes to the last of them.
        """

    def render_chat(self, messages: Sequence[Mapping[str, str]]) -> str | None:
        """Apply the model's chat template, or give None if it has none or refuses these messages."""
