"""Requests to one server: few at a time, each timed, tried again a few times, and with the key going nowhere else."""

import asyncio
import random
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from typing import Any, TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

import scriptsim
from scriptsim_servers.settings import Server, find

Reply = TypeVar("Reply", bound=BaseModel)

PASSING = {408, 409, 429, *range(500, 600)} - {501}  # statuses that another try may mend
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 30.0  # seconds
CONNECT_SECONDS = 10.0
QUOTED = 300  # characters of a server's own message

_opening = threading.Lock()


class _Passing(Exception):
    """A failure that may not happen again."""


class Connection:
    """Errors are stored with the run that they end, so they give neither the key nor the address."""

    def __init__(self, name: str, server: Server) -> None:
        self.name, self.server, self._loop = f"server:{name}", server, _own_loop()
        self._key = server.key.get_secret_value() if server.key else ""
        self._room = asyncio.Semaphore(server.in_flight)
        self._quiet_until = 0.0
        try:
            self._client = httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
                follow_redirects=False,
                trust_env=server.url.lower().startswith("https:"),  # a proxy could read a plain request
                timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
                limits=httpx2.Limits(max_connections=server.in_flight),
            )
        except (ValueError, ImportError, httpx2.InvalidURL):  # its message may show the proxy's password
            raise self.error(
                "cannot use the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY. "
                "It should be like http://proxy:3128, and socks5:// needs the package socksio."
            ) from None
        except OSError:
            raise self.error("cannot use the certificates in SSL_CERT_FILE or SSL_CERT_DIR.") from None

    async def ask(self, url: str, body: Mapping[str, Any], shape: type[Reply]) -> Reply:
        return await asyncio.wrap_future(self._start(url, body, shape, was_there=True))

    def greet(self, url: str, body: Mapping[str, Any] | None, shape: type[Reply]) -> Reply:
        """Ask and wait, before a run. A server that is not there at all is not waited for."""
        return self._start(url, body, shape, was_there=False).result()

    def error(self, problem: str) -> scriptsim.ModelError:
        return scriptsim.ModelError(self.without_key(f"{self.name} {problem}"))

    def without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]").replace(self._key.replace("/", r"\/"), "[key]") if self._key else text

    def _start(self, url: str, body: Mapping[str, Any] | None, shape: type[Reply], *, was_there: bool) -> Future[Reply]:
        return asyncio.run_coroutine_threadsafe(self._persist(url, body, shape, was_there), self._loop)

    async def _persist(self, url: str, body: Mapping[str, Any] | None, shape: type[Reply], was_there: bool) -> Reply:
        tries = self.server.retries + 1
        for attempt in range(tries):
            if attempt:
                await asyncio.sleep(min(FIRST_PAUSE * 2 ** (attempt - 1), LONGEST_PAUSE) * random.uniform(0.75, 1.25))
            try:
                return self._read(await self._send(url, body, was_there), shape)
            except _Passing as failure:
                problem = str(failure)
        raise self.error(f"{problem} (tried {f'{tries} times' if tries > 1 else 'once'}).")

    async def _send(self, url: str, body: Mapping[str, Any] | None, was_there: bool) -> httpx2.Response:
        async with self._room:
            while (pause := self._quiet_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            try:
                async with asyncio.timeout(self.server.timeout):
                    response = await self._client.request("GET" if body is None else "POST", url, json=body)
            except TimeoutError:
                raise _Passing(f"gave no answer within its `timeout` of {self.server.timeout:g} s") from None
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                problem = f"cannot be reached: {str(error) or type(error).__name__}"
                if not was_there and isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
                    raise self.error(f"{problem}. Start it, or check its `url`.") from None
                raise _Passing(problem) from None
            if response.status_code in PASSING:
                self._keep_quiet(_retry_after(response))
            return response

    def _keep_quiet(self, seconds: float) -> None:
        """`Retry-After` holds back every request to this server, not only the one that met it."""
        if seconds > self.server.timeout:
            raise self.error(f"asks to be left for {seconds:,.0f} s, which is longer than its `timeout`.")
        self._quiet_until = max(self._quiet_until, time.monotonic() + seconds)

    def _read(self, response: httpx2.Response, shape: type[Reply]) -> Reply:
        status = response.status_code
        if status in (401, 403):  # its message may show a part of the key
            advice = "Check its key, and what that may use." if self._key else "Give it a key, with `key_env` or `key`."
            raise self.error(f"refused the request ({status}). {advice}")
        if 300 <= status < 400:
            raise self.error(f"redirects ({status}), which is never followed. Set its `url` to the final address.")
        if status >= 400:
            problem = self._answered(response)
            advice = " Check its `url`, `kind` and `model`." * (status == 404)
            raise _Passing(problem) if status in PASSING else self.error(f"{problem}.{advice}")
        try:
            return shape.model_validate_json(response.content.decode(errors="replace"))  # a token may be half a letter
        except ValidationError:
            if b'"error"' in response.content:  # a gateway may send its status before it knows the outcome
                raise _Passing(self._answered(response)) from None
            raise self.error(f"did not answer as {self.server.kind} does. Check its `kind` and `url`.") from None

    def _answered(self, response: httpx2.Response) -> str:
        said = " ".join(self.without_key(_message(response)).split())[:QUOTED].rstrip(".")
        return f"answered {response.status_code}{said and ': '}{said}"


def connection_to(name: str) -> Connection:
    """The same for all runs while its settings are, so that they share its limits."""
    server = find(name)
    with _opening:
        return _connection(name, server)


_connection = cache(Connection)


@cache
def _own_loop() -> asyncio.AbstractEventLoop:
    """A local model keeps the engine's loop busy, and that must not count against a server's time."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="scriptsim-servers", daemon=True).start()
    return loop


def _retry_after(response: httpx2.Response) -> float:
    """The header holds seconds or a date."""
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(value)
        return max(0.0, mktime_tz(date) - time.time() if date else float(value))
    return 0.0


def _message(response: httpx2.Response) -> str:
    try:
        said = response.json()
    except ValueError:
        return "" if response.text.lstrip().startswith("<") else response.text  # a proxy's page shows the address
    for key in ("error", "message", "detail"):
        said = said.get(key, said) if isinstance(said, dict) else said
    return str(said)
