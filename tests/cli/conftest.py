import subprocess
import sys

import pytest
import yaml

from scriptsim import cli as command_line


@pytest.fixture
def file(scenario, tmp_path):
    """Write a scenario on the fake model, and give its path."""

    def write(**keys):
        path = tmp_path / "scene.yaml"
        path.write_text(yaml.safe_dump(scenario(**keys), sort_keys=False))
        return str(path)

    return write


@pytest.fixture
def cli(capfd, monkeypatch):
    """Call the command line in this process."""

    def call(*arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["scriptsim", *map(str, arguments)])
        monkeypatch.setattr("signal.signal", lambda *_: None)
        with pytest.raises(SystemExit) as ended:
            command_line.main()
        return subprocess.CompletedProcess(arguments, ended.value.code, *capfd.readouterr())

    return call


@pytest.fixture
def spawn():
    """Start the command line as a process of its own."""
    started = []

    def start(*arguments, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen([sys.executable, "-m", "scriptsim", *map(str, arguments)], **pipes | options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
