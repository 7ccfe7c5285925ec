"""The collector's side of the query server: the process that answers questions, so that none delays an acknowledgement.

In one process they would share the interpreter's lock, which one report can hold for hundreds of milliseconds.
The collector admits a question, and passes it on over HTTP on loopback, with the caller's rights and a key that only
the two processes know.
"""

import asyncio
import json
import os
import pickle
import secrets
import socket
import sys
from pathlib import Path
from typing import NamedTuple

import httpx2
import msgspec
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from collector.app.relay import WAITING, relay, request_like
from collector.config.settings import Settings
from graph.database import Address
from model.errors import UnavailableError

KEY, CALLER = "upriver-key", "upriver-caller"
WAITING_QUESTIONS = 2048
_PASSED_ON = ("accept", "content-type", "host", WAITING)


class QueryConfig(NamedTuple):
    settings: Settings
    neo4j: Address
    ledger: Path
    key: str


class QueryServer:
    def __init__(self, settings: Settings, neo4j: Address, ledger: Path) -> None:
        self._config = QueryConfig(settings, neo4j, ledger, secrets.token_hex())
        # The socket outlives the process, so a question that comes during a restart waits for the next one.
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=WAITING_QUESTIONS)
        self._url = httpx2.URL(f"http://127.0.0.1:{self._socket.getsockname()[1]}")
        self._http = httpx2.AsyncHTTPTransport(limits=httpx2.Limits(max_connections=None), trust_env=False)

    async def close(self) -> None:
        self._socket.close()
        await self._http.aclose()

    async def run(self) -> None:
        """It only reads, so it is simply killed at the end, whatever it is working on."""
        command = (sys.executable, "-P", "-m", "collector.query_process", str(self._socket.fileno()))
        process = await asyncio.create_subprocess_exec(
            *command,
            stdin=asyncio.subprocess.PIPE,
            pass_fds=[self._socket.fileno()],
            env={"MALLOC_ARENA_MAX": "1"} | os.environ,
            preexec_fn=os.setpgrp,
        )
        try:
            assert process.stdin
            process.stdin.write(pickle.dumps(self._config))
            raise UnavailableError(f"its process ended with code {await process.wait()}")
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = {name: value for name, value in Headers(scope=scope).items() if name in _PASSED_ON}
        headers |= {KEY: self._config.key, CALLER: json.dumps(msgspec.to_builtins(scope["token"]))}
        request = request_like(scope, self._url, headers, (await receive())["body"])
        try:
            await relay(await self._http.handle_async_request(request), scope, receive, send)
        except httpx2.TransportError as error:
            raise UnavailableError(f"the process that answers questions did not finish this one: {error!r}") from None
