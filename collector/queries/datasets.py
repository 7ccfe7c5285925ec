"""Datasets and jobs: their pages and lists, and a dataset's versions."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

import msgspec

from collector.queries import failed_tests
from collector.queries.context import QueryContext, job_ref, page, place_in
from graph.read.catalog import DatasetRow, Listing
from graph.read.runs import RunFilter
from graph.schema import Details, JobSummary
from model.datasets.mapping import Field
from model.datasets.names import Name, name_key
from model.datasets.schemas import members
from model.errors import InvalidError, NotFoundError
from model.lineage.tags import spread_tags
from model.lineage.versions import Revision, revisions
from model.lineage.views import DatasetSummary
from model.lineage.walks import exposure_item
from model.output.answers import Page, RunItem, ref
from model.output.datasets import DatasetColumn, DatasetItem, DatasetPage, JobItem, JobPage, Metrics, TagItem, Version
from model.runs.contents import partition_columns
from model.runs.run import METRICS
from model.runs.writes import VIEWS, Write
from model.times import ALWAYS, FOREVER, rfc3339

# How many writes before a page of versions are read, to find what its first ones changed.
LOOK_BACK = 50
# How many of a job's runs since its last whole one add to its steps.
PARTIAL_RUNS = 5


def _listing(
    context: QueryContext, namespace: str | None, contains: str | None, limit: int, cursor: str | None
) -> Listing:
    after = place_in(cursor, tuple[str, int]) or ("", -1)
    return Listing(context.scope.regex(namespace), contains.lower() if contains else None, after, limit + 1)


def _item(summary: DatasetSummary, dropped: bool) -> DatasetItem:
    return {**ref(summary.name), "aliases": [*map(ref, summary.aliases)], "dropped": dropped}


def datasets(
    context: QueryContext, namespace: str | None, contains: str | None, limit: int, cursor: str | None
) -> Page[DatasetItem]:
    rows = context.stores.catalog.datasets(_listing(context, namespace, contains, limit, cursor))
    answer = page([_item(summary, dropped) for _, summary, dropped in rows], limit, lambda index: rows[index][0])
    if contains and context.scope.limited:
        # A hidden alias must not make its dataset turn up.
        visible = ((item, [item, *item["aliases"]]) for item in answer["items"])
        answer["items"] = [
            item
            for item, names in visible
            if any(contains.lower() in n["name"].lower() and context.scope.allows(n["namespace"]) for n in names)
        ]
    return answer


def dataset(context: QueryContext, name: Name, at: int | None = None) -> DatasetPage:
    summary = context.dataset(name)
    if not (row := context.stores.catalog.dataset(summary.name)):
        raise NotFoundError(f"no event names the dataset {name.name} in {name.namespace}")
    schema, others = row.details.schema, summary.others
    if at is not None:
        row, schema, others = _as_it_was(context, summary.name, row, at)
    tags, key = _tags(context, summary), name_key(summary.name)
    latest = context.stores.past.latest_writes({key: FOREVER if at is None else at}, 1).get(key, [])
    answer: DatasetPage = {
        "namespace": summary.name.namespace,
        "name": summary.name.name,
        "aliases": [*map(ref, summary.aliases)],
        "dropped": row.dropped,
        "type": "VIEW" if any(write.form in VIEWS for write in latest) else _type(row.details),
        "environment": summary.environment,
        "partitionedBy": partition_columns(latest),
        "description": row.details.description,
        "columns": _columns(schema, others, tags),
        "owners": list(summary.owners),
        "tags": tags[None],
        "writers": [*map(ref, row.writers)],
        "readers": [*map(ref, row.readers)],
        "exposures": [*map(exposure_item, summary.exposures)],
        "lookalikes": context.lookalikes(summary.name),
        "metrics": _metrics(row.details),
        "testFailures": failed_tests.of_datasets(context, [summary.name], at)[summary.name],
        "facets": row.details.facets,
    }
    if at is not None:
        context.note_pruning(answer, at)
    return answer


def _type(details: Details) -> str | None:
    told = facet.get("datasetType") if isinstance(facet := details.facets.get("datasetType"), dict) else None
    return told.upper() if isinstance(told, str) else None


def _as_it_was(
    context: QueryContext, name: Name, row: DatasetRow, at: int
) -> tuple[DatasetRow, list[Field], tuple[str, ...]]:
    """With its schema, and the columns that lineage named then."""
    schema, dropped = context.stores.catalog.schemas_at([name], at).get(name, ([], False))
    view = context.stores.views.at(at, (name, None), "downstream", 1, 1)
    view.load([name])
    view.load_readers([name])
    writers, readers = (
        sorted({e.job for e in edges if e.job}) for edges in (view.writes(name), view.edges_out_of(name))
    )
    named = {*(edge.target[1] for edge in view.flows_of(name)), *(e.source[1] for e in view.flows_out_of((name, None)))}
    listed = {field.name.lower() for field in schema}
    others = tuple(sorted(column for column in named if column and column.lower() not in listed))
    return row._replace(dropped=dropped, writers=writers, readers=readers), schema, others


def _columns(schema: list[Field], others: Iterable[str], tags: dict[str | None, list[TagItem]]) -> list[DatasetColumn]:
    """A dotted name that only lineage gives is listed among the members of its struct."""
    summary = DatasetSummary(Name("", ""), columns=tuple(field.name for field in schema))
    below = {field.name: {name: member.type for name, member in members([field])} for field in schema}
    fields = list(schema)
    for column in others:
        if struct := summary.struct_of(column):
            below[struct].setdefault(column, None)
        else:
            fields.append(Field(column))
    return [
        {
            "name": field.name,
            "type": field.type,
            "description": field.description,
            "fields": msgspec.to_builtins(list(field.fields or ())),
            "members": [
                {"name": name[len(field.name) + 1 :], "type": kind, "tags": tags[name]}
                for name, kind in below.get(field.name, {}).items()
            ],
            "inSchema": place < len(schema),
            "tags": tags[field.name],
        }
        for place, field in enumerate(fields)
    ]


def _metrics(details: Details) -> Metrics | None:
    if not (details.measured and isinstance(facet := details.facets.get(METRICS), dict)):
        return None
    by_column: Any = facet.get("columnMetrics") if isinstance(facet.get("columnMetrics"), dict) else {}
    rows, size = (count if type(count := facet.get(member)) is int else None for member in ("rowCount", "bytes"))
    columns = {column: measures for column, measures in by_column.items() if isinstance(measures, dict)}
    time, run = details.measured
    return {"time": rfc3339(time), "runId": run, "rows": rows, "bytes": size, "columns": columns}


def _tags(context: QueryContext, summary: DatasetSummary) -> dict[str | None, list[TagItem]]:
    """Its own tags, and those that flow to it from upstream."""
    tags: dict[str | None, list[TagItem]] = defaultdict(list)
    if context.stores.catalog.has_tags():
        view, upstream = context.stores.views.upstream_of(summary.name)
        sources = (view.summary(name) for name in upstream if context.scope.allows(name.namespace))
        for tag in spread_tags(view, sources):
            if tag.path[-1][0] == summary.name:
                tags[tag.path[-1][1]].append(tag.item(view))
    return tags


def recent_revisions(context: QueryContext, until: dict[int, int], count: int) -> dict[int, list[Revision]]:
    """Each dataset's latest writes and declarations up to a time of its own, earliest first."""
    past = context.stores.past
    wrote, declared = past.latest_writes(until, count), past.latest_writes(until, count, "DECLARED")
    latest: dict[int, list[Write]] = {
        key: sorted([*wrote.get(key, ()), *declared.get(key, ())], key=lambda write: write.order)[-count:]
        for key in until
    }
    mappings = context.stores.views.mappings(write.mapping for writes in latest.values() for write in writes)
    return {key: list(revisions(writes, mappings)) for key, writes in latest.items()}


