"""The one place where a plugin's failure is caught and given its name."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scriptsim.errors import PluginError, ScenarioError, ScriptsimError


class Suspended(BaseException):
    """A step is set aside, to be tried again. Like a cancellation, it passes through plugins."""


@contextmanager
def blamed_on(culprit: object, but: tuple[type[BaseException], ...] = ()) -> Iterator[None]:
    try:
        yield
    except but:
        raise
    except ScenarioError as error:
        raise PluginError(f"{culprit} failed: {error}") from error
    except (ScriptsimError, BrokenPipeError):
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        core = str(Path(__file__).parent.parent / "_")[:-1]
        theirs = [frame for frame in frames if not frame.filename.startswith((core, "<")) and not _is_plumbing(frame)]
        place = f" at {Path(theirs[0].filename).name}:{theirs[0].lineno}" if theirs else ""
        hint = ". Is an `await` missing, in an `async def`?" if "'coroutine'" in str(error) else ""
        raise PluginError(f"{culprit} failed{place}: {type(error).__name__}: {error}{hint}") from error


def _is_plumbing(frame: traceback.FrameSummary) -> bool:
    return not {"pluggy", "importlib", "pydantic", "typer", "contextlib.py"}.isdisjoint(Path(frame.filename).parts)
