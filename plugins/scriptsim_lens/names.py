"""A head is named `layer.head`."""

import re
from typing import Annotated

from pydantic import BeforeValidator

import scriptsim


def split_head(name: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d{1,4})\.(\d{1,4})", name.strip(), re.ASCII)):
        raise scriptsim.ScriptsimError(f"{name!r} does not name a head. Write it as layer.head, like 5.1.")
    return int(found[1]), int(found[2])


def _checked(name: object) -> str:
    if not isinstance(name, str):
        raise ValueError(f"put the head {name!r} in quotes: as numbers, 7.1 and 7.10 would be the same.")
    try:
        return "{}.{}".format(*split_head(name))
    except scriptsim.ScriptsimError as error:
        raise ValueError(str(error)) from None


HeadName = Annotated[str, BeforeValidator(_checked)]
