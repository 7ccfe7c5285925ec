"""Where bad data may have gone on although no read or write shows it."""

from collections.abc import Collection, Iterator, Sequence

from collector.queries.context import QueryContext
from collector.queries.uses import StoredUses
from model.datasets.names import Name, name_key
from model.lineage.readers import unnamed_readings
from model.lineage.views import DatasetSummary
from model.output.answers import column_ref
from model.output.lineage import Doubt
from model.producers.spark import NAMED_DYNAMIC


def unseen_ways(context: QueryContext, tables: Sequence[DatasetSummary], runs: list[str], since: int) -> list[Doubt]:
    """From the tables that have held it, and the runs that wrote or read it."""
    names = [table.name for table in tables]
    return [*_other_names(context, names, since), *_unnamed_reads(context, tables), *_unnamed_writes(context, runs)]


def unseen_refreshes(context: QueryContext, views: Collection[int]) -> Iterator[Doubt]:
    """Of the views that took bad rows, and whose tables no longer have them."""
    reason = (
        "it refreshes by itself and no event says when, so it and its readers may still have the bad rows; "
        "once it has refreshed, say so with `upriver edit repaired`"
    )
    for name in sorted(each.name for each in context.stores.catalog.summaries(views).values()) if views else ():
        yield {"kind": "gap", "reason": reason, "at": column_ref(name, None)}


def _other_names(context: QueryContext, tables: Sequence[Name], since: int) -> Iterator[Doubt]:
    found = {other: (name, why) for name in tables for other, (*_, why) in context.alike(name).items()}
    others = {name_key(other): other for other in sorted(found.keys() - set(tables))}
    last_reads = context.stores.past.last_reads(others) if others else {}
    for key, summary in context.stores.catalog.summaries(others).items():
        if (summary.exposures or last_reads.get(key, since - 1) >= since) and not summary.environment:
            name, why = found[summary.name]
            reason = f"it may be the same as {name.name} in {name.namespace}: {why}; `upriver edit same` joins them"
            yield {"kind": "lookalike", "reason": reason, "at": column_ref(summary.name, None)}


def _unnamed_reads(context: QueryContext, tables: Sequence[DatasetSummary]) -> Iterator[Doubt]:
    view, uses = context.stores.views.current(), StoredUses(context)
    view.take_summaries(tables)
    for table in tables:
        for kind, reason in filter(None, (reading.doubt for reading in unnamed_readings(view, uses, table.name))):
            yield {"kind": kind, "reason": reason, "at": column_ref(table.name, None)}


def _unnamed_writes(context: QueryContext, runs: list[str]) -> Iterator[Doubt]:
    """Spark's listener names no table for Delta's dynamic overwrite through a DataFrame."""
    job_of = context.stores.runs.jobs_of(runs)
    jobs = context.stores.catalog.job_names(job_of.values())
    dynamic = {key for key, job in jobs.items() if NAMED_DYNAMIC.search(job.name)}
    suspects = {run for run, job in job_of.items() if job in dynamic}
    named = {write.run for write in context.stores.past.writes_of(suspects)} if suspects else set()
    for job in sorted({jobs[job_of[run]] for run in suspects - named}):
        who = f"the job {job.name}" if context.scope.shows(context.scope.allows(job.namespace)) else "a job"
        reason = f"{who} put it into a table that its events do not name; have it write with INSERT OVERWRITE"
        yield {"kind": "gap", "reason": reason, "at": None}
