"""The real commands, in a real terminal."""

import os
import pty
import select
import shutil
import subprocess
import sys
import termios
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tui.driving import PATIENCE

EXAMPLE = Path(__file__).parents[2] / "transcripts" / "example.db"
REPORTING = """
import atexit, sys
atexit.register(lambda: print("heavy:", sorted({"torch", "numba", "transformers"} & sys.modules.keys())))
from scriptsim.cli import main
main()
"""
NOISY = """
import os, sys, warnings
from scriptsim.store.store import Store
from scriptsim.tui.app import ScriptsimApp
from scriptsim.tui.beginnings import Beginning

def load():
    os.write(1, b"scribble"), os.write(2, b"scribble"), print("scribble", file=sys.stderr), warnings.warn("scribble")
    raise OSError("unplugged")

ScriptsimApp(Store(), beginning=Beginning("Starting", load)).take_terminal()
print("afterwards")
"""


class Terminal:
    def __init__(self, fd):
        self.fd, self.output = fd, b""

    def expect(self, text, then=""):
        start, deadline = len(self.output), time.monotonic() + PATIENCE
        while text.encode() not in self.output[start:]:
            assert time.monotonic() < deadline, self.output[-2000:]
            if select.select([self.fd], [], [], 0.1)[0]:
                try:
                    self.output += os.read(self.fd, 65536)
                except OSError:
                    raise AssertionError(f"it exited, having written: {self.output[-3000:]!r}") from None
        os.write(self.fd, then.encode())


@contextmanager
def terminal(code, *arguments, **environment):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 130))
    inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
    process = subprocess.Popen(
        [sys.executable, "-c", code, *arguments],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=inherited | environment,
    )
    os.close(theirs)
    try:
        yield Terminal(ours)
        assert process.wait(PATIENCE) == 0
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        process.wait()
        os.close(ours)


def test_the_example_opens_with_no_model_and_looking_imports_no_torch(tmp_path):
    copy = shutil.copy(EXAMPLE, tmp_path)
    with terminal(REPORTING, "--db", copy, HF_HOME=str(tmp_path / "nothing"), HF_HUB_OFFLINE="1") as screen:
        screen.expect("fork of 1", then="\r")
        screen.expect("(scale", then="d")
        screen.expect("Compare with", then="\r")
        screen.expect("they part", then="f")
        screen.expect("Fork at turn", then="\x11")
        screen.expect("heavy: []")
    assert Path(copy).read_bytes() == EXAMPLE.read_bytes()


def test_nothing_that_loads_can_scribble_on_the_screen():
    with terminal(NOISY) as screen:
        screen.expect("unplugged", then="\x11")
        screen.expect("afterwards")
    assert b"scribble" not in screen.output


def test_without_a_terminal_or_with_a_wrong_speaker_play_exits_with_a_message(tmp_path):
    (path := tmp_path / "scene.yaml").write_text("cast: [Ann, Bob]")
    for arguments, message in [([], "needs a terminal"), (["--as", "Bobb"], "Did you mean 'Bob'?")]:
        done = subprocess.run(
            [sys.executable, "-m", "scriptsim", "play", path, *arguments], capture_output=True, text=True
        )
        assert (done.returncode, done.stdout) == (2, "") and message in done.stderr
