"""What Python tells the kernels, as numpy records. Memory is named by its address, and 0 means none."""

from typing import Any

import numpy as np

Record = Any

NORMALISE, MULTIPLY, REMEMBER, ATTEND = range(4)  # a step's operation
STORE, ADD, GELU, SWIGLU, LOGITS = range(5)  # what becomes of a product


def _record(*integers: str, floats: tuple[str, ...] = ()) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in integers] + [(name, np.float32) for name in floats], align=True)


STEP = _record(
    "operation",
    "final",  # whether it works only on the rows whose logits are wanted
    "next_reader",  # the index of the next step that reads much memory
    "source",
    "source_stride",  # in bytes, as all strides are
    "target",
    "target_stride",
    "rounded",  # whether the target holds bfloat16
    "weights",
    "bias",
    "columns",
    "kind",  # of the panels: the weights, or the cache
    # For NORMALISE:
    "centred",
    # For MULTIPLY:
    "depth",
    "ending",
    # For REMEMBER and ATTEND:
    "heads",
    "kv_heads",
    "head_size",
    "offset",  # of this layer in a page of the cache
    floats=("epsilon",),
)

# One pass through the steps.
BATCH = _record(
    "rows",
    "wanted",  # how many rows need logits
    "wanted_rows",  # int64[wanted]
    "logits",  # float32[wanted, vocabulary]
    "rotations",  # float32[rows, head size]: cosines, then sines
    "score_stride",
)

# Consecutive rows of one feed, which attend together.
SPAN = _record(
    "row",
    "count",
    "position",  # of the first, in its cache
    "pages",  # int64[]: the addresses of that cache's pages
)
