"""Runs as files."""

from __future__ import annotations

import json
from typing import BinaryIO

import scriptsim


class Json(scriptsim.Exporter):
    """Everything in the run: turns, events, and each reading's tokens with their alternatives."""

    def export(self, run: scriptsim.Run, file: BinaryIO) -> None:
        file.write(json.dumps(run.to_dict(), allow_nan=False).encode() + b"\n")


@scriptsim.hookimpl
def register_exporters(register: scriptsim.Register) -> None:
    register("json", Json)
