import types

import pytest
from hypothesis import HealthCheck, settings

import scriptsim
from scriptsim import testing
from scriptsim.plugin.registry import registry

settings.register_profile(
    "quick", max_examples=30, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=1000, derandomize=False)


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="Many more kills, and cases of each property test.")


def pytest_configure(config):
    settings.load_profile("long" if config.getoption("--long") else "quick")


@pytest.fixture
def long(request):
    return request.config.getoption("--long")


@pytest.fixture(autouse=True)
def db(tmp_path, monkeypatch):
    """Each test has a default database of its own."""
    path = tmp_path / "runs.db"
    monkeypatch.setenv("SCRIPTSIM_DB", str(path))
    return path


@pytest.fixture
def scenario():
    """Make a small scenario on the fake model, with any keys changed."""

    def make(**keys):
        base = {"model": testing.fake_model(), "seed": 1, "cast": ["Ann", "Bob"]}
        return base | keys | {"limits": {"turns": 4, "tokens_per_turn": 12} | keys.get("limits", {})}

    return make


@pytest.fixture
def play(scenario):
    """Play such a scenario, and give its stored run."""
    return lambda **keys: scriptsim.run(scenario(**keys))


@pytest.fixture
def plug():
    """Register classes for one test: `plug("roles", mine=Mine)`, where `roles` ends the hook's name."""
    added = []

    def add(hook, **classes):
        def offer(register):
            for name, cls in classes.items():
                register(name, cls)

        module = types.ModuleType(f"test_plugin_{len(added)}")
        setattr(module, f"register_{hook}", scriptsim.hookimpl(offer))
        scriptsim.use_plugin(module)
        added.append(module)

    yield add
    for module in added:
        registry().remove(module, module.__name__)
