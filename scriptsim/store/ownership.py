"""Who is writing a run, so that one whose writer has gone can be told from a live one."""

import json
import os
import socket
from itertools import count

import psutil

_numbers = count()
_held: set[str] = set()


def claim() -> str:
    """A name for a new writer. The start time tells this process from a later one that was given the same pid."""
    name = json.dumps([socket.gethostname(), os.getpid(), psutil.Process().create_time(), next(_numbers)])
    _held.add(name)
    return name


def release(writer: str) -> None:
    """A writer that met a full disk could not store that it stopped, and its process may live on."""
    _held.discard(writer)


def is_alive(writer: str | None) -> bool:
    """WAL works within one machine, so a writer on another is a copy's memory."""
    if writer is None:
        return False
    host, pid, started, *_ = json.loads(writer)
    if pid == os.getpid():
        return writer in _held
    try:
        process = psutil.Process(pid)
        same = host == socket.gethostname() and abs(process.create_time() - started) < 2
        return same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
