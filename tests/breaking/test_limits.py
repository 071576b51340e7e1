import pytest

from benchmarks.limits import CASES
from scriptsim import ScriptsimError
from scriptsim.cli import app


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused_and_nothing_is_stored(case, tmp_path, monkeypatch, db):
    monkeypatch.chdir(tmp_path)
    make, message = CASES[case]
    with pytest.raises(ScriptsimError, match=message):
        app(make(), standalone_mode=False)
    assert not db.exists()
