"""One server on loopback that answers as vLLM 0.36, SGLang 1.0, Ollama and a hosted API do, from the fake model."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import torch
from oracle import logprobs, tokenizer

from scriptsim.testing import fake_model


class Mock(ThreadingHTTPServer):
    """`faults` are the next replies, each a status, headers and a body. `heard` has each request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.name = f"http://127.0.0.1:{self.server_port}", fake_model()
        self.faults, self.heard, self.line, self.pause = [], [], "Ahoy.", 0
        self.busy = self.most_busy = 0
        self.lock = threading.Lock()

    def answer(self, path, body):
        message = {"role": "assistant", "content": self.line}
        match path:
            case "/v1/models":
                return {"data": [{"id": "fake", "root": "fake", "max_model_len": 2048}]}
            case "/tokenize":
                return {"tokens": tokenizer(self.name).encode(body["prompt"])}
            case "/v1/completions":
                return self.vllm(body)
            case "/generate":
                return self.sglang(body)
            case "/v1/chat/completions" | "/compatible/chat/completions":
                return {"model": "big-1", "choices": [{"message": message, "finish_reason": "stop"}]}
            case "/api/chat":
                return {"model": "big-1", "message": message, "done_reason": "stop"}

    def vllm(self, body):
        """The token that came is always listed, and first."""
        ids, rows = body["prompt"], logprobs(self.name, body["prompt"])
        assert max(body["logprobs"], body.get("prompt_logprobs", 0)) <= 20
        assert body["return_tokens_as_token_ids"]
        drawn = draw(rows[-1], body["temperature"], body.get("seed"))
        top = {f"token_id:{id}": rows[-1, id].item() for id in [drawn, *best(rows[-1], body["logprobs"])]}
        given = [
            {
                one: {"logprob": row[one].item(), "rank": int((row >= row[one]).sum())}
                for one in [id, *best(row, body.get("prompt_logprobs", 0))]
            }
            for id, row in zip(ids[1:], rows, strict=False)
        ]
        choice = {"logprobs": {"tokens": [f"token_id:{drawn}"], "top_logprobs": [top]}}
        return {"choices": [choice | {"prompt_logprobs": [None, *given] if "prompt_logprobs" in body else None}]}

    def sglang(self, body):
        """The first token that is asked about has no numbers, and those of the drawn one follow the temperature."""
        ids, settings, count = body["input_ids"], body["sampling_params"], body["top_logprobs_num"]
        rows, start = logprobs(self.name, ids), body["logprob_start_len"] % len(ids)
        last = (rows[-1] / settings["temperature"]).log_softmax(-1)

        def entries(row, some):
            return [[row[id].item(), id, None] for id in some]

        places = range(start + 1, len(ids))
        numbers = {
            "input_token_logprobs": [[None, ids[start], None], *(entries(rows[n - 1], [ids[n]])[0] for n in places)],
            "input_top_logprobs": [None, *(entries(rows[n - 1], best(rows[n - 1], count)) for n in places)],
            "output_token_logprobs": entries(last, [draw(last, 1, settings.get("sampling_seed"))]),
            "output_top_logprobs": [entries(last, best(last, count))],
        }
        return {"meta_info": numbers}


def best(row, count):
    return row.topk(count).indices.tolist()


def draw(row, temperature, seed):
    return int(
        torch.multinomial((row / temperature).softmax(-1), 1, generator=torch.Generator().manual_seed(seed or 0))
    )


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        mock, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        with mock.lock:
            mock.heard.append(
                {"time": time.monotonic(), "key": self.headers["Authorization"], "path": self.path, "body": body}
            )
            mock.busy += 1
            mock.most_busy = max(mock.most_busy, mock.busy)
        time.sleep(mock.pause)
        with mock.lock:
            mock.busy -= 1
            status, headers, reply = mock.faults.pop(0) if mock.faults else (200, {}, mock.answer(self.path, body))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass
