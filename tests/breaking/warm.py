"""Imported once by a server that then forks a process for each command, so that none waits for torch."""

import os
import resource
import sys

from scriptsim import cli, testing
from scriptsim.api import importing  # noqa: F401
from scriptsim.cli import following  # noqa: F401

testing.play().store.close()


def command(arguments, environment, out, err, *, file_limit=None, user=None):
    os.environ.update(environment)
    for descriptor, path in ((1, out), (2, err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    if file_limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    if user:
        os.setuid(user)
    sys.argv = ["scriptsim", *arguments]
    cli.main()
