import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]
PLACES = {"scriptsim": "scriptsim", "plugins": "", "scenarios": "scriptsim/scenarios"}
PROGRAM = """
import scriptsim
from scriptsim.plugin.registry import registry
from scriptsim.scenario.loading import bundled_scenarios
assert scriptsim.load("loops").sweep["items"] and not registry().problems()
print(bundled_scenarios()["pirate-queen"])
"""


def test_wheel_holds_every_file_and_finds_its_scenarios_from_any_folder(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    wanted = {
        Path(place, path.relative_to(ROOT / folder)).as_posix()
        for folder, place in PLACES.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == wanted
        archive.extractall(site := tmp_path / "site")
    environment = os.environ | {"PYTHONPATH": str(site)}
    found = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, text=True)
    assert found.strip() == str(site / "scriptsim/scenarios/pirate-queen.yaml")
