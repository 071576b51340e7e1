"""Three ways into numba: instructions written in LLVM IR, kernels written in Python, and cached entry points."""

# mypy: disable-error-code="no-untyped-call"

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import numba
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin, register_jitable

P = ParamSpec("P")
R = TypeVar("R")
Builder = Any  # llvmlite's IRBuilder

NUMBA_TYPES: dict[Any, Any] = {int: numba.int64, float: numba.float32, bool: numba.boolean, None: numba.void}
# Kernels allocate nothing and work on bare addresses, so they need no reference counts.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
SOURCES = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))).hexdigest()


def lower(function: Any, result: Any, parameters: list[Any], build: Callable[..., Any]) -> None:
    """Make calls to `function` in a kernel emit what `build` does."""
    types = [NUMBA_TYPES[parameter] for parameter in parameters]
    template = type("Template", (ConcreteTemplate,), {"key": function, "cases": [NUMBA_TYPES[result](*types)]})
    infer_global(function, numba.types.Function(template))

    def emit(context: Any, builder: Builder, signature: Any, arguments: Any) -> Any:
        value = build(builder, *arguments)
        return context.get_dummy_value() if result is None else value

    lower_builtin(function, *types)(emit)


def instruction(build: Callable[Concatenate[Builder, P], R]) -> Callable[P, R]:
    """Turn a function that emits IR into one that kernels call. Its annotations are the types that they see."""
    signature = inspect.signature(build)
    _, *parameters = (parameter.annotation for parameter in signature.parameters.values())
    lower(build, signature.return_annotation, parameters, build)
    return cast(Callable[P, R], build)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Let compiled code call the function."""
    return register_jitable(**OPTIONS)(function)


def entry_point(function: Callable[P, R]) -> Callable[P, R]:
    """Compile the function for Python to call, without the GIL, and keep the code on disk."""
    # numba notices changes to the function's own file only, but it names its cache after the function.
    function.__qualname__ += f"_{SOURCES[:12]}"
    try:
        return cast(Callable[P, R], numba.njit(nogil=True, cache=True, **OPTIONS)(function))
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return cast(Callable[P, R], numba.njit(nogil=True, **OPTIONS)(function))
