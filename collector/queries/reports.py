"""Reports: each is a list of rows about the whole store, or about one dataset."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from collector.queries import causes, lineage, unused
from collector.queries.context import QueryContext
from model import deadline
from model.datasets.names import Name, name_key, plain_namespace
from model.errors import InvalidError, NotFoundError
from model.events.edits import tag_in
from model.lineage.tags import spread_tags
from model.lineage.views import View
from model.output.answers import ref
from model.output.datasets import ReportInfo
from model.reports import housekeeping
from model.reports.housekeeping import Row, Shape
from model.times import ALWAYS, DAY, now, rfc3339


class Options(NamedTuple):
    namespace: str | None = None
    name: str | None = None
    column: str | None = None
    tag: str | None = None
    since: int | None = None
    until: int | None = None
    depth: int = lineage.DEPTH
    exposure: str | None = None
    everywhere: bool = False


def _current(context: QueryContext, options: Options) -> tuple[View, list[Name]]:
    """Dropped datasets are gone, and need no cleaning up."""
    view, names = context.stores.views.all_current()
    dropped = context.stores.past.dropped()
    view.ask_about((), everywhere=options.everywhere)
    names = [name for name in names if context.scope.allows(name.namespace) and name_key(name) not in dropped]
    view.tables_left_out.update(filter(view.leaves_out, names))
    context.left_out = view.left_out()
    return view, [name for name in names if name not in view.tables_left_out]


def _of_shape(
    report: Callable[[View, Sequence[Name]], Iterable[Row]],
) -> Callable[[QueryContext, Options], Iterable[Row]]:
    return lambda context, options: report(*_current(context, options))


def _stale(context: QueryContext, options: Options) -> list[Row]:
    view, names = _current(context, options)
    since, present = now() - 7 * DAY if options.since is None else options.since, now()
    streaming = context.stores.past.streamed_since([*map(name_key, names)], since)
    written = {
        name: max(times)
        for name in names
        if (times := [write.order[0] for write in view.writes(name) if write.run and not write.pending])
    }
    rows: list[Row] = [
        {
            "dataset": ref(name),
            "lastWrite": rfc3339(time),
            "days": round((present - time) / DAY, 1),
            "newerSources": [
                *map(ref, sorted({e.source for e in view.edges_into(name) if written.get(e.source, ALWAYS) > time}))
            ],
            "readers": [*map(ref, view.readers(name))],
        }
        for name, time in written.items()
        if time < since and name_key(name) not in streaming
    ]
    return sorted(rows, key=lambda row: -row["days"])


def _heat(context: QueryContext, options: Options) -> list[Row]:
    view, names = _current(context, options)
    until = now() if options.until is None else options.until
    since = until - 30 * DAY if options.since is None else options.since
    reads, shape = context.stores.past.read_counts([*map(name_key, names)], since, until), Shape(view, names)
    below = shape.below()
    rows: list[Row] = [
        {
            "dataset": ref(name),
            "sources": shape.graph.in_degree(name),
            "readers": shape.graph.out_degree(name),
            "reach": below[name].bit_count() - 1,
            "reads": reads.get(name_key(name), 0),
        }
        for name in names
    ]
    return sorted(rows, key=lambda row: (-row["reach"], -row["reads"], -row["readers"]))


def _tags(context: QueryContext, options: Options) -> Iterator[Row]:
    view = context.stores.views.current()
    tagged = [summary for summary in context.stores.catalog.tagged() if context.scope.allows(summary.name.namespace)]
    view.load(summary.name for summary in tagged)
    only = context.dataset(Name(options.namespace or "", options.name)).name if options.name else None
    wanted = None if options.tag is None else tag_in(options.tag, None)
    for tag in spread_tags(view, tagged):
        dataset, column = tag.path[-1]
        if only in (None, dataset) and wanted in (None, (tag.label.key, None), (tag.label.key, tag.label.value)):
            yield {**view.place((dataset, column)), **tag.item(view)}


def _lookalikes(context: QueryContext, _: Options) -> Iterator[Row]:
    for listed in sorted(context.directory.datasets()):
        deadline.check()
        for other, (name, other_name, reason) in context.alike(listed.name).items():
            if listed.name < other and all(context.scope.allows(n.namespace) for n in (name, other_name)):
                yield {
                    "datasets": [ref(listed.name), ref(other)],
                    "reason": reason,
                    "command": _joining(name, other_name),
                }


def _joining(one: Name, other: Name) -> str:
    """Where only the namespaces differ, one command joins all of their datasets."""
    ends, options = [one.namespace, other.namespace], []
    if one.name != other.name:
        ends, options = [one.name, other.name], [f"--namespace={one.namespace}"]
        options += [f"--other-namespace={other.namespace}"] * (one.namespace != other.namespace)
    words = [*options, "--", *ends] if any(end.startswith("-") for end in ends) else [*ends, *options]
    return shlex.join(["upriver", "edit", "same", *words])


def _causes(context: QueryContext, options: Options) -> list[Row]:
    if options.exposure is not None:
        starts = causes.used_by(context, options.exposure, options.namespace)
    elif options.namespace is None or options.name is None:
        raise InvalidError("the causes report needs `namespace` and `name`, or an `exposure`")
    else:
        starts = [lineage.start_at(context, Name(options.namespace, options.name), options.column)]
    return causes.rows(context, causes.Question(starts, options.depth, options.since, options.until))


class Report(NamedTuple):
    description: str
    fields: str
    rows: Callable[[QueryContext, Options], Iterable[Row]]


REPORTS = {
    "causes": Report(
        "Why a dataset, column or exposure may be wrong: changed formulas, then failures and changes, nearest first.",
        "distance kind dataset partitions summary time runId job commit codeUrl evidence",
        _causes,
    ),
    "tags": Report(
        "Where tagged data went. Tags follow values and stop at masking.",
        "key value name column inherited path origin",
        _tags,
    ),
    "coverage": Report(
        "The share of columns with lineage, per namespace and job, and what would raise it.",
        "scope namespace job share explained columns gaps advice",
        _of_shape(housekeeping.coverage),
    ),
    "lookalikes": Report(
        "Names that may be one dataset, each pair with the command that joins it.",
        "datasets reason command",
        _lookalikes,
    ),
    "cycles": Report(
        "Tables that feed each other. A table that only updates itself is no cycle.",
        "datasets jobs",
        _of_shape(housekeeping.cycles),
    ),
    "implied": Report(
        "Dependencies that a longer path already implies.", "source target path jobs", _of_shape(housekeeping.implied)
    ),
    "duplicates": Report(
        "Tables made from the same columns in the same way.",
        "datasets sources jobs",
        _of_shape(housekeeping.duplicates),
    ),
    "writers": Report("Tables that several jobs write.", "dataset jobs", _of_shape(housekeeping.several_writers)),
    "unused-tables": Report(
        "Tables that are written and never read, or not read after `since`. `restsOn` has the kinds of readers "
        "that are known in their database.",
        "dataset certain lastWrite lastRead jobs restsOn",
        lambda context, options: unused.tables(context, *_current(context, options), options.since),
    ),
    "unused-columns": Report(
        "Columns that nothing uses, of tables that something does. `restsOn` has the kinds of readers that are known "
        "in their database.",
        "column certain lastRead restsOn",
        lambda context, options: unused.columns(context, *_current(context, options)),
    ),
    "stale": Report(
        "Tables not written after `since` (default: a week ago).",
        "dataset lastWrite days newerSources readers",
        _stale,
    ),
    "heat": Report(
        "Tables by how much depends on them, with their reads from `since` to `until` (default: 30 days).",
        "dataset reach readers sources reads",
        _heat,
    ),
}


def report_list() -> list[ReportInfo]:
    return [
        {
            "name": name,
            "description": report.description,
            "fields": report.fields.split(),
            "needsDataset": name == "causes",
        }
        for name, report in REPORTS.items()
    ]


def blank_row(name: str) -> Row:
    """A row of a report's shape, from which an empty CSV takes its header."""
    fields, thing = REPORTS[name].fields.split(), dict.fromkeys(("namespace", "name"))
    row: Row = {field: thing if field in ("dataset", "source", "target", "job") else None for field in fields}
    if "name" in row:
        return thing | row
    return row | {"column": thing | {"column": None}} if "column" in row else row


def report(context: QueryContext, name: str, options: Options) -> list[Row]:
    if name not in REPORTS:
        raise NotFoundError(f"there is no report {name}; there are {', '.join(REPORTS)}")
    # A path may cross namespaces, so rows are worked out from all and only then chosen.
    is_about_one = options.name is not None or options.exposure is not None
    only = None if is_about_one or options.namespace is None else plain_namespace(options.namespace)
    rows = ((row, _namespaces_of(row)) for row in REPORTS[name].rows(context, options))
    # Like any list, a report on the whole store is of the token's namespaces. One on a dataset says what it lacks.
    shows = context.scope.shows if is_about_one else bool
    return [row for row, about in rows if shows(all(map(context.scope.allows, about))) and only in (None, *about)]


def _namespaces_of(row: Row) -> set[str]:
    """Of what the row is about, as opposed to what it mentions."""
    subjects = [row, *row.get("datasets", ()), *map(row.get, ("dataset", "column", "source", "target"))]
    return {subject["namespace"] for subject in subjects if isinstance(subject, dict) and "namespace" in subject}
