"""Which process is writing a run, so that a killed run can be told from a live one."""

import json
import socket
from functools import cache

import psutil


@cache
def _identity(pid: int) -> str:
    # The start time tells a process from a later one that was given the same pid.
    return json.dumps([socket.gethostname(), pid, psutil.Process(pid).create_time()])


def this_process() -> str:
    return _identity(psutil.Process().pid)


def is_alive(writer: str | None) -> bool:
    """WAL works within one machine, so a writer on another is a copy's memory."""
    if writer is None:
        return False
    host, pid, started = json.loads(writer)
    try:
        process = psutil.Process(pid)
        same = host == socket.gethostname() and abs(process.create_time() - started) < 2
        return same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
