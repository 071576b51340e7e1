import itertools
import multiprocessing.forkserver
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from cli.conftest import file  # noqa: F401

CALL = "from breaking.warm import command; command(*arguments, **options)"


@pytest.fixture(scope="session")
def server():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "breaking.warm"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
        patch.setenv("OMP_NUM_THREADS", "1")  # OpenMP's threads would not survive a fork
        multiprocessing.forkserver.ensure_running()
    return context


class Command:
    """The command line, in a process of its own."""

    def __init__(self, server, arguments, out, err, options):
        self.out, self._err = out, err
        given = ([*map(str, arguments)], {"SCRIPTSIM_DB": os.environ["SCRIPTSIM_DB"]}, out, err)
        self.process = server.Process(target=exec, args=(CALL, {"arguments": given, "options": options}), daemon=True)
        self.process.start()

    def wait(self):
        """Its exit status and its stderr."""
        self.process.join()
        errors = self._err.read_text() if self._err.exists() else ""
        assert "Traceback" not in errors, errors
        return self.process.exitcode, errors


@pytest.fixture
def start(server, tmp_path):
    numbers = itertools.count()

    def start(*arguments, out=None, **options):
        number = next(numbers)
        return Command(server, arguments, out or tmp_path / f"{number}.out", tmp_path / f"{number}.err", options)

    return start


@pytest.fixture
def assert_sound():
    def check(db):
        with closing(sqlite3.connect(db)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert connection.execute("PRAGMA foreign_key_check").fetchall() == []

    return check
