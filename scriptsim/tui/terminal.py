"""Keep the terminal for the interface alone."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def private_terminal() -> Iterator[None]:
    """Send file descriptors 1 and 2 nowhere, and give Python's streams copies of them.

    Textual catches what is printed through `sys.stderr`, but not what native code and child processes write.
    """
    with ExitStack() as stack:
        nowhere = stack.enter_context(Path(os.devnull).open("wb"))
        for name in ("stdout", "stderr"):
            stream = getattr(sys, f"__{name}__")
            stream.flush()
            copy = stack.enter_context(os.fdopen(os.dup(stream.fileno()), "w", encoding="utf-8", errors="replace"))
            stack.callback(os.dup2, copy.fileno(), stream.fileno())
            os.dup2(nowhere.fileno(), stream.fileno())
            for attribute in (name, f"__{name}__"):
                stack.callback(setattr, sys, attribute, getattr(sys, attribute))
                setattr(sys, attribute, copy)
        yield
