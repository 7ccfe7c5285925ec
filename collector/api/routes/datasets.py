"""Datasets, jobs, and searching among them."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from collector.api.answering import (
    ALSO_CSV,
    ColumnName,
    Cursor,
    Environment,
    Limit,
    ListFormat,
    Named,
    Namespace,
    Time,
    answer,
    moment,
    within,
)
from collector.queries import datasets, partitions, search
from collector.queries.context import QueryContext
from collector.queries.dataset_uses import dataset_uses
from collector.queries.descriptions import with_inherited_descriptions
from model.datasets.names import Name
from model.output.answers import Page
from model.output.datasets import DatasetItem, DatasetPage, JobItem, JobPage, Partition, SearchPage, UsePage, Version

router = APIRouter()
Part = Annotated[str | None, Query(description="Only names that contain this, in any case.")]


@router.get("/dataset", tags=["Catalog"], response_model=DatasetPage)
def get_dataset(request: Request, namespace: Namespace, name: Named, at: Time = None) -> Response:
    """A dataset's names, columns, tags, owners and facets: now, or with its columns as they were `at` a moment."""
    then = moment(at, "at")

    def page(context: QueryContext) -> DatasetPage:
        found = datasets.dataset(context, Name(namespace, name), then)
        return with_inherited_descriptions(context, found) if then is None else found

    return answer(request, page)


@router.get("/dataset/versions", tags=["Catalog"], response_model=Page[Version], responses=ALSO_CSV)
def get_versions(
    request: Request,
    namespace: Namespace,
    name: Named,
    limit: Limit = 100,
    cursor: Cursor = None,
    format: ListFormat = "json",
) -> Response:
    """A dataset's writes, latest first, with what each changed."""
    within(request, page=limit)
    return answer(request, lambda context: datasets.versions(context, Name(namespace, name), limit, cursor), format)


@router.get("/dataset/uses", tags=["Catalog"], response_model=UsePage, responses=ALSO_CSV)
def get_uses(
    request: Request,
    namespace: Namespace,
    name: Named,
    column: ColumnName = None,
    environment: Environment = "production",
    limit: Limit = 1000,
    cursor: Cursor = None,
    format: ListFormat = "json",
) -> Response:
    """The exposures and jobs that use a dataset, or may use one of its columns, each with the columns that it needs."""
    within(request, page=limit)
    dataset, everywhere = Name(namespace, name), environment == "all"
    return answer(
        request, lambda context: dataset_uses(context, dataset, column, limit, cursor, everywhere=everywhere), format
    )


@router.get("/dataset/partitions", tags=["Catalog"], response_model=Page[Partition], responses=ALSO_CSV)
def get_partitions(
    request: Request,
    namespace: Namespace,
    name: Named,
    taint: Annotated[str | None, Query(description="A run that wrote bad data, to mark what it spoiled.")] = None,
    limit: Limit = 1000,
    cursor: Cursor = None,
    format: ListFormat = "json",
) -> Response:
    """The partitions that a dataset holds, from the highest down, each with its latest write."""
    within(request, page=limit)
    dataset = Name(namespace, name)
    return answer(request, lambda context: partitions.partitions(context, dataset, taint, limit, cursor), format)


@router.get("/datasets", tags=["Catalog"], response_model=Page[DatasetItem], responses=ALSO_CSV)
def get_datasets(
    request: Request,
    namespace: str | None = None,
    q: Part = None,
    limit: Limit = 100,
    cursor: Cursor = None,
    format: ListFormat = "json",
) -> Response:
    """Datasets by name."""
    within(request, page=limit)
    return answer(request, lambda context: datasets.datasets(context, namespace, q, limit, cursor), format)


@router.get("/jobs", tags=["Catalog"], response_model=Page[JobItem], responses=ALSO_CSV)
def get_jobs(
    request: Request,
    namespace: str | None = None,
    q: Part = None,
    limit: Limit = 100,
    cursor: Cursor = None,
    format: ListFormat = "json",
) -> Response:
    """Jobs by name, each with its latest run."""
    within(request, page=limit)
    return answer(request, lambda context: datasets.jobs(context, namespace, q, limit, cursor), format)


@router.get("/job", tags=["Catalog"], response_model=JobPage)
def get_job(request: Request, namespace: str, name: str) -> Response:
    """A job's current inputs and outputs, owners, SQL and facets."""
    return answer(request, lambda context: datasets.job(context, Name(namespace, name)))


@router.get("/search", tags=["Catalog"], response_model=SearchPage, responses=ALSO_CSV)
def get_search(
    request: Request,
    q: Annotated[str, Query(min_length=1, max_length=2000, description="Part of a name, or a whole one with `*`.")],
    kind: search.Kind | None = None,
    namespace: str | None = None,
    limit: Limit = 50,
    cursor: Cursor = None,
    format: ListFormat = "json",
) -> Response:
    """Datasets, columns, jobs and exposures by name, description or owner, and runs by id or commit. Best first."""
    within(request, page=limit)
    return answer(request, lambda context: search.search(context, q, kind, namespace, limit, cursor), format)
