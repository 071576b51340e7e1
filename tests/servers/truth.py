"""The oracle, for an export with readings on `server:lab`."""

import torch
from oracle import assert_numbers_are_true, true_rows

from scriptsim.testing import fake_model


def as_read_by(model, run):
    """The export, as if this local model had made the server's readings, and with no others."""
    export = run.to_dict()
    readings = [one | {"model": model} for one in export["readings"] if one["model"] == "server:lab"]
    assert readings
    return export | {"readings": readings}


def assert_true_with_no_entropy(run):
    export = as_read_by(fake_model(), run)
    for reading in export["readings"]:
        for position, row in true_rows(reading):
            assert reading["tokens"][position]["entropy"] is None
            reading["tokens"][position]["entropy"] = torch.special.entr(row.exp()).sum().item()
    assert_numbers_are_true(export)
