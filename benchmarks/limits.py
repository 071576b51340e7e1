"""Input past each stated limit, and how soon it is refused: `python benchmarks/limits.py`."""

import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

CAST = "cast: [Ann]\n"


def sparse(name, size):
    with Path(name).open("wb") as file:
        file.truncate(size)
    return name


def written(name, text):
    Path(name).write_text(text)
    return name


def scenario(text):
    return ["check", written("scene.yaml", text)]


def bomb():
    with zipfile.ZipFile("chats.zip", "w") as archive:
        archive.writestr("conversations.json", "[]")
        archive.infolist()[0].file_size = 2 * 10**9  # as its index says, which is all that may be read
    return ["import", "chats.zip"]


def chat(speakers):
    return ["import", written("chat.json", json.dumps([{"role": f"P{n}", "content": "Hi"} for n in range(speakers)]))]


ALIASES = "".join(f"k{n}: &k{n} [{', '.join([f'*k{n - 1}' if n else 'x'] * 9)}]\n" for n in range(12))
VALUES = f"[{', '.join(map(str, range(1, 1001)))}]"

# Each makes its files in the working folder, and gives a command. Beside it is what the error must say.
CASES = {
    "scenario's size": (lambda: ["check", sparse("scene.yaml", 10**10)], "at most 2 MB"),
    "scenario's size, as JSON": (lambda: ["check", sparse("scene.json", 10**10)], "at most"),
    "scenario's nesting": (lambda: scenario(f"{CAST}setting: {'[' * 10**6}"), "nested more than 32"),
    "scenario's aliases": (lambda: scenario(CAST + ALIASES), "aliases expanded"),
    "scenario's values": (lambda: scenario(f"{CAST}opening: [{'a,' * 900_000}]"), "100,000 values"),
    "cast": (lambda: scenario(f"cast: [{', '.join(f'P{n}' for n in range(1001))}]"), "1,000 speakers"),
    "sweep's runs": (lambda: scenario(f"{CAST}sweep: {{repeats: 1000000, seed: {VALUES}}}"), "10,000,000 runs"),
    "sweep's values": (lambda: scenario(f"{CAST}sweep: {{seed: {VALUES[:-1]}, 0]}}"), "1,000 values"),
    "items' size": (
        lambda: scenario(f"{CAST}setting: '{{item}}'\nsweep: {{items: {sparse('items.txt', 10**10)}}}"),
        "at most 20 MB",
    ),
    "card's size": (lambda: ["check", sparse("card.png", 10**10)], "at most 50 MB"),
    "import's size": (lambda: ["import", sparse("chat.txt", 10**10)], "at most 1,000 MB"),
    "import's unpacked size": (bomb, "at most 1,000 MB"),
    "import's nesting": (lambda: ["import", written("chat.json", "[" * 10**7)], "nested too deeply"),
    "import's cast": (lambda: chat(1001), "1,000 is the most"),
}

if __name__ == "__main__":
    for name, (make, message) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            command, began = [sys.executable, "-m", "scriptsim", *make()], time.perf_counter()
            process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
            error = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
            assert os.waitstatus_to_exitcode(status) == 2 and message in error, error
            seconds = f"{time.perf_counter() - began:.2f} s ({usage.ru_utime + usage.ru_stime:.2f} of CPU)"
            print(f"{name}: {seconds}, {usage.ru_maxrss / 1e3:.0f} MB", flush=True)
            os.chdir("/")
