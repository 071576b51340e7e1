import json
import threading

import pytest
from servers.mock import Mock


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


@pytest.fixture
def mock():
    with Mock() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
