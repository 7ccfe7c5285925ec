"""Which jobs to run again after bad data, and in which order."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from model.runs.taint import Spread
from model.runs.writes import Write

# The keys of the datasets that a write was made from.
Sources = Callable[[Write], Iterable[int]]


def to_redo(spread: Spread, sources: Sources) -> list[Write]:
    """The writes that still stand, and those of the dropped tables that these were made from. Earliest first."""
    gone: dict[int, dict[int | None, Write]] = {key: {} for key in spread.dropped}
    for write in spread.spoiled:
        gone.get(write.dataset, {})[write.job] = write
    needed = list(spread.still_held)
    for write in needed:
        needed += (earlier for source in sources(write) for earlier in gone.pop(source, {}).values())
    return sorted(needed, key=lambda write: (write.order, write.dataset))


def in_dependency_order(needed: list[Write], spread: Spread, sources: Sources) -> list[int]:
    """Each job after those that feed it. Where that does not decide, as on a cycle, the earlier write is first."""
    import networkx as nx  # It would be a tenth of every start.

    place = {job: n for n, job in enumerate(dict.fromkeys(write.job for write in needed if write.job is not None))}
    graph: nx.DiGraph[tuple[str, int]] = nx.DiGraph()
    for job, dataset, feeding in dict.fromkeys((w.job, w.dataset, tuple(sources(w))) for w in spread.spoiled):
        if job is not None:
            graph.add_edge(("job", job), ("dataset", dataset))
            graph.add_edges_from((("dataset", source), ("job", job)) for source in feeding if source != dataset)
    groups = nx.condensation(graph)
    jobs: dict[int, list[int]] = {group: [] for group in groups}
    for job in place:
        jobs[groups.graph["mapping"]["job", job]].append(job)
    order = nx.lexicographical_topological_sort(groups, key=lambda group: place[jobs[group][0]] if jobs[group] else -1)
    return [job for group in order for job in jobs[group]]


Remedy = Literal["rerun", "delete first", "full refresh"]


class Redo(NamedTuple):
    """Without `partitions`, the job must redo all that it wrote, or what it wrote is not known."""

    partitions: list[str]
    remedy: Remedy


def by_job(needed: Iterable[Write], dropped: set[int]) -> dict[int | None, Redo]:
    writes: dict[int | None, list[Write]] = defaultdict(list)
    for write in needed:
        writes[write.job].append(write)
    return {
        job: Redo(partitions_of(own), _remedy([write for write in own if write.dataset not in dropped]))
        for job, own in writes.items()
    }


def partitions_of(writes: list[Write]) -> list[str]:
    """None at all, unless each of the writes has known ones."""
    is_known = all(write.partitions for write in writes)
    return sorted({partition for write in writes for partition in write.partitions}) if is_known else []


def _remedy(writes: list[Write]) -> Remedy:
    """Running an append again leaves the bad rows beside the good ones."""
    if any(write.form == "incremental" for write in writes):
        return "full refresh"
    return "delete first" if any(write.mode == "append" and not write.rewrites_a_part for write in writes) else "rerun"
