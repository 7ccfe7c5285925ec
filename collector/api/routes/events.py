"""Stored events, listed and exported."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from collector.api.answering import (
    ALSO_CSV,
    Count,
    Cursor,
    Limit,
    ListFormat,
    answer,
    ask,
    context_of,
    with_omissions,
    within,
)
from collector.api.routes.runs import Filters
from collector.journal.reader import Entry, Selection
from collector.queries import events
from collector.queries.visibility import visible
from model.datasets.names import run_id
from model.output.answers import Page
from model.output.events import EventItem
from model.times import FOREVER

router = APIRouter()
EventType = Literal["START", "RUNNING", "OTHER", "COMPLETE", "ABORT", "FAIL", "JOB", "DATASET", "EDIT"]
_OF_THE_JOURNAL = {"run", "type", "minBytes", "maxBytes", "since", "until", "limit", "cursor", "format"}


class EventFilters:
    def __init__(
        self,
        filters: Annotated[Filters, Depends()],
        run: Annotated[str | None, Query(description="A run's id.")] = None,
        type: Annotated[list[EventType] | None, Query(description="May be given several times.")] = None,
        min_bytes: Annotated[Count, Query(alias="minBytes")] = None,
        max_bytes: Annotated[Count, Query(alias="maxBytes")] = None,
    ) -> None:
        self._filters = filters
        most, ids = FOREVER if max_bytes is None else max_bytes, None if run is None else [run_id(run)]
        self._selection = Selection(filters.since, filters.until, tuple(type or ()), min_bytes or 0, most, ids)

    def selection(self, request: Request) -> Selection:
        """Without a filter on runs it takes no graph, so such a list is also answered during a rebuild."""
        if _OF_THE_JOURNAL.issuperset(request.query_params):
            return self._selection
        return ask(request, lambda context: events.narrowed(context, self._selection, self._filters.of_runs(context)))


@router.get("/events", tags=["Events"], response_model=Page[EventItem], responses=ALSO_CSV)
def get_events(
    request: Request,
    filters: Annotated[EventFilters, Depends()],
    limit: Limit = 100,
    cursor: Cursor = None,
    format: ListFormat = "json",
) -> Response:
    """Stored events, latest event time first."""
    within(request, page=limit)
    selection = filters.selection(request)
    return answer(request, lambda context: events.events(context, selection, limit, cursor), format, of_graph=False)


@router.get("/events/{id}", tags=["Events"], response_model=dict[str, Any])
def get_event(request: Request, id: str) -> Response:
    """One event as it is stored: redacted, with its keys sorted."""
    body = ask(request, lambda context: events.event(context, id), of_graph=False)
    return Response(body, media_type="application/json")


@router.get(
    "/export", tags=["Events"], response_class=Response, responses={200: {"content": {"application/x-ndjson": {}}}}
)
def get_export(request: Request, filters: Annotated[EventFilters, Depends()]) -> Response:
    """Stored events as JSON Lines, earliest first, ready for `upriver import` or another collector.

    For a token that is limited to namespaces, only the graph can tell what is hidden. So the export waits up to ten
    seconds for the graph, gets 503 while there is none, and always counts as `concealed`.
    """
    context, selection = context_of(request), filters.selection(request)
    omissions = {"concealed": context.scope.limited}
    # This also refuses a limited token during a rebuild. One that begins later cuts the response off.
    ask(request, lambda asked: asked.note_pruning(omissions, selection.since), of_graph=False)

    def shown(part: list[Entry]) -> list[Entry]:
        return ask(request, lambda asked: list(visible(asked, iter(part))), of_graph=False)

    lines = events.exported(context.stores.open_journal(), selection, shown)
    return with_omissions(StreamingResponse(lines, media_type="application/x-ndjson"), omissions)
