"""Find what is wrong with a plugin's class as it is registered, since much of it would never raise."""

import difflib
import inspect
from collections.abc import Callable, Iterator
from typing import Any, get_args

from scriptsim.plugin.kinds import Needs, Plugin
from scriptsim.plugin.options import Options

NEAR_MISS = 0.85


def mistakes(cls: type[Plugin], base: type[Plugin]) -> Iterator[str]:
    """Each one finishes a sentence that begins with the plugin's name."""
    if not (inspect.isclass(cls) and issubclass(cls, base)):
        yield f"must be a subclass of scriptsim.{base.__name__}. Give the class itself, to the hook of its kind."
        return
    if inspect.isabstract(cls):
        yield f"lacks the method {', '.join(sorted(cls.__abstractmethods__))}."
    if cls.__init__ is not base.__init__:
        yield "has `__init__`. Declare options as fields, and state as fields that start with `_`."
    for name in cls.model_fields:
        if hasattr(base, name) and not hasattr(Options, name):
            yield f"has an option `{name}`, which hides {base.__name__}.{name}. Rename it, or drop its annotation."
    if (needs := getattr(cls, "needs", None)) not in get_args(Needs) and hasattr(base, "needs"):
        yield f"has `needs = {needs!r}`. Choose from: {', '.join(get_args(Needs))}."

    called = [name for name in public_methods(base) if not hasattr(Options, name)]
    unused = [name for name in called if getattr(cls, name) is getattr(base, name)]
    for name in public_methods(cls):
        if name in called:
            if name not in unused and inspect.isfunction(method := inspect.getattr_static(cls, name)):
                yield from _misfits(name, method, getattr(base, name))
        elif name == "observe":
            yield "has `observe`, which only decoder steps, feedback and measures are offered."
        elif not hasattr(base, name):
            if meant := difflib.get_close_matches(name, unused, 1, NEAR_MISS):
                yield f"has a method `{name}`, which nothing calls. Did you mean `{meant[0]}`?"
            if unused == called:
                yield f"has a method `{name}`, which nothing calls. {base.__name__} has: {', '.join(called)}."


def public_methods(cls: type) -> list[str]:
    found = (item for owner in cls.__mro__ for item in vars(owner).items())
    return list({name: None for name, value in found if inspect.isfunction(value) and not name.startswith("_")})


def _misfits(name: str, method: Callable[..., Any], original: Callable[..., Any]) -> Iterator[str]:
    given, expected = inspect.signature(method), inspect.signature(original)
    if inspect.iscoroutinefunction(method) and not expected.return_annotation.startswith("Later"):
        yield f"has `async def {name}`, which is never awaited. Make it a plain `def`."
    names, wanted = list(given.parameters), list(expected.parameters)
    try:
        given.bind(*wanted)
        fits = names == wanted or set(names) != set(wanted)
    except TypeError:
        fits = False
    if not fits:
        yield f"has `{name}({', '.join(names)})`, where it needs `{name}({', '.join(wanted)})`."
