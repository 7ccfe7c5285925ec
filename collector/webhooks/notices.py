"""What is worth telling about runs that have just reached the graph."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from collector.config.settings import Happening
from collector.queries import failed_tests, lineage
from collector.queries.context import QueryContext
from collector.queries.datasets import LOOK_BACK, recent_revisions
from collector.queries.impact import Impacts
from model.datasets.names import Name, Node, key_of, name_key
from model.lineage.versions import Revision
from model.output.answers import column_ref, named, ref
from model.output.failed_tests import FailedTest
from model.runs.writes import Write
from model.times import instant, rfc3339

Notice = dict[str, Any]


def notices(context: QueryContext, failed: Sequence[str], others: Collection[str], since: int) -> Iterator[Notice]:
    """`others` are the ids of runs, and of job and dataset events. Only what took effect from `since` on is news."""
    for identifier in failed:
        yield from _failure(context, identifier)
    yield from _failed_tests(context, {*failed, *others})
    writes = [w for w in context.stores.past.writes_of(others) if w.status == "settled" and w.effect >= since]
    until = {write.dataset: write.effect for write in writes}
    count = max(Counter(write.dataset for write in writes).values(), default=0) + LOOK_BACK
    news = {(write.dataset, write.run) for write in writes}
    for dataset, revisions in recent_revisions(context, until, count).items() if until else ():
        for revision in revisions:
            if (dataset, revision.write.run) in news:
                yield from _changes(context, revision)


def _failure(context: QueryContext, identifier: str) -> Iterator[Notice]:
    if run := context.stores.runs.find(identifier):
        steps = context.stores.runs.with_descendants(identifier)
        tried, tests = context.stores.past.writes_of(steps), failed_tests.of_runs(context, steps)
        summaries = context.stores.catalog.summaries(write.dataset for write in tried)
        starts: list[Node] = sorted((summary.name, None) for summary in summaries.values())
        about = Write(run.ended or run.at, run.at, run.id, 0, 0, "failed", None, run.job)
        starts += _tested(context, tests)
        yield _notice(context, "runFailed", about, starts, error=run.error, testFailures=tests)


def _failed_tests(context: QueryContext, runs: Collection[str]) -> Iterator[Notice]:
    """One notice for each run and dataset. A test that only warns fails no run, and is told all the same."""
    grouped: dict[tuple[str, Name], list[FailedTest]] = defaultdict(list)
    for test in failed_tests.of_runs(context, runs):
        grouped[test["runId"], named(test["dataset"])].append(test)
    jobs = context.stores.runs.jobs_of({run for run, _ in grouped}) if grouped else {}
    for (run, dataset), tests in grouped.items():
        time = instant(tests[0]["time"])
        about = Write(time, time, run, name_key(dataset), 0, "failed", None, jobs.get(run))
        yield _notice(context, "testFailed", about, _tested(context, tests), testFailures=tests)


def _tested(context: QueryContext, tests: Sequence[FailedTest]) -> list[Node]:
    """A test's `column` may be an expression, which concerns the whole dataset."""
    summaries = context.stores.catalog.summaries(name_key(named(test["dataset"])) for test in tests)
    places = ((summaries[name_key(named(test["dataset"]))], test["column"] or "") for test in tests)
    spelled = ((summary, summary.spelling(column)) for summary, column in places)
    return list(
        dict.fromkeys((summary.name, column if column in summary.columns else None) for summary, column in spelled)
    )


def _changes(context: QueryContext, revision: Revision) -> Iterator[Notice]:
    dataset = revision.mapping.target
    if change := revision.schema_change:
        columns = [*change["removed"], *(retyped["column"] for retyped in change["retyped"])]
        starts: list[Node] = [(dataset, column) for column in columns] or [(dataset, None)]
        yield _notice(context, "schemaChanged", revision.write, starts, schemaChange=change)
    if changed := revision.change:
        added, removed = (sorted(edges, key=repr) for edges in (changed.added, changed.removed))
        touched = [*(column for _, _, column, _ in (*added, *removed)), *(each["column"] for each in changed.formulas)]
        starts = [(dataset, column) for column in dict.fromkeys(touched)]
        shown = {
            verb: [{"source": column_ref(source, start), "column": end} for source, start, end, _ in edges]
            for verb, edges in (("added", added), ("removed", removed))
        }
        yield _notice(
            context, "mappingChanged", revision.write, starts, mappingChange={**shown, "formulas": changed.formulas}
        )


def _notice(
    context: QueryContext, happening: Happening, write: Write, starts: Sequence[Node], **details: Any
) -> Notice:
    impact = Impacts(context, context.stores.views.current(), lineage.DEPTH, lineage.NODES, (), everywhere=False)(
        starts
    )
    datasets: list[Name] = list(dict.fromkeys(dataset for dataset, _ in starts))
    own = [context.stores.catalog.find(dataset) for dataset in datasets]
    jobs = context.stores.catalog.job_summaries([] if write.job is None else [write.job])
    owners = {owner["name"] for owner in impact["owners"]}
    owners.update(*(summary.owners for summary in own if summary), *(summary.owners for summary in jobs))
    return {
        # The same news has the same id, whichever collector tells it and however often.
        "id": f"{key_of(happening, write.run, write.dataset):016x}",
        "type": happening,
        "time": rfc3339(write.effect),
        "runId": None if write.declared else write.run,
        "job": ref(jobs[0].name) if jobs else None,
        "datasets": [*map(ref, datasets)],
        **details,
        "affected": [{key: value for key, value in item.items() if key != "path"} for item in impact["datasets"]],
        "owners": sorted(owners),
    }
