"""Time the real commands in a pseudo-terminal: `python benchmarks/tui.py`. It loads no model.

The long run and the large library are the recorded example, repeated.
"""

import argparse
import os
import pty
import select
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import closing
from pathlib import Path

import psutil

EXAMPLE = Path(__file__).parents[1] / "transcripts" / "example.db"
QUIET = 0.08  # seconds without output, after which a key has been answered
REPLAY_KEYS = {
    "next token": ["l"],
    "next row": ["j"],
    "next turn": ["]"],
    "page down": ["\x1b[6~"],
    "end, start": ["G", "g"],
    "colour": ["c"],
    "raw view": ["r"],
    "surprise": ["s"],
}
LIBRARY_KEYS = {"next run": ["j"], "page down": ["\x1b[6~"], "end, start": ["G", "g"]}


class Command:
    def __init__(self, arguments: list[str], size: tuple[int, int], sign: bytes) -> None:
        """Start it, and wait until `sign` has been painted."""
        self._fd, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, size[::-1])
        environment = os.environ | {"COLORTERM": "truecolor", "COLUMNS": str(size[0]), "LINES": str(size[1])}
        started = time.perf_counter()
        self._process = subprocess.Popen(
            [sys.executable, "-m", "scriptsim", *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
        )
        os.close(theirs)
        self.wait_for(sign)
        self.first_paint = time.perf_counter() - started
        self.megabytes = 0.0

    def wait_for(self, sign: bytes, key: str = "") -> None:
        output = b""
        os.write(self._fd, key.encode())
        while sign not in output:
            assert select.select([self._fd], [], [], 120)[0], f"{sign} was never painted"
            output += os.read(self._fd, 1 << 16)

    def drain(self, quiet: float, patience: float = 0) -> float:
        """Read until it falls quiet, and give the time of its last byte."""
        last, wait = time.perf_counter(), max(quiet, patience)
        while select.select([self._fd], [], [], wait)[0]:
            os.read(self._fd, 1 << 16)
            last, wait = time.perf_counter(), quiet
        self.megabytes = max(self.megabytes, psutil.Process(self._process.pid).memory_info().rss / 1e6)
        return last

    def answer(self, key: str) -> float:
        """Milliseconds from the key to the end of what it made the screen draw."""
        pressed = time.perf_counter()
        os.write(self._fd, key.encode())
        return 1000 * (self.drain(QUIET, patience=0.3) - pressed)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._fd)


def repeated(db: sqlite3.Connection, table: str, where: str, copies: int, **changes: str) -> None:
    """Add copies of some rows. The expressions that change their columns can use `n`, from 1."""
    columns = [changes.get(name, f'"{name}"') for _, name, *_ in db.execute(f"PRAGMA table_info({table})")]
    db.execute(
        f"WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {copies}) "
        f"INSERT INTO {table} SELECT {', '.join(columns)} FROM copies CROSS JOIN {table} WHERE {where}"
    )


def lengthen(path: Path, tokens: int) -> None:
    """Repeat run 1's turns until each of its readings has this many tokens."""
    with closing(sqlite3.connect(path)) as db, db:
        [[turns, entries]] = db.execute("SELECT count(*), max(last_entry) + 100 FROM turns WHERE run = 1")
        sizes = db.execute(
            "SELECT reading, count(*) FROM packed_tokens WHERE turn NOT NULL "
            "AND reading IN (SELECT id FROM readings WHERE run = 1) GROUP BY reading"
        ).fetchall()
        copies, turn = tokens // min(size for _, size in sizes), f"turn + n * {turns}"
        for reading, size in sizes:
            where = f"reading = {reading} AND turn NOT NULL"
            repeated(db, "packed_tokens", where, copies, position=f"position + n * {size}", turn=turn)
        moved = {name: f"{name} + n * {entries}" for name in ("entry", "first_entry", "last_entry")}
        for table in ("turns", "events"):
            repeated(db, table, "run = 1", copies, turn=turn, **moved)


def multiply(path: Path, runs: int) -> None:
    """Copy run 1's row and turns. The copies have no tokens, but for the last, which the library shows first."""
    with closing(sqlite3.connect(path)) as db, db:
        [[last]] = db.execute("SELECT max(id) FROM runs")
        repeated(db, "runs", "id = 1", runs - last, id=f"n + {last}", seed="n")
        repeated(db, "turns", "run = 1", runs - last, run=f"n + {last}")
        db.execute(f"UPDATE readings SET run = {runs} WHERE run = 1")


def measure(name: str, arguments: list[str], size: tuple[int, int], sign: bytes, keys: dict[str, list[str]]) -> None:
    paints = []
    for last in (False, False, False, False, True):
        command = Command(arguments, size, sign)
        paints.append(command.first_paint)
        if not last:
            command.close()
    command.drain(2)
    answers = {}
    for label, presses in keys.items():
        answers[label] = [command.answer(key) for key in (presses * 10)[:10]]
        command.drain(0.3)
    command.close()
    every = sorted(answer for times in answers.values() for answer in times)
    print(f"{name}, {size[0]}x{size[1]}: first paint {statistics.median(paints):.2f} s, {command.megabytes:.0f} MB")
    print(f"  keys: median {statistics.median(every):.0f} ms, 95th percentile {every[len(every) * 95 // 100]:.0f} ms")
    print("  " + ", ".join(f"{label} {statistics.median(times):.0f}" for label, times in answers.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        small, long, many = (shutil.copy(EXAMPLE, Path(folder) / name) for name in ("small.db", "long.db", "many.db"))
        lengthen(long, options.tokens)
        multiply(many, options.runs)
        print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
        for size in ((80, 24), (200, 60)):
            measure("the example", ["replay", "1", "--db", str(small)], size, b"entropy", {"next token": ["l"]})
            measure(f"{options.tokens:,} tokens", ["replay", "1", "--db", str(long)], size, b"entropy", REPLAY_KEYS)
            measure(f"{options.runs:,} runs", ["--db", str(many)], size, b" turns", LIBRARY_KEYS)


if __name__ == "__main__":
    main()
