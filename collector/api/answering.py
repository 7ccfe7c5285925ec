"""What routes share: who is asking, the parameters that recur, and how answers are sent."""

import sqlite3
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from fastapi import Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from collector.app.relay import WAITING
from collector.app.service import Service
from collector.auth.callers import acting_as
from collector.auth.scope import Scope
from collector.auth.tokens import Role, Token
from collector.ingest.intake import Intake
from collector.queries.context import QueryContext
from model import deadline
from model.errors import InvalidError, NotFoundError, UnavailableError
from model.output import formats
from model.times import duration, instant, now

T = TypeVar("T")
ListFormat = Literal["json", "csv"]
GraphFormat = Literal["json", "mermaid", "dot"]

Namespace = Annotated[str, Query(description="The namespace, in any spelling.", examples=["file:/lake/warehouse"])]
Named = Annotated[str, Query(description="The name, or any alias.", examples=["shop.customer_value"])]
ColumnName = Annotated[str | None, Query(description="One column of the dataset.", examples=["revenue"])]
Time = Annotated[
    str | None,
    Query(description="RFC 3339, or how long ago, such as `7d` or `12h`.", examples=["2026-12-25T12:00:00Z"]),
]
Depth = Annotated[int, Query(ge=0, description="How many datasets away to go.")]
Nodes = Annotated[int, Query(ge=1, description="The most datasets or columns to visit.")]
Limit = Annotated[int, Query(ge=1, description="The most items on the page.")]
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]
Environment = Annotated[
    Literal["production", "all"], Query(description="`all` takes in the runs and tables outside production.")
]
Count = Annotated[int | None, Query(ge=0, lt=2**62)]

_DRAWINGS = {"mermaid": (formats.as_mermaid, "text/plain"), "dot": (formats.as_dot, "text/vnd.graphviz")}
ALSO_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}
ALSO_DRAWN: dict[int | str, dict[str, Any]] = {200: {"content": {kind: {} for _, kind in _DRAWINGS.values()}}}


def service_of(request: Request) -> Service:
    service: Service = request.scope["service"]
    return service


def token_with(request: Request, role: Role) -> Token:
    return acting_as(request.scope["token"], role)


def intake_of(request: Request) -> Intake:
    if not (intake := service_of(request).intake):
        raise NotFoundError("a reader takes no events; send them to the collector or a gateway")
    return intake


def context_of(request: Request, role: Role = "read") -> QueryContext:
    scope = Scope(token_with(request, role).namespaces)
    if not (stores := service_of(request).stores):
        raise NotFoundError("a gateway only takes events; ask the collector or a reader")
    return QueryContext(stores, scope, waiting_elsewhere=request.headers.get(WAITING))


def moment(text: str | None, parameter: str) -> int | None:
    if text is None:
        return None
    # The `+` of an offset reaches us as a space when a client leaves it unescaped.
    for read in (instant, lambda text: instant("+".join(text.rsplit(" ", 1))), lambda text: now() - duration(text)):
        try:
            return read(text)
        except ValueError:
            continue
    raise InvalidError(f"{parameter} is neither an RFC 3339 time nor a duration such as 7d")


def within(request: Request, *, depth: int = 0, page: int = 0, nodes: int = 0) -> None:
    settings = service_of(request).settings
    asked = (("depth", depth, "max_depth"), ("limit", page, "max_page"), ("limit", nodes, "max_nodes"))
    for parameter, value, setting in asked:
        if value > (most := getattr(settings, setting)) and parameter in request.query_params:
            raise InvalidError(f"{parameter} may be {most} at most (`{setting}`)")


def ask(request: Request, question: Callable[[QueryContext], T], role: Role = "read", *, of_graph: bool = True) -> T:
    """Within the time limit, and from a whole graph. What the journal alone answers needs no graph.

    For a limited token it does, since the graph says which runs touched something hidden.
    """
    service, context = service_of(request), context_of(request, role)
    asking = partial(question, context)
    abandoned = request.scope.get("abandoned")
    with deadline.time_limit(service.settings.max_query_seconds, lambda: bool(abandoned and abandoned.is_set())):
        try:
            return context.stores.guard.ask(asking) if of_graph or context.scope.limited else asking()
        except sqlite3.OperationalError as error:
            # That is also how a read of the journal ends when its time is up.
            deadline.check()
            raise UnavailableError(f"the journal cannot be read: {error}") from error


def answer(
    request: Request, question: Callable[[QueryContext], Any], format: str = "json", *, of_graph: bool = True
) -> Response:
    """Every answer about lineage leaves through here, and so through the token's scope."""
    found = ask(request, lambda context: context.scope.conceal(question(context)), of_graph=of_graph)
    return with_omissions(_formatted(request, found, format), found)


def with_omissions(response: Response, found: Mapping[str, Any]) -> Response:
    """What an answer lacks goes in its headers too, since CSV and drawings have no place for it."""
    if found.get("concealed"):
        response.headers["Upriver-Concealed"] = "true"
    if pruned := found.get("prunedBefore"):
        response.headers["Upriver-Pruned-Before"] = pruned
    return response


def _formatted(request: Request, found: Any, format: str) -> Response:
    if format in _DRAWINGS:
        draw, media_type = _DRAWINGS[format]
        return Response(draw(found), media_type=media_type)
    if format in ("csv", "sheet"):
        headers = {"Content-Disposition": 'attachment; filename="upriver.csv"'}
        headers |= {"Next-Cursor": found["next"]} if found.get("next") else {}
        kind, limited = request.scope["route"].response_model, bool(request.scope["token"].namespaces)
        text = formats.as_sheet(found) if format == "sheet" else formats.page_as_csv(found, kind, with_hidden=limited)
        return Response(text, headers=headers, media_type="text/csv")
    return as_json(found)


def as_json(found: object) -> Response:
    return _Json(msgspec.json.encode(found))


class _Json(Response):
    """Its headers are spelled out, since every acknowledgement is one of these."""

    def __init__(self, body: bytes) -> None:
        self.status_code, self.background, self.body = 200, None, body
        self.raw_headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class JobName(Body):
    namespace: str = Field(min_length=1)
    name: str = Field(min_length=1)
