import json

import pytest

import scriptsim


@pytest.fixture
def bring(tmp_path):
    """Write text, bytes or JSON to a file of this name, and import it."""

    def imported(name, contents, **options):
        text = contents if isinstance(contents, str | bytes) else json.dumps(contents)
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return scriptsim.import_file(tmp_path / name, **options)

    return imported