def versions(context: QueryContext, name: Name, limit: int, cursor: str | None) -> Page[Version]:
    key = name_key(context.dataset(name).name)
    before = place_in(cursor, tuple[int, int, str]) or (FOREVER, 0, "")
    count = limit + 1 + LOOK_BACK
    while True:
        fetched = recent_revisions(context, {key: before[0]}, count)[key]
        found = [revision for revision in reversed(fetched) if revision.write.order < before]
        # Writes at the cursor's very instant may have filled the fetch.
        if len(found) > limit or len(fetched) < count:
            break
        count *= 4
    jobs = context.stores.catalog.job_names(revision.write.job for revision in found)
    items = [_version(revision, jobs, limited=context.scope.limited) for revision in found[: limit + 1]]
    answer = page(items, limit, lambda index: found[index].write.order)
    context.note_pruning(answer, found[limit - 1].write.effect if answer["next"] else ALWAYS)
    return answer


def _version(revision: Revision, jobs: dict[int | None, Name], *, limited: bool) -> Version:
    """A formula names the columns of other datasets, which a limited token may not be meant to see."""
    write = revision.write
    return {
        "time": rfc3339(write.effect),
        "runId": None if write.declared else write.run,
        "job": job_ref(jobs, write.job),
        "mode": write.mode,
        "pending": write.status == "pending",
        "confirmed": write.confirmed,
        "version": write.version,
        "rows": write.rows,
        "bytes": write.size,
        "partitions": list(write.partitions),
        "replaces": "partitions" if write.overwrites_partitions else "possibly" if write.may_replace else None,
        "schemaChange": revision.schema_change,
        "mappingChanged": revision.change is not None,
        "formulas": revision.change.formulas if revision.change and not limited else [],
        "commit": write.commit,
    }


