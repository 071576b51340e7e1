import json

import pytest


@pytest.fixture(autouse=True)
def no_servers_of_the_users(tmp_path, monkeypatch):
    (file := tmp_path / "servers.yaml").touch()
    monkeypatch.setenv("SCRIPTSIM_SERVERS", str(file))
    return file


@pytest.fixture
def name_server(monkeypatch):
    """Make `server:lab` stand for these settings."""

    def name(**settings):
        monkeypatch.setenv("SCRIPTSIM_SERVER_LAB", json.dumps(settings))
        return "server:lab"

    return name
