"""Routes that add to the journal."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from collector.api import answering
from collector.api.bodies import whole_body
from collector.ingest.intake import BatchAnswer
from model.events.hive import hive_event
from model.output.events import Receipt

router = APIRouter()


def _takes(schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


_EVENT = {"type": "object", "description": "An OpenLineage run, job or dataset event.", "required": ["eventTime"]}


@router.post("/lineage", tags=["Ingest"], response_model=Receipt, openapi_extra=_takes(_EVENT))
async def post_event(request: Request) -> Response:
    """Stores one event, plain, chunked or gzip, and answers once it is on disk.

    A gateway answers once Kafka has it, and its `duplicate` is always false. It publishes an event that is too large
    for the topic without its Spark plan, and gives 413 if that is not enough, and 403 for an edit. After a 503 the
    event may still have arrived, and sending it again does no harm.
    """
    token = answering.token_with(request, "ingest")
    return answering.as_json(await answering.intake_of(request).take(await whole_body(request.receive), token))


@router.post(
    "/lineage/batch",
    tags=["Ingest"],
    response_model=BatchAnswer,
    openapi_extra=_takes({"type": "array", "items": _EVENT}),
)
async def post_batch(request: Request) -> Response:
    """Stores the good events of an array, and says what is wrong with each of the others."""
    token = answering.token_with(request, "ingest")
    return answering.as_json(await answering.intake_of(request).take_batch(await request.body(), token))


@router.post("/hive", tags=["Ingest"], response_model=Receipt, openapi_extra=_takes({"type": "object"}))
async def post_hive_record(
    request: Request,
    namespace: Annotated[str, Query(min_length=1, description="The metastore.", examples=["hive://metastore:9083"])],
) -> Response:
    """Stores one record of Hive's LineageLogger as an event."""
    token, intake, body = answering.token_with(request, "ingest"), answering.intake_of(request), await request.body()
    event = await intake.aside(lambda: hive_event(intake.packer.decode(body), namespace))
    return answering.as_json(await intake.take_built(event, token))
