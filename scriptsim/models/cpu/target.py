"""What the processor that numba compiles for can do, and the sizes that suit it."""

# mypy: disable-error-code="no-untyped-call, attr-defined"

import platform

from numba.core import config
from numba.core.codegen import get_host_cpu_features

_FEATURES = set((get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(","))

HAS_BFLOAT16_DOT = {"+avx512f", "+avx512bf16"} <= _FEATURES
HAS_FLOAT16 = "+f16c" in _FEATURES or platform.machine() in ("arm64", "aarch64")

# A tile's sums, ROWS by PANEL floats, fill three quarters of the vector registers: 32 of them, or 16 with AVX.
LANES, PANEL = (16, 64) if "+avx512f" in _FEATURES else (8, 16) if "+avx" in _FEATURES else (4, 16)
ROWS = 6
BLOCK = 8 * ROWS  # the rows of one task: their inputs stay in the second-level cache
PAGE = PANEL  # the tokens in a page of an attention cache, so that a head's keys are one panel
FLOAT = 4  # bytes
CACHE_LINE = 64
