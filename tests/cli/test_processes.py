"""What only real processes show: signals, and what gets imported."""

import os
import signal
import socket
import subprocess
import sys

import scriptsim


def test_ctrl_c_keeps_all_that_was_shown_and_says_how_to_resume(spawn, file, db):
    process = spawn("run", file(limits={"turns": 100_000}), "--db", db)
    shown = process.stdout.read(200)
    process.send_signal(signal.SIGINT)
    shown += process.stdout.read()
    errors, run = process.stderr.read(), scriptsim.Store().run()
    assert (process.wait(), run.status) == (130, "interrupted")
    assert f"scriptsim resume 1 --db {db}" in errors and "Traceback" not in errors
    assert "".join(f"{turn.speaker}: {turn.text}\n\n" for turn in run.turns).startswith(shown.rstrip())


def test_model_that_cannot_be_downloaded_gets_a_clear_error(spawn, file, db, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{unused.getsockname()[1]}",
            "HF_HOME": str(tmp_path),
            "NO_PROXY": "127.0.0.1",
        }
        process = spawn("run", file(model="some/model"), env=os.environ | hub | {"HF_HUB_CACHE": str(tmp_path)})
        errors = process.communicate()[1]
    assert process.returncode == 2 and "could not be downloaded" in errors and "Traceback" not in errors
    assert not db.exists()


def test_looking_imports_no_torch(play, file):
    play()
    commands = [
        ["list"],
        ["show", "1"],
        ["export", "1"],
        ["check", file(decoder={"top_k": 2})],
        ["plugins"],
        ["--help"],
    ]
    more = [["report", "1"], ["export", "1", "--format", "html", "--view", "Ann"]]
    program = f"""
import sys
from scriptsim.cli import app
for command in {commands!r}:
    assert not app(command, standalone_mode=False)
assert not {{"numpy", "huggingface_hub", "httpx2", "ray"}} & set(sys.modules)  # each would double the wait
for command in {more!r}:
    assert not app(command, standalone_mode=False)
sys.exit(str({{"torch", "transformers", "numba"}} & set(sys.modules) or "light"))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr.endswith("light\n")
