"""The themes, and the styles that painted widgets use in each.

Scales rise steadily in lightness or run from blue to orange, so that they survive colour blindness.
"""

from dataclasses import dataclass

from rich.style import Style
from textual.theme import Theme

DARK = Theme(
    "scriptsim-dark",
    primary="#7cb7ff",
    secondary="#b49cf0",
    accent="#f2b45a",
    foreground="#dde1ea",
    background="#14161d",
    surface="#1b1e27",
    panel="#262a37",
    warning="#f2b45a",
    error="#f2798a",
    success="#63cfb0",
)
LIGHT = Theme(
    "scriptsim-light",
    primary="#1a5fb4",
    secondary="#6c46b8",
    accent="#a85500",
    foreground="#22252d",
    background="#fdfcf9",
    surface="#f3f1ea",
    panel="#e4e1d7",
    warning="#a85500",
    error="#b3203a",
    success="#0b7a5e",
    dark=False,
)


@dataclass(frozen=True)
class Palette:
    """`heat` runs from expected to astonishing, and `sway` from held back to favoured."""

    muted: Style
    faint: Style
    accent: Style
    bar: Style
    cursor: Style
    selected: Style
    heat: tuple[Style, ...]
    sway: tuple[Style, ...]
    speakers: tuple[Style, ...]
    authors: tuple[Style, ...]

    def speaker(self, number: int) -> Style:
        return self.speakers[number % len(self.speakers)]


def _styles(definitions: str) -> tuple[Style, ...]:
    return tuple(map(Style.parse, definitions.split(",")))


PLAIN, BOLD, ITALIC, FOUND, SLID_OUT = _styles("none, bold, italic, bold underline, strike dim")

ON_DARK = Palette(
    muted=Style.parse("#8f97ab"),
    faint=Style.parse("#5d657c"),
    accent=Style.parse("#f2b45a"),
    bar=Style.parse("#5b8fd6"),
    cursor=Style.parse("bold #14161d on #ffffff"),
    selected=Style.parse("on #2d3a57"),
    heat=_styles("none, on #1c304f, on #3a3c88, #ffffff on #94448a, #14161d on #f2a64a"),
    sway=_styles("#14161d on #7cb7ff, on #234672, none, on #664216, #14161d on #f2a64a"),
    speakers=_styles("#7cc4ff, #f2b45a, #63cfb0, #e99ad0, #e6df73, #b49cf0"),
    authors=_styles("none, on #1d4a73, on #6b4612, on #14574a, on #68305c, on #55551c"),
)
ON_LIGHT = Palette(
    muted=Style.parse("#666b78"),
    faint=Style.parse("#9a9b9c"),
    accent=Style.parse("#a85500"),
    bar=Style.parse("#6b9fe0"),
    cursor=Style.parse("bold #ffffff on #22252d"),
    selected=Style.parse("on #d3e2f8"),
    heat=_styles("none, on #fbf1c7, on #fbd38d, on #f59d72, #ffffff on #93306f"),
    sway=_styles("#ffffff on #1a5fb4, on #c3dcfa, none, on #fbd9a2, #ffffff on #b45a00"),
    speakers=_styles("#1a5fb4, #a85500, #0b7a5e, #a63a86, #756c00, #6c46b8"),
    authors=_styles("none, on #c3dcfa, on #fbd9a2, on #b7ead9, on #f3c9e6, on #ece89e"),
)
NO_COLOUR = Palette(
    muted=Style.parse("dim"),
    faint=Style.parse("dim"),
    accent=Style.parse("bold"),
    bar=Style.parse("none"),
    cursor=Style.parse("reverse not dim"),
    selected=Style.parse("reverse"),
    heat=_styles("dim, none, bold, underline, bold italic underline"),
    sway=_styles("dim italic, italic, none, bold, bold underline"),
    speakers=_styles("none"),
    authors=_styles("none, bold, underline, italic, bold underline, italic underline"),
)
