"""What every request passes first: who is asking, a bound on the body, where it is answered, and the clock."""

import logging
import re
import time
from contextlib import suppress
from functools import partial

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from collector.api.bodies import Bodies, replaying
from collector.api.gates import Gates
from collector.api.ignored import naming_ignored
from collector.api.problems import explained
from collector.api.routes import ingest
from collector.api.waiting import await_answer
from collector.app.service import Service
from collector.config import metrics
from model.errors import UnavailableError, UpriverError

log = logging.getLogger("upriver")

API = "/api/v1"
_INGEST = f"{API}/lineage"
# Where producers post when their URL ends in a slash, or has some or all of the path already.
_MEANT_FOR_INGEST = re.compile(r"/+(?:(?:api|v1)/+)*(?:(?:api|v1|lineage)/*)?")
# These only read, and are what the query server is for.
_QUESTION = re.compile(rf"GET (?:{API}/(?!status$|setup$)|/marquez/).*|POST {API}/(?:impact|check)(?:/.*)?", re.DOTALL)
# These are questions that may also store something, which only the collector's own process can.
_STORING_QUESTION = re.compile(rf"POST {API}/sql|(?:POST|DELETE) {API}/edits(?:/.*)?", re.DOTALL)
COMPLAINT_SECONDS = 60


class Middleware:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service
        self._bodies = Bodies(service.settings.max_body_bytes)
        self._gates = Gates(service, API)
        self._complained: dict[int, float] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        began = time.perf_counter()
        if ingesting := scope["method"] == "POST" and bool(_MEANT_FOR_INGEST.fullmatch(scope["path"])):
            scope["path"] = _INGEST
        try:
            await self._admit(_ingest if ingesting else self._app_for(scope), scope, receive, send)
        except ClientDisconnect:
            return
        except UpriverError as error:
            if ingesting:
                self._note_refusal(error)
            refusal = explained(error)
            if error.status == 401 and (sign_on := self._service.callers.sign_on):
                refusal.headers["WWW-Authenticate"] = sign_on.challenge(scope["path"])
            # A response that has begun cannot be taken back; the server then cuts it off.
            with suppress(RuntimeError):
                await refusal(scope, receive, send)
            return
        (metrics.ACKNOWLEDGE if ingesting else metrics.ANSWER.labels(route_path(scope))).observe(
            time.perf_counter() - began
        )

    def _app_for(self, scope: Scope) -> ASGIApp:
        asked = f"{scope['method']} {scope['path']}"
        if _QUESTION.fullmatch(asked):
            answering = self._service.graphs.answer if self._service.graphs else self._app
            return partial(await_answer, partial(self._gates.let_through, answering), self._service)
        return partial(await_answer, self._app, self._service) if _STORING_QUESTION.fullmatch(asked) else self._app

    async def _admit(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        scope["service"] = self._service
        # The query server gets requests that the collector has admitted.
        if "token" in scope:
            await app(scope, receive, send)
            return
        headers = dict(scope["headers"])
        scope["token"] = await self._service.callers.identify(scope["method"], scope["path"], headers)
        try:
            if (
                scope["method"] == "POST"
                and scope["token"]
                and not (app is _ingest and self._bodies.is_simple(headers))
            ):
                async with self._bodies.read(headers, receive) as body:
                    await app(scope, replaying(body, receive), send)
            else:
                await app(scope, receive, send)
        except MemoryError:
            raise UnavailableError("the collector is short of memory") from None

    def _note_refusal(self, error: UpriverError) -> None:
        """Most producers drop a refused event without showing why, so the log does, once a minute for each status."""
        metrics.REFUSED.labels(error.status).inc()
        if time.monotonic() > self._complained.get(error.status, 0):
            self._complained[error.status] = time.monotonic() + COMPLAINT_SECONDS
            log.warning("refused an event with %d: %a", error.status, str(error)[:500])


def route_path(scope: Scope) -> str:
    """The route that answered, here or in the query server."""
    return str(scope.get("route_path") or getattr(scope.get("route"), "path", "other"))


@naming_ignored
async def _ingest(scope: Scope, receive: Receive, send: Send) -> None:
    """A listener waits for each acknowledgement, so that one route is called without the web framework's layers."""
    scope["route"] = ingest.router.routes[0]
    answer = await ingest.post_event(Request(scope, receive))
    await answer(scope, receive, send)
