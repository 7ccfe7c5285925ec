"""People's corrections."""

import asyncio
from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from collector.api import answering
from collector.api.answering import ALSO_CSV, Body, Cursor, JobName, Limit, ListFormat
from collector.queries import datasets, events, lineage, provenance
from collector.queries.context import QueryContext, slice_of
from model.datasets import partitions
from model.datasets.names import Name, name_key, plain_namespace, run_id
from model.datasets.sameness import ALL
from model.errors import ForbiddenError, InvalidError, NotFoundError
from model.events import edits
from model.events.edits import OF_THE_STORE, Action, Edit, Place
from model.events.facets import web_url
from model.output.answers import Page, named
from model.output.events import EditItem
from model.runs.reruns import partitions_of
from model.times import now

router = APIRouter()
EDIT_WAIT_SECONDS = 5
# The subject of the event that carries an edit of no one dataset or job.
WHOLE_STORE = Place("upriver", "edits")


class EditPlace(JobName):
    name: str = Field(ALL, min_length=1, description="For `same`, `*` is every dataset of the namespace.")
    column: str | None = Field(None, min_length=1)


class EditExposure(Body):
    name: str = Field(min_length=1)
    uses: list[EditPlace] = Field(min_length=1, description="Whole datasets, or some of their columns.")
    type: str | None = None
    url: str | None = None
    owners: list[str] = Field([])


class EditRequest(Body):
    """An edge and `same` need `source` and `target`, a tag `target` and `key`, a job `job`, `void` a `runId`,
    `repaired` the `runId` that wrote bad data and the `target` that is free of it, `setExposure` an `exposure`,
    `setEnvironment` an `environment` and at least one pattern, and an undo `undoes`.
    """

    action: Action
    reason: str = Field(min_length=1)
    author: str | None = Field(None, description="Default: the token's name.")
    source: EditPlace | None = None
    target: EditPlace | None = None
    job: JobName | None = None
    type: Literal["DIRECT", "INDIRECT"] = "DIRECT"
    masked: bool = False
    key: str | None = None
    value: str | None = None
    undoes: str | None = Field(None, description="The id of an edit.")
    run_id: str | None = Field(None, alias="runId", min_length=1, description="A run, or a job or dataset event.")
    partitions: list[Annotated[str, Field(min_length=1)]] = Field([], description="Only these were repaired.")
    at: str | None = Field(None, description="When it was repaired. Default: now.")
    exposure: EditExposure | None = None
    environment: str | None = Field(None, min_length=1, description="Such as `dev`, `ci` or `production`.")
    job_namespace: str | None = Field(None, alias="jobNamespace", min_length=1, description="A pattern with `*`.")
    dataset: str | None = Field(None, min_length=1, description="A pattern that all of a run's outputs fit.")
    user: str | None = Field(None, min_length=1, description="A pattern for who ran it.")


@router.get("/edits", tags=["Edits"], response_model=Page[EditItem], responses=ALSO_CSV)
def get_edits(request: Request, limit: Limit = 100, cursor: Cursor = None, format: ListFormat = "json") -> Response:
    """All edits, latest first."""
    answering.within(request, page=limit)
    return answering.answer(request, lambda context: slice_of(events.edits(context), limit, cursor), format)


@router.post("/edits", tags=["Edits"], response_model=EditItem)
async def post_edit(request: Request, asked: EditRequest) -> Response:
    """Adds or hides an edge, sets or removes a tag, retires a job, joins names, voids a run, records a repair,
    declares an exposure or an environment, or undoes an edit.

    Needs the admin role.
    """
    token, service = answering.token_with(request, "admin"), answering.service_of(request)
    author = asked.author or token.name or "anonymous"
    if token.name and author != token.name:
        author = f"{author} ({token.name})"
    if asked.action in OF_THE_STORE and token.namespaces:
        raise ForbiddenError(f"`{asked.action}` needs a token that is not limited to namespaces")
    if asked.action != "same" and any(end and end.name == ALL for end in (asked.source, asked.target)):
        raise InvalidError(f"{asked.action} needs a dataset's `name`")
    if (asked.exposure is None) == (asked.action == "setExposure"):
        raise InvalidError("setExposure needs `exposure`, and no other action takes it")
    if asked.exposure and asked.exposure.url and not web_url(asked.exposure.url):
        raise InvalidError("an exposure's `url` must begin with http:// or https://")
    if asked.action == "setTag" and not (asked.key or "").partition("=")[0].strip():
        raise InvalidError("setTag needs `key`")
    if (of_a_run := asked.action in ("void", "repaired")) and not asked.run_id:
        raise InvalidError(f"{asked.action} needs `runId`")
    if (at := answering.moment(asked.at, "at")) and at > now():
        raise InvalidError("`at` is in the future")
    try:
        runs = [asked.run_id] if of_a_run else []
        typed = msgspec.convert(asked.model_dump() | {"author": author, "runs": runs, "at": at}, Edit)
    except msgspec.ValidationError as error:
        raise InvalidError(str(error)) from None
    edit, about = await asyncio.to_thread(answering.ask, request, lambda context: _checked(context, typed), "admin")
    time = now()
    receipt = await answering.intake_of(request).take_built(
        await asyncio.to_thread(edits.as_event, edit, about, time), token
    )
    # Whoever edits looks at the result next.
    await service.status(EDIT_WAIT_SECONDS)
    stored = msgspec.structs.replace(edit, id=receipt["id"], time=time)
    return answering.as_json(events.edit_item(stored, edit.action != "undo"))


