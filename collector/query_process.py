"""The query server: the collector's own routes, with its stores and nothing else. See `app/query_server.py`.

Its settings come on standard input. When that closes, the collector is gone.
"""

import os
import pickle
import socket
import sys
import threading
from contextlib import suppress
from hmac import compare_digest

import msgspec
import uvicorn
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from collector.api.bodies import replaying, whole_body
from collector.api.middleware import route_path
from collector.api.problems import problem
from collector.app.query_server import CALLER, KEY, WAITING_QUESTIONS, QueryConfig
from collector.app.relay import ROUTE
from collector.app.service import Service
from collector.app.serving import http_config, tune_interpreter
from collector.auth.callers import Callers
from collector.auth.tokens import Token
from collector.config import event_loop, logs
from collector.mounts import application_with_mounts
from collector.queries.context import Stores
from graph.database import Database

# Acknowledging events comes first, but pull requests wait for answers. Against other busy processes, Linux gives this
# niceness two thirds of an equal share, where 10 would get a ninth.
NICENESS = 2


def for_the_collector(app: ASGIApp, config: QueryConfig) -> ASGIApp:
    async def admitted(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_route(message: Message) -> None:
            if message["type"] == "http.response.start":
                message = {**message, "headers": [*message["headers"], (ROUTE.encode(), route_path(scope).encode())]}
            await send(message)

        headers = Headers(scope=scope)
        if not compare_digest(headers.get(KEY, "").encode(), config.key.encode()):
            await problem(403, "this port is the collector's own; ask at the collector's address")(scope, receive, send)
            return
        scope["token"] = msgspec.json.decode(headers[CALLER], type=Token | None)
        scope["scheme"] = "https" if config.settings.tls_cert else "http"  # Redirects name the collector's address.
        with suppress(ClientDisconnect):
            await app(scope, replaying(await whole_body(receive), receive), with_route)

    return admitted


def _follow_collector() -> None:
    sys.stdin.buffer.read()
    os._exit(0)


def main() -> None:
    config: QueryConfig = pickle.load(sys.stdin.buffer)
    settings = config.settings
    logs.configure(settings.log_level, as_json=settings.log_json)
    os.nice(NICENESS)
    threading.Thread(target=_follow_collector, daemon=True).start()
    service, database = Service(settings, Callers(settings), lambda: settings), Database(config.neo4j)
    service.stores = Stores(database, settings.data, settings.conventions, settings.forget_uses_after, config.ledger)
    serving = http_config(for_the_collector(application_with_mounts(service), config), backlog=WAITING_QUESTIONS)
    tune_interpreter()
    event_loop.run(uvicorn.Server(serving).serve([socket.socket(fileno=int(sys.argv[1]))]))


if __name__ == "__main__":
    # A collector that was killed at once may not have sent all of the settings.
    with suppress(EOFError):
        main()
