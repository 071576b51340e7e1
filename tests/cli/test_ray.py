"""Sweeps on a real Ray, with two workers."""

import ipaddress
import json
import os
import pickle
import socket
import subprocess
import sys
import time
from unittest import mock

import psutil
import pytest
from oracle import assert_same_run

import scriptsim
from scriptsim.api.cluster.worker import Orders, Worker
from scriptsim.engine.models import Pinned
from scriptsim.plugin.parcels import parcels
from scriptsim.plugin.registry import registry

TRIP = """
import os, pathlib, signal, time
import scriptsim

FOLDER = pathlib.Path({folder!r})

class Trip(scriptsim.Measure):
    def measure(self, scene, turn):
        (FOLDER / f"{{os.getpid()}}.pid").touch()
        if scene.seed == 3 and (FOLDER / "kill").exists():
            (FOLDER / "kill").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        while scene.seed > 32 and (FOLDER / "hold").exists():
            time.sleep(0.05)
        if scene.seed == 2 and (FOLDER / "fail").exists():
            raise ValueError("tripped")
        return {{"seed": scene.seed}}

@scriptsim.hookimpl
def register_measures(register):
    register("trip", Trip)
"""
HEAD = """
import sys
from scriptsim.api.cluster.crew import connected
with connected(None):
    import ray
    print(ray.get_runtime_context().gcs_address, flush=True)
    sys.stdin.read()
"""
TWO_WORKERS = pytest.mark.skipif(psutil.cpu_count() < 2, reason="two workers need two CPUs")


@pytest.fixture(autouse=True)
def not_nice(monkeypatch):
    monkeypatch.setenv("RAY_worker_niceness", "0")  # or workers wait for the other tests' CPU


@pytest.fixture
def trip(tmp_path):
    """A plugin file that kills its process, waits or fails, while a file of that name is there."""
    path = tmp_path / "trip.py"
    path.write_text(TRIP.format(folder=str(tmp_path)))
    before = set(registry().sources)
    scriptsim.use_plugin(path)
    yield path
    [module] = set(registry().sources) - before
    registry().remove(sys.modules[module], path.name)


def assert_same(got, wanted):
    assert [run["run"]["seed"] for run in got] == [run["run"]["seed"] for run in wanted]
    for one, other in zip(got, wanted, strict=True):
        assert (one["run"]["status"], one["run"]["scenario"]) == ("finished", other["run"]["scenario"])
        assert_same_run(one, other)
        for reading, truth in zip(one["readings"], other["readings"], strict=True):  # the oracle passes over `top`
            for token, true in zip(reading["tokens"][1:], truth["tokens"][1:], strict=True):
                assert token["top"][0]["text"] == true["top"][0]["text"]


def wait_until(holds, process):
    while not holds():
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)


@TWO_WORKERS
def test_a_local_ray_gives_the_local_transcripts_though_a_worker_is_killed(file, spawn, trip, tmp_path, db):
    path = file(measures={"trip": {}}, sweep={"repeats": 4, "decoder.temperature": [0.7, 2.0]})
    wanted = [run.to_dict() for run in scriptsim.sweep(path, db=tmp_path / "local.db")]
    scriptsim.run(path, set={"sweep": {}, "seed": 9, "format": "chatml"})  # so that no id is a worker's own
    for mark in tmp_path.glob("*.pid"):
        mark.unlink()
    (tmp_path / "kill").touch()

    driver = spawn("run", "--ray", path, "--ray-cpus", "1", "--plugin", trip, "--json")
    wait_until(lambda: any(tmp_path.glob("*.pid")), driver)
    family = {child.pid for child in psutil.Process(driver.pid).children(recursive=True)} | {driver.pid}
    listening = [one.laddr.ip for one in psutil.net_connections() if one.pid in family and one.status == "LISTEN"]
    commands = [" ".join(one.info["cmdline"] or ()) for one in psutil.process_iter(["cmdline"]) if one.pid in family]
    out, err = driver.communicate()

    assert driver.returncode == 0, err
    assert listening
    assert all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in listening), listening
    assert not [command for command in commands if "dashboard/dashboard.py" in command]
    assert not (tmp_path / "kill").exists()
    assert len(list(tmp_path.glob("*.pid"))) >= 2
    assert_same([json.loads(line) for line in out.splitlines()], wanted)
    assert len(scriptsim.Store(db).runs()) == 1 + len(wanted)
    assert scriptsim.Store(db).rows("PRAGMA foreign_key_check") == []