@router.delete("/edits/{id}", tags=["Edits"], response_model=EditItem)
async def undo_edit(request: Request, id: str, reason: Annotated[str, Query(min_length=1)] = "undone") -> Response:
    """Undoes an edit, which stays in the list. The edit before it, of the same thing, is in force again."""
    return await post_edit(request, EditRequest.model_validate({"action": "undo", "reason": reason, "undoes": id}))


def _checked(context: QueryContext, edit: Edit) -> tuple[Edit, Place]:
    if edit.action == "setEnvironment":
        return edit, WHOLE_STORE
    if edit.action == "setExposure" and edit.exposure:
        for used in edit.exposure.uses:
            lineage.start_at(context, used.whole, used.column)
        return edit, edit.exposure.uses[0]
    if edit.action == "repaired":
        return _checked_repair(context, edit), _subject(context, edit)
    if edit.action != "void":
        return edit, _subject(context, edit)
    if not (runs := context.stores.runs.with_descendants(identifier := run_id(edit.runs[0]))):
        with context.stores.journal() as journal:
            if not ((entry := journal.by_id(identifier)) and not entry.run):
                raise context.unknown_run(identifier)
    return msgspec.structs.replace(edit, runs=(identifier, *sorted(set(runs) - {identifier}))), WHOLE_STORE


def _checked_repair(context: QueryContext, edit: Edit) -> Edit:
    """A mistyped partition would repair nothing, without a word."""
    assert edit.target
    if edit.target.column:
        raise InvalidError("a repair is of a dataset or its partitions, not of a column")
    run, dataset = context.run(edit.runs[0]).id, name_key(context.dataset(edit.target.whole).name)
    incident = provenance.Incident(context, run)
    spoiled = [write for write in incident.possible.spoiled if write.dataset == dataset]
    if not spoiled and dataset not in incident.refreshed:
        raise InvalidError(f"run {run} spoiled no data in {edit.target.name}")
    known = partitions_of(spoiled)
    for partition in edit.partitions if known else ():
        if not any(partitions.slice_of(partition) <= partitions.slice_of(each) for each in known):
            raise InvalidError(f"{partition} is not among the spoiled partitions: {', '.join(known[:10])}")
    descendants = sorted(set(context.stores.runs.with_descendants(run)) - {run})
    return msgspec.structs.replace(edit, runs=(run, *descendants))


def _subject(context: QueryContext, edit: Edit) -> Place:
    """What the edit is about. A mistyped name is refused, except the source of a new edge, which may be unreported."""
    if edit.action == "undo":
        undone = next((item for item in events.edits(context) if item["id"] == edit.undoes), None)
        if not undone or undone["action"] == "undo":
            raise NotFoundError(f"there is no edit {edit.undoes} to undo")
        place = undone["exposure"]["uses"][0] if undone["exposure"] else undone["target"] or undone["job"]
        return Place(*named(place)) if place else WHOLE_STORE
    if edit.action == "same":
        for namespace, name in (place.whole for place in (edit.source, edit.target) if place):
            if name != ALL:
                context.dataset(Name(namespace, name))
            elif not _is_in_use(context, plain_namespace(namespace)):
                raise NotFoundError(f"no event names the namespace {namespace}")
        return WHOLE_STORE
    if edit.action == "retireJob" and edit.job:
        return Place(*datasets.known_job(context, edit.job.whole))
    assert edit.target
    for end in (edit.target, edit.source) if edit.action == "hideEdge" else (edit.target,):
        if end:
            lineage.start_at(context, end.whole, None if edit.action == "addEdge" else end.column)
    return edit.target


def _is_in_use(context: QueryContext, namespace: str) -> bool:
    return any(n.namespace == namespace for each in context.directory.datasets() for n in (each.name, *each.aliases))
