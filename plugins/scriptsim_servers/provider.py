"""The models named like `server:lab`."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import scriptsim

if TYPE_CHECKING:
    from scriptsim_servers.connection import Connection
    from scriptsim_servers.scoring import Scoring


class Servers(scriptsim.Provider):
    """A llama-server, vLLM or SGLang that your own settings name."""

    def tokenizer(self, name: str) -> str:
        server = _find(name)[1].server
        if tokenizer := server.tokenizer or server.model:
            return tokenizer
        raise scriptsim.ModelError(f"server:{name} needs a `tokenizer`: the hub name or folder of the model it serves.")

    def connect(self, name: str) -> scriptsim.ServedModel:
        kind, connection = _find(name)
        return _model(kind, connection, *kind.describe(connection))


def _find(name: str) -> tuple[type[Scoring], Connection]:
    from scriptsim_servers import llama, sglang, vllm
    from scriptsim_servers.connection import connection_to

    connection = connection_to(name)
    kinds: dict[str, type[Scoring]] = {"llama.cpp": llama.Llama, "vllm": vllm.Vllm, "sglang": sglang.Sglang}
    if connection.server.kind not in kinds:
        raise scriptsim.ModelError(
            f"server:{name} can write lines but cannot score them, so it cannot be a `model`. Declare it as "
            f"`authors: {{{name}: {{server: {name}}}}}`, and make that a speaker's `author`."
        )
    return kinds[connection.server.kind], connection


@lru_cache(maxsize=16)
def _model(kind: type[Scoring], connection: Connection, model: str, about: scriptsim.Served) -> Scoring:
    return kind(connection, model, about)