@TWO_WORKERS
def test_a_killed_driver_resumes_on_a_running_ray_and_a_failed_run_with_it(
    file, spawn, trip, tmp_path, db, monkeypatch
):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # or Ray swaps loopback for the machine's address
    path = file(measures={"trip": {}}, limits={"turns": 1, "tokens_per_turn": 4}, sweep={"repeats": 66})
    wanted = [run.to_dict() for run in scriptsim.sweep(path, db=tmp_path / "local.db")]
    for name in ("hold", "fail"):
        (tmp_path / name).touch()
    with subprocess.Popen([sys.executable, "-c", HEAD], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as head:
        flags = ("--ray", head.stdout.readline().decode().strip(), "--ray-cpus", "1", "--plugin", trip)
        driver = spawn("run", path, *flags, "--json")
        driver.stdout.readline()
        driver.kill()
        driver.wait()
        kept = scriptsim.Store(db).runs()
        assert [run.status for run in kept] == ["finished", "failed", *["finished"] * 30]
        for name in ("hold", "fail"):
            (tmp_path / name).unlink()
        out, err = (resumed := spawn("resume", "last", *flags, "--json")).communicate()
    assert resumed.returncode == 0, err
    assert_same([json.loads(line) for line in out.splitlines()], wanted)


def test_a_plugin_package_works_where_it_is_not_installed(tmp_path, monkeypatch):
    package = tmp_path / "site" / "far_away"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("from far_away.trip import register_measures")
    (package / "trip.py").write_text(TRIP.format(folder="."))
    monkeypatch.syspath_prepend(package.parent)
    scriptsim.use_plugin(module := __import__("far_away"))
    packed = pickle.dumps([parcel for parcel in parcels() if parcel.source.name == "far_away"])
    registry().remove(module, "far_away")
    elsewhere = (
        "import pathlib, pickle, sys; from scriptsim.plugin.registry import registry; "
        "pickle.load(sys.stdin.buffer)[0].unpack(pathlib.Path(sys.argv[1])); print(registry().find('measures', 'trip'))"
    )
    found = subprocess.check_output([sys.executable, "-c", elsewhere, tmp_path / "worker"], input=packed)
    assert found.decode().strip() == "the measure 'trip' (from far_away)"


def test_address_where_no_ray_listens_is_refused(cli, file, db, monkeypatch):
    monkeypatch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)  # or Ray swaps loopback, as above
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        refused = cli("run", file(sweep={"repeats": 2}), "--ray", address)
    assert refused.returncode == 2 and f"cannot join a Ray at {address}" in refused.stderr
    assert not db.exists()


def test_ray_options_explain_themselves(cli, file, monkeypatch):
    assert "Add --ray." in cli("run", file(), "--ray-cpus", "2").stderr
    monkeypatch.setitem(sys.modules, "ray", None)
    missing = cli("run", file(sweep={"repeats": 2}), "--ray")
    assert missing.returncode == 2
    assert "Ray is not installed" in missing.stderr


@pytest.mark.parametrize(
    ("has_gpu", "device", "visible"), [(False, "auto", ""), (True, "auto", "0"), (False, "cuda", "0")]
)
def test_worker_takes_no_gpu_that_it_was_not_given(scenario, has_gpu, device, visible):
    with mock.patch.dict(os.environ, CUDA_VISIBLE_DEVICES="0"):
        Worker().prepare(Orders(scenario(device=device), Pinned(), [], has_gpu))
        assert os.environ["CUDA_VISIBLE_DEVICES"] == visible


@pytest.mark.parametrize("gpus", [1.5, 0.00001, -1, float("nan")])
def test_share_of_gpus_that_ray_cannot_give_is_refused(gpus):
    with pytest.raises(scriptsim.ScriptsimError, match="whole number"):
        scriptsim.Cluster(gpus=gpus)
