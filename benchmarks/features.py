"""Time each feature on a real model, for a short and a long script: `python benchmarks/features.py`.

A command and the TUI start cold, and load what they need. In Python the model has been used once already.
"""

import io
import json
import os
import tempfile
import time
from pathlib import Path

from commands import SMALL, WORDS, timed
from tui import Command

import scriptsim
import scriptsim_lens as lens

SIZES = {"short": 4, "long": 60}  # turns of 25 words


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def in_tui(*steps):
    """From the first key in an open replay to the last step's sign."""
    command = Command(["replay", "1"], (160, 40), b"entropy")
    command.answer("G")
    command.drain(0.5)
    taken = seconds(lambda: [command.wait_for(sign, key) for key, sign in steps])
    command.close()
    return taken


def scene(turns, start):
    lines = [" ".join(WORDS[start + 25 * n :][:25]) for n in range(turns)]
    opening = [{("Ann", "Bob")[n % 2]: line} for n, line in enumerate(lines)]
    limits = {"turns": 1, "tokens_per_turn": 24}
    return {"model": SMALL, "cast": ["Ann", "Bob"], "opening": opening, "decoder": {"min_tokens": 24}, "limits": limits}


def jobs(turns):
    """For each: a command, a Python call, and any keys of the TUI with what each leads to."""
    Path("scene.json").write_text(json.dumps(scene(turns, 20_000)))
    yield "run", ["run", "scene.json"], lambda: scriptsim.run(scene(turns, 30_000)), ()
    run = scriptsim.Store().run(1)
    print(f"({len(run.readings[0]):,} tokens)")
    again = [("a", b"live"), ("", b"finished")]
    yield "fork", ["fork", 1, "--turn", turns, "--seed", 2], lambda: scriptsim.fork(run, turns, seed=3), again
    gpt2 = "openai-community/gpt2"
    yield "score", ["score", 2, "--model", gpt2], lambda: scriptsim.score(run, model=gpt2), ()
    yield "verify", ["verify", 3], lambda: scriptsim.verify(3), ()
    yield "page", ["export", 1, "--format", "html"], lambda: scriptsim.export(run, io.BytesIO(), "html"), ()
    yield "report", ["report", 1], lambda: scriptsim.Report(run), ()
    panels = {"attention": b"all heads", "lens": b"Logit lens", "trigrams": b"Skip trigrams"}
    for number, (name, sign) in enumerate(panels.items()):
        keys = [("p", b"stored numbers"), ("\x1b[B" * number + "\r", sign)]
        call = getattr(lens, name)
        yield name, ["inspect", 1, name], lambda: call(lens.at(run, turns - number)), keys  # noqa: B023


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        warm = scriptsim.score(scriptsim.run(scene(1, 0), db="warm.db"), model="openai-community/gpt2")[0]
        lens.lens(lens.at(warm))
        scriptsim.Report(warm)
        for size, turns in SIZES.items():
            os.environ["SCRIPTSIM_DB"] = f"{size}.db"
            for name, command, call, keys in jobs(turns):
                times = f"command {timed(*command)[0]:.1f} s, Python {seconds(call):.2f} s"
                print(f"{size} {name}: {times}" + (f", TUI {in_tui(*keys):.1f} s" if keys else ""), flush=True)
