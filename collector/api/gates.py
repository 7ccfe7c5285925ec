"""Holds a gate's question for the events that its answer cannot see: those in Kafka, and a reader's collector's."""

import re
import time
from typing import Any

import httpx2
from starlette.datastructures import MutableHeaders, QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from collector.app.relay import WAITING
from collector.app.service import Service
from collector.queries.freshness import WAIT_SECONDS

_NO = ("false", "0", "no", "off", "f", "n")


class Gates:
    def __init__(self, service: Service, api: str) -> None:
        self._service, self._api = service, api
        self._path = re.compile(rf"{api}/(?:impact|check)(?:/.*)?", re.DOTALL)

    async def let_through(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        # What a caller says under this name is not passed off as ours.
        if self._service.graphs or self._service.settings.role == "reader":
            del (headers := MutableHeaders(scope=scope))[WAITING]
            if self._is_gate(scope):
                if reason := await self._what_waits(headers):
                    headers[WAITING] = reason
                if self._service.graphs:
                    self._service.graphs.in_use.projector.hurry()
        await app(scope, receive, send)

    def _is_gate(self, scope: Scope) -> bool:
        waits = scope["method"] == "POST" or QueryParams(scope["query_string"]).get("wait", "no").lower() not in _NO
        return bool(self._path.fullmatch(scope["path"])) and waits

    async def _what_waits(self, headers: MutableHeaders) -> str | None:
        """Whoever is asked answers as soon as the earlier events are in, and counts the later ones too."""
        settings, patience = self._service.settings, time.monotonic() + WAIT_SECONDS
        if topic := self._service.topic:
            lag = (await topic.status(WAIT_SECONDS))["lag"]
            return "Kafka cannot be asked whether events are waiting" if lag is None else _behind(lag, patience)
        if settings.role != "reader":
            return None
        if not settings.collector_url:
            return "this reader cannot know whether events are waiting; start it with --collector-url"
        try:
            status = await self._status_of(settings.collector_url, headers)
        except (httpx2.HTTPError, ValueError):
            return "the collector cannot be asked whether events are waiting"
        return _behind(status["pending"] + (status.get("kafka", {}).get("lag") or 0), patience)

    async def _status_of(self, collector: str, headers: MutableHeaders) -> Any:
        passed = {name: value for name, value in headers.items() if name in ("authorization", "cookie")}
        async with httpx2.AsyncClient(trust_env=False, timeout=2 * WAIT_SECONDS) as client:
            url = f"{collector.rstrip('/')}{self._api}/status"
            return (await client.get(url, params={"wait": WAIT_SECONDS}, headers=passed)).raise_for_status().json()


def _behind(events: int, patience: float) -> str | None:
    gave_up = events and time.monotonic() >= patience
    return f"{events:,} events are not in the graph yet; ask again in a moment" if gave_up else None
