"""Downloads that go wrong, against a small hub on loopback and a scratch cache."""

import errno
import hashlib
import json
import os
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import constants, file_download
from safetensors.numpy import save

from scriptsim import ModelError
from scriptsim.models import checkpoints
from scriptsim.models.pretrained import load_tokenizer

NAME, COMMIT = "acme/tiny", "c0ffee00" * 5
SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
FILES = {
    "config.json": b'{"model_type": "llama"}',
    "tokenizer.json": b'{"model": {"type": "BPE"}}',
    "chat_template.jinja": b"{{ messages }} and so on",
    "model.safetensors.index.json": json.dumps({"weight_map": dict(enumerate(SHARDS))}).encode(),
} | {shard: save({shard: np.ones(99)}) for shard in SHARDS}


class Hub(BaseHTTPRequestHandler):
    """The server's `refusal` answers paths that hold its first part, and `breaks` is a file that it cuts off."""

    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        name, status, headers = path.rpartition("/")[2], 200, {"X-Repo-Commit": COMMIT}
        if hub.refusal and hub.refusal[0] in path:
            _, status, headers, body = hub.refusal
        elif "/resolve/" in path:
            body, headers["ETag"] = FILES[name], hashlib.sha256(FILES[name]).hexdigest()
            hub.sent += [name] * (self.command == "GET")
        else:
            tree = [{"type": "file", "path": file, "size": len(data), "oid": file} for file, data in FILES.items()]
            body = json.dumps(tree if "/tree/" in path else {"id": NAME, "sha": COMMIT}).encode()
        self.send_response(status)
        for header in (headers | {"Content-Length": len(body)}).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body[:50] if name == hub.breaks else body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """huggingface_hub reads HF_ENDPOINT and HF_HOME only on import, so this sets what it makes of them."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.socket.listen(len(FILES))  # they are all fetched at once
        server.refusal, server.breaks, server.sent = None, None, []
        server.url, server.cache = f"http://127.0.0.1:{server.server_port}", tmp_path / "hub"
        for name, value in {
            "ENDPOINT": server.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(server.cache),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(file_download, "time", SimpleNamespace(sleep=lambda _: None, time=time.time))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def folder(tmp_path):
    for name, data in FILES.items():
        (tmp_path / name).write_bytes(data)
    return tmp_path


def locate(name=NAME, revision=None):
    """As a new process would."""
    checkpoints._from_hub.cache_clear()
    return checkpoints.locate(str(name), revision)


def assert_whole_after_fetching(hub, names):
    hub.sent.clear()
    assert {path.name: path.read_bytes() for path in locate().folder.iterdir()} == FILES
    assert set(hub.sent) == set(names)


def test_download_that_breaks_off_keeps_the_finished_files(hub):
    hub.breaks = SHARDS[1]
    with pytest.raises(ModelError, match=f"{NAME} .* from {hub.url}: peer closed connection"):
        locate()
    hub.breaks, kept = None, {path.name for path in hub.cache.glob("*/snapshots/*/*")}
    assert kept
    assert_whole_after_fetching(hub, FILES.keys() - kept)


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), RuntimeError(os.strerror(errno.ENOSPC))]
)
def test_full_disk_is_named(hub, monkeypatch, error):
    def fill(url, file, **_):
        file.write(b"half")
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(file_download, "http_get", fill)
        with pytest.raises(ModelError, match=f"into {hub.cache}: .*No space left.*HF_HOME"):
            locate()
    assert_whole_after_fetching(hub, FILES)


def test_without_a_network_only_what_is_on_disk_is_found(hub):
    found = locate()
    hub.shutdown()
    hub.server_close()
    assert locate() == found
    with pytest.raises(ModelError, match=f"from {hub.url}: .*refused"):
        locate("acme/other")


@pytest.mark.parametrize(
    ("refusal", "said"),
    [
        (("/resolve/", 401, {"X-Error-Code": "GatedRepo"}, b""), f"{NAME} is gated"),
        (("/api/", 401, {"X-Error-Code": "RepoNotFound"}, b""), f"no model '{NAME}'.*private"),
        (("/api/", 401, {"X-Error-Message": "Invalid credentials in Authorization header"}, b""), "HF_TOKEN"),
        (("/api/", 503, {}, b""), "from http.*503"),
        (("/api/", 200, {}, b"<p>Sign in to the wifi"), "Check the name and the network"),
    ],
)
def test_refusal_is_explained(hub, refusal, said):
    hub.refusal = refusal
    with pytest.raises(ModelError, match=said):
        locate()
    hub.refusal = None
    assert_whole_after_fetching(hub, FILES)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "chat_template.jinja", SHARDS[1]])
def test_file_cut_short_in_the_cache_is_fetched_again(hub, monkeypatch, name):
    path = locate().folder / name
    path.write_bytes(FILES[name][:-9])
    with monkeypatch.context() as patch:
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(ModelError, match=f"{path} is damaged or cut short.*offline"):
            locate()
    assert_whole_after_fetching(hub, [name])


@pytest.mark.parametrize(
    ("name", "listed"), [(SHARDS[1], True), (SHARDS[1], False), ("config.json", False), ("tokenizer.json", False)]
)
def test_file_missing_from_the_cache_is_fetched(hub, monkeypatch, name, listed):
    (locate().folder / name).resolve().unlink()
    if not listed:  # as when transformers filled the cache
        other = shutil.copytree(hub.cache, f"{hub.cache}2", symlinks=True, ignore=shutil.ignore_patterns("trees"))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", other)
    hub.refusal = ("/api/", 503, {}, b"")
    with pytest.raises(ModelError, match=r"not whole.*network"):
        locate()
    hub.refusal = None
    assert_whole_after_fetching(hub, [name])


def test_edit_in_the_cache_is_kept(hub):
    (locate().folder / "config.json").write_text("{}")
    assert (locate().folder / "config.json").read_text() == "{}"


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors.index.json", SHARDS[1]])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: os.truncate(path, 20)], ids=["missing", "cut"])
def test_fault_in_a_folder_names_the_file(folder, name, harm):
    harm(folder / name)
    with pytest.raises(ModelError, match=name) as caught:
        load_tokenizer(locate(folder))
    assert str(folder) in str(caught.value)
    (folder / name).write_bytes(FILES[name])
    assert locate(folder).folder == folder
