"""What is worth telling about runs that have just reached the graph."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from collector.questions import lineage
from collector.questions.asking import Asking
from collector.questions.datasets import LOOK_BACK, recent_revisions
from collector.settings import Happening
from model.answers import column_ref, ref
from model.names import Name, key_of
from model.times import rfc3339
from model.versions import Revision, edges_of
from model.views import Node
from model.writes import Write

Notice = dict[str, Any]


def notices(asking: Asking, failed: Collection[str], others: Collection[str], since: int) -> Iterator[Notice]:
    """`others` are the ids of runs, and of job and dataset events. Only what took effect from `since` on is news."""
    for identifier in sorted(failed):
        yield from _failure(asking, identifier)
    writes = [w for w in asking.stores.past.writes_of(others) if w.status == "settled" and w.effect >= since]
    until = {write.dataset: write.effect for write in writes}
    count = max(Counter(write.dataset for write in writes).values(), default=0) + LOOK_BACK
    news = {(write.dataset, write.run) for write in writes}
    for dataset, revisions in recent_revisions(asking, until, count).items() if until else ():
        for revision in revisions:
            if (dataset, revision.write.run) in news:
                yield from _changes(asking, revision)


def _failure(asking: Asking, identifier: str) -> Iterator[Notice]:
    if run := asking.stores.runs.find(identifier):
        tried = asking.stores.past.writes_of(asking.stores.runs.with_descendants(identifier))
        cards = asking.stores.catalog.cards(write.dataset for write in tried)
        starts: list[Node] = sorted((card.name, None) for card in cards.values())
        about = Write(run.ended or run.at, run.at, run.id, 0, 0, "failed", None, run.job)
        yield _notice(asking, "runFailed", about, starts, error=run.error)


def _changes(asking: Asking, revision: Revision) -> Iterator[Notice]:
    dataset = revision.mapping.target
    if change := revision.schema_change:
        columns = [*change["removed"], *(retyped["column"] for retyped in change["retyped"])]
        starts: list[Node] = [(dataset, column) for column in columns] or [(dataset, None)]
        yield _notice(asking, "schemaChanged", revision.write, starts, schemaChange=change)
    if revision.previous and revision.mapping_changed:
        before, after = edges_of(revision.previous), edges_of(revision.mapping)
        added, removed = (sorted(edges, key=repr) for edges in (after - before, before - after))
        starts = list(dict.fromkeys((dataset, column) for _, _, column, _ in (*added, *removed)))
        shown = {
            verb: [{"source": column_ref(source, start), "column": end} for source, start, end, _ in edges]
            for verb, edges in (("added", added), ("removed", removed))
        }
        yield _notice(asking, "mappingChanged", revision.write, starts, mappingChange=shown)


def _notice(asking: Asking, happening: Happening, write: Write, starts: Sequence[Node], **details: Any) -> Notice:
    impact = lineage.impact(asking, starts, lineage.DEPTH, lineage.NODES)
    datasets: list[Name] = list(dict.fromkeys(dataset for dataset, _ in starts))
    own = [asking.stores.catalog.find(dataset) for dataset in datasets]
    jobs = asking.stores.catalog.job_cards([] if write.job is None else [write.job])
    owners = {owner["name"] for owner in impact["owners"]}
    owners.update(*(card.owners for card in own if card), *(card.owners for card in jobs))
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
