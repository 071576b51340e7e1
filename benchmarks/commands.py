"""Time whole commands, as a user would start them: `python benchmarks/commands.py [JOB ...]`."""

import json
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from pydoc_data.topics import topics

import scriptsim
from scriptsim.testing import fake_model

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WORDS = " ".join(topics.values()).split()


def start(*arguments: object) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "scriptsim", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def timed(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    began, process = time.perf_counter(), start(*arguments)
    process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - began, usage.ru_maxrss / 1e3


def first_token() -> None:
    timed("run", "pirate-queen", "--set", "limits.turns=0")  # compiles, if need be
    times = []
    for _ in range(3):
        began, process, shown = time.perf_counter(), start("run", "pirate-queen"), b""
        while b"The ink is wet because " not in shown:
            shown += process.stdout.read1()
        times.append(time.perf_counter() - began)
        process.terminate()
        process.communicate()
    seconds, megabytes = timed("run", "pirate-queen")
    print(
        f"pirate-queen: first drawn token {statistics.median(times):.1f} s, whole {seconds:.0f} s, {megabytes:.0f} MB"
    )


def looking() -> None:
    example = ("--db", Path(__file__).parents[1] / "transcripts" / "example.db")
    for command in (
        ["--help"],
        ["check", "pirate-queen"],
        ["list", *example],
        ["show", 1, *example],
        ["export", 1, *example],
    ):
        print(f"{command[0]}: {statistics.median(timed(*command)[0] for _ in range(7)):.2f} s")


def late_turn() -> None:
    """With a short context, attention costs the same all through, so any growth is the engine's own."""
    ends = []
    scenario = {"model": fake_model(), "cast": {"Ann": "A.", "Bob": "B."}, "seed": 1, "feedback": {"echo": 0.5}}
    limits = {"turns": 2000, "tokens_per_turn": 12, "context": 256}
    scriptsim.run(
        scenario | {"limits": limits},
        on=lambda one: isinstance(one, scriptsim.TurnEnded) and ends.append(time.perf_counter()),
    )
    print(f"turns 1,800 to 2,000 take {(ends[-1] - ends[-201]) / (ends[300] - ends[100]):.2f} times turns 100 to 300")


def drafts() -> None:
    times = {}
    for drafts in ("false", "true", SMALL):
        run = scriptsim.run("inner-voices", set={"drafts": drafts, "limits.turns": 12})
        times[drafts] = run.seconds
        print(f"drafts {drafts}: {times['false'] / run.seconds:.2f}x, {run.drafts}")


def report() -> None:
    cast, limits = {"Ann": "A.", "Bob": "B."}, {"turns": 8, "tokens_per_turn": 30}
    scenario = {"model": fake_model(), "cast": cast, "limits": limits, "decoder": {"min_tokens": 30}}
    scriptsim.sweep(scenario | {"sweep": {"repeats": 250, "decoder.temperature": [0.5, 1, 1.5, 2]}})
    print(f"report on 1,000 runs: {timed('report', 'last')[0]:.1f} s")
    page = Path(os.environ["SCRIPTSIM_DB"]).with_name("report.html")
    print(f"  with the page: {timed('report', 'last', '--output', page)[0]:.1f} s")
    print(
        f"  by reading and turn: {timed('report', 'last', '-m', 'surprise', '--by', 'condition,reading,turn')[0]:.1f} s"
    )


def importing() -> None:
    chance, conversations, size = random.Random(0), [], 0
    while size < 100_000_000:
        nodes = {}
        for number in range(20):
            start = chance.randrange(len(WORDS) - 300)
            content = {"content_type": "text", "parts": [" ".join(WORDS[start : start + chance.randrange(5, 200)])]}
            message = {"author": {"role": ("user", "assistant")[number % 2]}, "content": content}
            nodes[str(number)] = {"parent": str(number - (3 if number == 11 else 1)), "message": message}
        conversations.append(json.dumps({"title": "Chat", "mapping": nodes, "current_node": "19"}))
        size += len(conversations[-1])
    (file := Path(os.environ["SCRIPTSIM_DB"]).with_name("conversations.json")).write_text(
        f"[{','.join(conversations)}]"
    )
    seconds, megabytes = timed("import", file)
    print(f"import of a 100 MB ChatGPT export: {seconds:.0f} s, {megabytes:.0f} MB")


def scoring() -> None:
    def lines(start: int) -> list[tuple[str, str]]:
        return [(("Ann", "Bob")[n % 2], " ".join(WORDS[start + 30 * n : start + 30 * n + 30])) for n in range(24)]

    ratios, file = [], Path(os.environ["SCRIPTSIM_DB"]).with_name("chat.json")
    for start in range(0, 12_000, 2000):
        opening = [{name: text} for name, text in lines(start)]
        played = scriptsim.run({"model": SMALL, "cast": ["Ann", "Bob"], "opening": opening, "limits": {"turns": 0}})
        file.write_text(json.dumps([{"role": name, "content": text} for name, text in lines(start + 1000)]))
        runs, began = scriptsim.import_file(file).runs, time.perf_counter()
        [scored] = scriptsim.score(runs, model=SMALL)
        ratios.append(
            len(scored.readings[0]) / (time.perf_counter() - began) / (len(played.readings[0]) / played.seconds)
        )
    print(f"score reads at {statistics.median(ratios):.2f} times the rate of an opening")


JOBS: list[Callable[[], None]] = [first_token, looking, late_turn, drafts, report, importing, scoring]

if __name__ == "__main__":
    for job in [job for job in JOBS if job.__name__ in sys.argv[1:]] or JOBS:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["SCRIPTSIM_DB"] = str(Path(folder) / "runs.db")
            # A command's peak memory counts that of the process which started it, so each job has a fresh one.
            (process := multiprocessing.get_context("spawn").Process(target=job)).start()
            process.join()
