"""Removes old runs and their events from the journal; the projector then removes them from the graph."""

import asyncio
import logging
from contextlib import closing

from typing_extensions import TypedDict

from collector.app.service import Service
from collector.projector.retention import Doomed, doomed_runs
from collector.projector.state import store
from collector.queries import failed_tests
from model.errors import NotFoundError, UnavailableError
from model.times import duration, now, rfc3339

log = logging.getLogger("upriver.pruning")

PATIENCE_SECONDS = 600
RUNS_PER_COMMIT = 200
RETENTION_PAUSE_SECONDS = 86_400


class Pruned(TypedDict):
    """`kept` counts the runs that are old enough, but that current answers rest on."""

    before: str
    dryRun: bool
    runs: int
    events: int
    kept: int


async def prune(service: Service, before: int, *, dry_run: bool) -> Pruned:
    journal, graphs = service.journal, service.graphs
    if not (journal and graphs):
        raise NotFoundError("only the collector can prune")

    def plan() -> tuple[Doomed, int]:
        with closing(store.read_only(graphs.in_use.generation.ledger)) as db, stores.journal() as reader:
            doomed = doomed_runs(db, before, now() - stores.forget_uses_after, failed_tests.deciding_runs(stores))
            return doomed, sum(map(reader.count_of_run, doomed.runs))

    def unused_pieces() -> tuple[set[int], int]:
        with stores.open_journal() as reader:
            return reader.unused_pieces()

    async with graphs.maintenance:
        if graphs.progress():
            raise UnavailableError("the graph is being rebuilt; prune when that is done")
        projector, stores = graphs.in_use.projector, graphs.in_use.stores
        if not projector.progress.attached or not await projector.reach(journal.last, PATIENCE_SECONDS):
            raise UnavailableError("the graph must have caught up before pruning, to know what to keep")
        doomed, events = await asyncio.to_thread(plan)
        if not dry_run and doomed.runs:
            for start in range(0, len(doomed.runs), RUNS_PER_COMMIT):
                await journal.remove_runs(doomed.runs[start : start + RUNS_PER_COMMIT], doomed.position, before)
            await projector.reach(journal.last, PATIENCE_SECONDS)
            await journal.remove_leftovers(*await asyncio.to_thread(unused_pieces), projector.progress.position)
    return {
        "before": rfc3339(before),
        "dryRun": dry_run,
        "runs": len(doomed.runs),
        "events": events,
        "kept": doomed.kept,
    }


async def keep_retention(service: Service, retention: str) -> None:
    while True:
        try:
            pruned = await prune(service, now() - duration(retention), dry_run=False)
            log.info("pruned %d runs that ended before %s", pruned["runs"], pruned["before"])
            await asyncio.sleep(RETENTION_PAUSE_SECONDS)
        except UnavailableError as error:
            log.warning("pruning will be tried again: %s", error)
            await asyncio.sleep(60)
