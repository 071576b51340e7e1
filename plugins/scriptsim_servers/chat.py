"""Ask any server for one chat message."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

import scriptsim
from scriptsim_servers.connection import Connection
from scriptsim_servers.sampling import SAMPLERS, STEPS
from scriptsim_servers.settings import SHORTEST_SECRET, Server

HOSTED = ("openai", "chat")
HOTTEST = 2  # OpenAI's limit on the temperature
NOT_OPTIONS = ("think", "keep_alive", "format")  # Ollama ignores these among its options
ENDINGS = {"length": "limit", "content_filter": "filter"}


class Said(NamedTuple):
    text: str
    ended_by: str
    model: str


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    error: None = None  # a gateway's, when its provider broke off in the line


class _Completion(BaseModel):
    model: str = ""
    choices: list[_Choice] = Field(min_length=1)


class _OllamaReply(BaseModel):
    model: str
    message: _Message
    done_reason: str | None = None


def settings_for(server: Server, steps: Sequence[scriptsim.Use[Any]], limit: int, seed: int) -> dict[str, Any]:
    """Every field of the request but the model and the messages. Raise ValueError if a step cannot be among them."""
    if not server.model and server.kind in (*HOSTED, "ollama"):
        raise ValueError("the server's settings need a `model`: its own name for the one that is to write.")
    settings = SAMPLERS[server.kind].settings(steps) | {"seed": seed}
    if server.kind == "openai" and settings["temperature"] > HOTTEST:
        raise ValueError(f"the server takes a temperature of at most {HOTTEST}.")
    if server.kind == "llama.cpp":
        settings["mirostat"] = 0  # or one that it was started with would replace `samplers`
        order = [step.name for step in steps if step.name in STEPS]
        settings["samplers"] = order if "temperature" in order else [*order, "temperature"]  # which `greedy` sets
    length = {"openai": "max_completion_tokens", "ollama": "num_predict"}.get(server.kind, "max_tokens")
    return {key: value for key, value in (settings | {length: limit} | server.extra).items() if value is not None}


async def ask(connection: Connection, messages: Sequence[Mapping[str, str]], settings: Mapping[str, Any]) -> Said:
    server = connection.server
    body = {"model": server.model or "", "messages": messages, "stream": False}
    if server.kind == "ollama":  # its OpenAI-compatible route cannot switch off `top_k`, penalties or truncation
        options = dict(settings)
        body |= {"think": False, "truncate": False, "shift": False, "options": options}
        body |= {key: options.pop(key) for key in NOT_OPTIONS if key in options}
        if messages[0]["role"] != "system":  # or it adds its Modelfile's
            body["messages"] = [{"role": "system", "content": ""}, *messages]
        reply = await connection.ask(f"{server.root}/api/chat", body, _OllamaReply)
        message, reason, model = reply.message, reply.done_reason, reply.model
    else:
        base = server.url if server.kind in HOSTED and urlsplit(server.url).path else f"{server.root}/v1"
        completion = await connection.ask(f"{base}/chat/completions", {**settings, **body}, _Completion)
        message, reason, model = completion.choices[0].message, completion.choices[0].finish_reason, completion.model
    text = (message.content or message.refusal or "").strip()
    if not text and reason == "length":
        raise connection.error("used up its tokens, perhaps in reasoning. Raise limits.tokens_per_turn.")
    if server.key and len(server.key) >= SHORTEST_SECRET:
        text, model = connection.without_key(text), connection.without_key(model)
    return Said(text, ENDINGS.get(reason or "", "author"), model)
