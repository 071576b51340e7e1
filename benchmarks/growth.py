"""How time and memory grow at ten times the size: `python benchmarks/growth.py [DIMENSION ...]`.

Each figure is the large job's cost over the small one's, so 10 is in proportion. Time is CPU time.
"""

import json
import multiprocessing
import os
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from scriptsim.cli import app
from scriptsim.testing import WORDS, fake_model

LOOKING = [
    ("list", ["list"]),
    ("show", ["show", "1"]),
    ("export", ["export", "1", "--output", "out.json"]),
    ("page", ["export", "1", "--output", "out.html"]),
    ("report", ["report", "1"]),
]


def line(number):
    words = WORDS.split()
    return " ".join(words[(number * step * 7 + number // step) % len(words)] for step in range(1, 9))


def scene(turns, /, **keys):
    limits = {"turns": turns, "tokens_per_turn": 8, "context": 256}
    base = {"model": fake_model(), "seed": 1, "cast": {"Ann": "A.", "Bob": "B."}, "limits": limits}
    Path("scene.json").write_text(json.dumps(base | keys))
    return [("check", ["check", "scene.json"]), ("run", ["run", "scene.json"])]


def turns(size):
    later = [("fork", ["fork", "1", "--turn", str(size - 1)]), ("score", ["score", "1", "--model", fake_model(1)])]
    return [*scene(size, feedback={"echo": 0.5}, turns="mention"), *LOOKING, *later, ("verify", ["verify", "1"])]


def events(size):
    """An opening as long as the scene, and a change of settings at every turn."""
    changes = [{"turn": size + n, "set": {"decoder.temperature": 1 + n % 7 / 10}} for n in range(size)]
    opening = [{("Ann", "Bob")[n % 2]: line(n)} for n in range(size)]
    return [*scene(size, opening=opening, events=changes), ("fork", ["fork", "1", "--turn", str(2 * size - 1)])]


def cast(size):
    return [*scene(12, cast={f"P{n}": line(n) for n in range(size)}), *LOOKING, ("fork", ["fork", "1", "--turn", "11"])]


def runs(size):
    sweep = {"items": [f"{line(n)} {n}" for n in range(size // 2)], "decoder.temperature": [0.5, 1]}
    return [*scene(1, opening=[{"Ann": "{item}"}], sweep=sweep), *LOOKING, ("resume", ["resume", "1"])]


def file(size):
    said = [(("Ann", "Bob")[n % 2], line(n)) for n in range(size)]
    texts = {
        "txt": "".join(f"{name}: {text}\n" for name, text in said),
        "csv": "speaker,text\n" + "".join(f"{name},{text}\n" for name, text in said),
        "fountain": "".join(f"{name.upper()}\n{text}\n\n" for name, text in said),
        "json": json.dumps([{"role": name, "content": text} for name, text in said]),
        "jsonl": "".join(json.dumps({"name": name, "is_user": False, "mes": text}) + "\n" for name, text in said),
    }
    for suffix, text in texts.items():
        Path(f"chat.{suffix}").write_text(text)
    return [*((f"import {suffix}", ["import", f"chat.{suffix}"]) for suffix in texts), *LOOKING[1:4]]


USUAL = {turns: 200, events: 50, cast: 20, runs: 200, file: 3000}


def kilobytes(field):
    return next(int(row.split()[1]) for row in Path("/proc/self/status").read_text().split("\n") if field in row)


def costs(dimension, size):
    """Each command's seconds, and the megabytes that it adds at its peak."""
    found = {}
    with tempfile.TemporaryDirectory() as folder, open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.chdir(folder)
        for name, command in dimension(size):
            Path("/proc/self/clear_refs").write_text("5")  # forgets the peak
            held, began = kilobytes("VmRSS"), time.process_time()
            with redirect_stdout(nowhere), redirect_stderr(nowhere):
                assert not app(command, standalone_mode=False), command
            found[name] = (time.process_time() - began, (kilobytes("VmHWM") - held) / 1e3)
        os.chdir("/")
    return found


def compare(dimension):
    usual = USUAL[dimension]
    _, small, large = (costs(dimension, size) for size in (4, usual, 10 * usual))  # the first only warms up
    print(f"{dimension.__name__}, {usual:,} to {10 * usual:,}")
    for name, (seconds, megabytes) in large.items():
        print(f"  {name}: {seconds / small[name][0]:.1f} times, {seconds:.2f} s, {megabytes:.0f} MB more", flush=True)


if __name__ == "__main__":
    os.environ.pop("SCRIPTSIM_DB", None)
    for dimension in [one for one in USUAL if one.__name__ in sys.argv[1:]] or USUAL:
        (process := multiprocessing.get_context("spawn").Process(target=compare, args=(dimension,))).start()
        process.join()