def _job_items(context: QueryContext, jobs: list[tuple[JobSummary, bool]]) -> list[JobItem]:
    runs = context.stores.runs.latest([name_key(summary.name) for summary, _ in jobs])
    latest: dict[int | None, RunItem] = dict(zip(runs, context.run_items(list(runs.values())), strict=True))
    return [
        {
            **ref(summary.name),
            "integration": summary.integration,
            "type": summary.type,
            "retired": retired,
            "latestRun": latest.get(name_key(summary.name)),
        }
        for summary, retired in jobs
    ]


def jobs(
    context: QueryContext, namespace: str | None, contains: str | None, limit: int, cursor: str | None
) -> Page[JobItem]:
    rows = context.stores.catalog.jobs(_listing(context, namespace, contains, limit, cursor))
    return page(_job_items(context, [row[1:] for row in rows]), limit, lambda index: rows[index][0])


def known_job(context: QueryContext, name: Name) -> Name:
    for candidate in (name, context.stores.conventions.job(name)):
        if context.scope.allows(name.namespace) and context.stores.catalog.job_summaries([name_key(candidate)]):
            return candidate
    raise NotFoundError(f"no event names the job {name.name} in {name.namespace}")


def job_called(context: QueryContext, namespace: str | None, name: str) -> Name:
    if namespace is not None:
        return known_job(context, Name(namespace, name))
    if not (found := [job for job in jobs_containing(context, name) if job.name == name]):
        folded = context.stores.conventions.job(Name("", name)).name
        found = [job for job in jobs_containing(context, folded) if job.name == folded]
    return _only(found, "job", name)


def dataset_called(context: QueryContext, namespace: str | None, name: str) -> DatasetSummary:
    if namespace is None:
        names = {dataset: known for dataset, known in names_containing(context, name) if known.name == name}
        namespace = _only(in_production(context, names), "dataset", name).namespace
    return context.dataset(Name(namespace, name))


def jobs_containing(context: QueryContext, part: str) -> list[Name]:
    return [job.name for job in context.directory.jobs(part.lower()) if context.scope.allows(job.name.namespace)]


def names_containing(context: QueryContext, part: str) -> list[tuple[Name, Name]]:
    """Datasets, each with those of its names that hold a text in any case. Its own name comes last."""
    allows, part = context.scope.allows, part.lower()
    listed = (each for each in context.directory.datasets(part) if allows(each.name.namespace))
    names = ((each.name, name) for each in listed for name in (*each.aliases, each.name))
    return [(dataset, name) for dataset, name in names if part in name.name.lower() and allows(name.namespace)]


def in_production(context: QueryContext, names: dict[Name, Name]) -> list[Name]:
    """Of the names by which several datasets are known, those of production's, unless it has none."""
    summaries = context.stores.catalog.summaries(map(name_key, names)).values() if len(names) > 1 else ()
    return [names[summary.name] for summary in summaries if not summary.environment] or list(names.values())


def _only(found: list[Name], kind: str, name: str) -> Name:
    if len(found) > 1:
        raise InvalidError(f"{name} is a {kind} in several namespaces: {', '.join(sorted(n.namespace for n in found))}")
    if not found:
        raise NotFoundError(f"no event names the {kind} {name}")
    return found[0]


def _runs_that_show(context: QueryContext, job: int) -> list[str]:
    """A run that failed or is under way shows only part of a job, so its latest whole run counts too."""
    runs = context.stores.runs
    latest, whole = runs.matching(RunFilter(job=job), PARTIAL_RUNS), runs.latest_whole(job)
    partial = [run.id for run in takewhile(lambda run: not whole or run.id != whole.id, latest)]
    return [*([whole.id] if whole else []), *reversed(partial)]


def job(context: QueryContext, name: Name) -> JobPage:
    if not (found := context.stores.catalog.job(known_job(context, name))):
        raise NotFoundError(f"no event names the job {name.name} in {name.namespace}")
    summary, retired, facets, inputs, outputs = found
    # The latest SQL may be that of a run whose datasets are not the current ones.
    facets = {} if context.scope.limited else facets
    sql = facets.get("sql")
    [item] = _job_items(context, [(summary, retired)])
    shown_by = _runs_that_show(context, name_key(summary.name))
    keys = list(dict.fromkeys(key for run in shown_by for key in context.stores.runs.step_jobs(run)))
    steps = context.stores.catalog.job_names(keys)
    return {
        **item,
        "steps": [ref(steps[key]) for key in keys if key in steps],
        "stepsOf": shown_by,
        "inputs": [*map(ref, inputs)],
        "outputs": [*map(ref, outputs)],
        "owners": list(summary.owners),
        "sql": sql.get("query") if isinstance(sql, dict) else None,
        "facets": facets,
    }
