"""Routes for whoever runs the collector."""

from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from collector.api import answering
from collector.app import pruning
from collector.auth.tokens import ROLES
from collector.config import metrics
from collector.config.spark_settings import kafka_transport, spark_settings
from model.output.status import Setup, Status

router = APIRouter(tags=["Operation"])
probes = APIRouter(tags=["Operation"])


@router.get("/status", response_model=Status)
async def get_status(
    request: Request,
    wait: Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for the events acknowledged so far.")] = 0,
) -> Response:
    """How many events are stored, and how many of them are not yet in the graph.

    `kafka.lag` counts the records that are not yet in the journal, and is null while Kafka does not answer. A gateway
    gives its collector's lag, 0 `events` and a `graph` that is `down`.
    """
    status = await answering.service_of(request).status(wait)
    if request.scope["token"].namespaces or not request.scope["token"].may("read"):
        status["setAsideLatest"], status["futureRuns"] = [], []
    return answering.as_json(status)


@router.get("/setup", response_model=Setup)
async def get_setup(request: Request) -> Response:
    """What the caller's token may do, and the settings that make Spark report here."""
    token, url = request.scope["token"], str(request.base_url).rstrip("/")
    setup: Setup = {
        "version": version("upriver"),
        "roles": [role for role in ROLES if token.may(role)],
        "tokenName": token.name or None,
        "namespaces": token.namespaces,
        "spark": spark_settings(url, with_token=bool(token.name)),
        "sparkKafka": kafka_transport(answering.service_of(request).settings),
    }
    return answering.as_json(setup)


@router.post("/admin/rebuild", response_model=Status)
async def post_rebuild(request: Request) -> Response:
    """Reads the settings file again and starts making the graph anew, which `rebuilding` in the status follows.

    The graph in use answers meanwhile. With an external Neo4j, questions get 503 instead.
    """
    answering.token_with(request, "admin")
    service = answering.service_of(request)
    await service.rebuild()
    return answering.as_json(await service.status())


@router.post("/admin/prune", response_model=pruning.Pruned)
async def post_prune(
    request: Request,
    before: Annotated[str, Query(description="RFC 3339, or how long ago, such as `365d`.", examples=["365d"])],
    dry_run: Annotated[bool, Query(alias="dryRun", description="Only count.")] = False,
) -> Response:
    """Removes the runs that ended before a time, and their events, except what current answers rest on."""
    answering.token_with(request, "admin")
    moment = answering.moment(before, "before") or 0
    return answering.as_json(await pruning.prune(answering.service_of(request), moment, dry_run=dry_run))


@probes.get("/healthz", response_model=dict[str, str], openapi_extra={"security": []})
async def get_health() -> Response:
    """200 while the process answers at all."""
    return answering.as_json({"status": "ok"})


@probes.get("/readyz", response_model=dict[str, str], openapi_extra={"security": []})
async def get_readiness(request: Request) -> Response:
    """200 while the process can do all of its role's work. A collector that is not ready still takes events."""
    await answering.service_of(request).require_ready()
    return answering.as_json({"status": "ready"})


@probes.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def get_metrics(request: Request) -> Response:
    """Prometheus metrics."""
    answering.token_with(request, "read")
    status = await answering.service_of(request).status()
    metrics.EVENTS.set(status["events"])
    metrics.PENDING.set(status["pending"])
    metrics.SET_ASIDE.set(status["setAside"])
    metrics.GRAPH_UP.set(status["graph"] == "up")
    metrics.REBUILDING.set("rebuilding" in status)
    lag = status["kafka"]["lag"] if "kafka" in status else 0
    metrics.KAFKA_LAG.set(float("nan") if lag is None else lag)
    return Response(generate_latest(metrics.REGISTRY), media_type=CONTENT_TYPE_LATEST)
