"""scriptsim's own JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import BinaryIO

import scriptsim


class JsonExporter(scriptsim.Exporter):
    """Everything in the run: turns, events, and each reading's tokens with their alternatives."""

    suffix = ".json"

    def export(self, run: scriptsim.Run, file: BinaryIO) -> None:
        file.write(json.dumps(run.to_dict(), allow_nan=False).encode() + b"\n")


class JsonImporter(scriptsim.Importer):
    """scriptsim's own JSON: one run or, as `run --json` prints them, several. Nothing is lost."""

    priority = 50

    def recognises(self, file: scriptsim.IncomingFile) -> bool:
        return file.has("format", "run")

    def read(self, file: scriptsim.IncomingFile) -> Iterator[scriptsim.Found]:
        for place, record in file.records:
            if not isinstance(record, dict):
                file.refuse(place, "this is not an exported run.")
            yield scriptsim.Exported(record, place)
