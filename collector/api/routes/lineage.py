"""Walks along lineage: graphs, paths and impact."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from collector.api.answering import (
    ALSO_CSV,
    ALSO_DRAWN,
    ColumnName,
    Depth,
    Environment,
    GraphFormat,
    ListFormat,
    Named,
    Namespace,
    Nodes,
    Time,
    answer,
    moment,
    within,
)
from collector.queries import failed_tests, lineage
from collector.queries.context import QueryContext
from collector.queries.impact import impact_of_changing
from model.datasets.names import Name
from model.lineage.walks import Direction
from model.output.lineage import Graph, Impact, Trace

router = APIRouter()


@router.get("/graph", tags=["Lineage"], response_model=Graph, responses=ALSO_DRAWN)
def get_graph(
    request: Request,
    namespace: Namespace,
    name: Named,
    column: ColumnName = None,
    direction: Direction = "both",
    depth: Depth = lineage.DEPTH,
    limit: Nodes = lineage.NODES,
    columns: Annotated[bool, Query(description="Around a dataset, give column edges too.")] = False,
    indirect: Annotated[bool, Query(description="Around a column, follow influence too.")] = False,
    tests: Annotated[bool, Query(description="Give each dataset's failing tests too.")] = False,
    at: Time = None,
    since: Time = None,
    until: Time = None,
    environment: Environment = "production",
    format: GraphFormat = "json",
) -> Response:
    """The lineage around a dataset or a column: now, `at` a moment, or of every write from `since` to `until`.

    The walk is breadth-first. `depth=N` gives the edges that leave nodes fewer than N datasets from the start.
    `truncated` is true if there is a further edge, or if the walk reached `limit` nodes.
    """
    walk = _walk(request, direction, depth, limit, indirect, at, since, until, environment)

    def graph(context: QueryContext) -> Graph:
        found = lineage.graph_by_name(context, Name(namespace, name), column, walk, columns=columns)
        return failed_tests.marked(context, found, walk.at) if tests else found

    return answer(request, graph, format)


@router.get("/trace", tags=["Lineage"], response_model=Trace, responses=ALSO_CSV)
def get_trace(
    request: Request,
    namespace: Namespace,
    name: Named,
    column: ColumnName = None,
    direction: Literal["upstream", "downstream"] = "upstream",
    depth: Depth = lineage.DEPTH,
    limit: Nodes = lineage.NODES,
    indirect: bool = False,
    at: Time = None,
    since: Time = None,
    until: Time = None,
    environment: Environment = "production",
    format: ListFormat = "json",
) -> Response:
    """Paths to the original sources, or to the last readers, with each step's transformation."""
    walk = _walk(request, direction, depth, limit, indirect, at, since, until, environment)
    return answer(request, lambda a: lineage.trace(a, lineage.start_at(a, Name(namespace, name), column), walk), format)


@router.get("/impact", tags=["Lineage"], response_model=Impact, responses=ALSO_CSV)
def get_impact(
    request: Request,
    namespace: Namespace,
    name: Named,
    column: ColumnName = None,
    depth: Depth = lineage.DEPTH,
    limit: Nodes = lineage.NODES,
    wait: Annotated[
        bool, Query(description="Wait a few seconds for the events that came before, as a gate should.")
    ] = False,
    environment: Environment = "production",
    format: Annotated[
        Literal["json", "csv", "sheet"],
        Query(description="`csv` holds the `items`; `sheet` is CSV too, with owners, exposures, jobs and doubts."),
    ] = "json",
) -> Response:
    """What a change to a dataset or column would reach, and whom to tell.

    With `wait`, it waits up to five seconds for the events that were acknowledged before it, and as long again for
    those in Kafka. If any is missing, the answer has the doubt `incomplete`. Without `wait` it has that doubt at once,
    and does not look at Kafka. A reader asks its collector, so one without `collector_url` cannot know.
    """
    within(request, depth=depth, nodes=limit)
    start = Name(namespace, name)
    return answer(
        request,
        lambda a: impact_of_changing(a, start, column, depth, limit, wait=wait, everywhere=environment == "all"),
        format,
    )


def _walk(
    request: Request,
    direction: Direction,
    depth: Depth,
    limit: Nodes,
    indirect: bool,
    at: Time,
    since: Time,
    until: Time,
    environment: Environment,
) -> lineage.Walk:
    within(request, depth=depth, nodes=limit)
    times = moment(at, "at"), moment(since, "since"), moment(until, "until")
    return lineage.Walk(direction, depth, limit, indirect, *times, environment == "all")
