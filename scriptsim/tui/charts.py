"""Bars and columns in block characters."""

ACROSS, UPWARDS = " ▏▎▍▌▋▊▉█", " ▁▂▃▄▅▆▇█"


def bar(fraction: float, width: int) -> str:
    whole, eighths = divmod(_eighths(fraction, width), 8)
    return (ACROSS[-1] * whole + ACROSS[eighths]).rstrip() if fraction and width > 0 else ""


def column(fraction: float, height: int = 1) -> list[str]:
    """One character for each row, from the top."""
    eighths = _eighths(fraction, height)
    return [UPWARDS[max(min(eighths - 8 * row, 8), 0)] for row in reversed(range(height))]


def _eighths(fraction: float, cells: int) -> int:
    return max(round(min(fraction, 1) * cells * 8), 1)
