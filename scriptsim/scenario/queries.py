"""What a report is asked, in a scenario's `report` key or on the command line."""

import math
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from scriptsim.plugin.options import Fault, Options
from scriptsim.scenario.grid import ITEM


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple | dict) else [value]


def split_bins(name: str) -> tuple[str, float | None]:
    """`token/10` is the column `token`, in bins 10 wide."""
    column, slash, width = name.rpartition("/")
    if not slash or (bounds := number_range(width)) is None:
        return name.strip(), None
    if not 0 < bounds[0] == bounds[1] < math.inf:
        raise Fault(f"a bin's width must be above 0, as in {column}/10.")
    return column.strip(), bounds[0]


def number_range(text: str) -> tuple[float, float] | None:
    """`3`, `3..7`, `3..` or `..7`, with both ends included."""
    low, dots, high = text.partition("..")
    with suppress(ValueError):
        return (float(low or "-inf"), float(high or "inf")) if dots else (float(low), float(low))
    return None


def _column(name: str) -> str:
    """An item's fields go by any letter case, as in `{item.NAME}`."""
    split_bins(name)
    return name.strip().casefold() if name.strip().casefold().startswith(f"{ITEM}.") else name


Column = Annotated[str, AfterValidator(_column)]


class Query(Options):
    """One table and its figure."""

    measure: str
    """A measure, a token's number or a probe."""
    title: str = ""
    by: Annotated[list[Column], BeforeValidator(_listed)] = []
    """What to group by. `NAME/WIDTH` puts a number in bins. Default: the condition, or else the speaker."""
    where: dict[Column, Annotated[list[str], BeforeValidator(_listed)]] = {}
    """Keep only these values of each column. A number may be a range, such as `2..5`."""
    against: Column | None = None
    """Give the slope against this number, in place of the mean."""
    control: str | None = None
    """The value that the others are compared with, or `none`. Default: `control`, or else the first swept value."""
    given: bool = False
    """Count given turns too. By default they count only where there are no others."""
