"""Run a real llama-server on loopback, for the tests and the `quantisation` experiment."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

PATIENCE = 120  # seconds


def program(name: str) -> str | None:
    """The one that `make test` installs, or else any on the PATH."""
    return shutil.which(name, path=Path(sys.prefix) / "llama.cpp" / "bin") or shutil.which(name)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(gguf: Path, *options: str, port: int = 0) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Give its address once it is ready, and its process."""
    port, log = port or free_port(), gguf.with_suffix(".log")
    url, threads = f"http://127.0.0.1:{port}", os.environ.get("OMP_NUM_THREADS", "-1")
    command = [program("llama-server"), "-m", gguf, "--host", "127.0.0.1", "--port", str(port), "-t", threads, *options]
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            deadline = time.monotonic() + PATIENCE
            while not _is_ready(url):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"llama-server did not start:\n{log.read_text(errors='replace')[-2000:]}")
                time.sleep(0.05)
            yield url, process
        finally:
            process.kill()


def _is_ready(url: str) -> bool:
    with suppress(httpx2.TransportError):
        return httpx2.get(f"{url}/health", trust_env=False).is_success
    return False
