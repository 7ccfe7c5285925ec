"""The reports on what can be deleted."""

from collections.abc import Iterator, Sequence

from collector.queries.context import QueryContext
from collector.queries.uses import StoredUses
from model.datasets.names import Name, name_key
from model.lineage.views import View
from model.output.answers import column_ref, ref
from model.reports import unused
from model.reports.housekeeping import Row
from model.times import FOREVER, rfc3339


def tables(context: QueryContext, view: View, names: Sequence[Name], since: int | None) -> Iterator[Row]:
    ends = [name for name in names if view.writes(name) and not set(view.readers(name)) - {name}]
    ends = [name for name in ends if not view.summary(name).exposures]
    last_reads = context.stores.past.last_reads([*map(name_key, ends)])
    uses, kinds = _uses(context, names)
    rests_on = unused.sources_of_readers(view, uses, names, kinds)
    for name in ends:
        # A key or a function needs a table for as long as the catalog has it, and its date is not that of a read.
        if any(use.purpose == "read" and kinds[use.job] == "scan" for use in uses.of(name)):
            continue
        # Pruning may have taken the reads, and a declared use has none. Updating itself is no use of a table.
        run = last_reads.get(name_key(name))
        reads = [use.seen for use in uses.of(name) if use.purpose == "read"]
        reads += [run] if run and name not in view.readers(name) else []
        if not reads or (since is not None and max(reads) < since):
            ever = (use.seen for use in uses.ever(name) if use.purpose == "read")
            yield {
                "dataset": ref(name),
                "certain": not _has_used_lookalike(context, view, uses, name),
                "lastWrite": rfc3339(view.writes(name)[0].order[0]),
                "lastRead": _shown(max(filter(None, (run, *ever)), default=None)),
                "jobs": [*map(ref, sorted({write.job for write in view.writes(name) if write.job}))],
                "restsOn": rests_on(name),
            }


def columns(context: QueryContext, view: View, names: Sequence[Name]) -> Iterator[Row]:
    uses, kinds = _uses(context, names)
    rests_on = unused.sources_of_readers(view, uses, names, kinds)
    found = list(unused.unused_columns(view, uses, names))
    writes = context.stores.views.ever_made_from({each.table for each in found})
    doubted = {table for table in writes if _has_used_lookalike(context, view, uses, table)}
    for each in found:
        yield {
            "column": column_ref(each.table, each.column),
            "certain": each.certain and each.table not in doubted,
            "lastRead": _shown(unused.column_last_read(each, uses.ever(each.table), writes[each.table])),
            "restsOn": rests_on(each.table),
        }


def _uses(context: QueryContext, names: Sequence[Name]) -> tuple[StoredUses, dict[Name, str]]:
    """With the kind of each job that has one."""
    (uses := StoredUses(context)).load(names)
    jobs = {use.job for name in names for use in uses.of(name)}
    kinds = dict.fromkeys(jobs, "other")
    kinds |= {job.name: job.kind for job in context.stores.catalog.job_summaries([*map(name_key, jobs)])}
    return uses, kinds


def _has_used_lookalike(context: QueryContext, view: View, uses: StoredUses, table: Name) -> bool:
    """Its readers may know it under another host name."""
    others = (other for other in context.alike(table) if not view.leaves_out(other))
    return any(view.readers(other) or view.summary(other).exposures or uses.of(other) for other in others)


def _shown(time: int | None) -> str | None:
    return None if time is None or time == FOREVER else rfc3339(time)
