"""`serve --prepare`: builds the next generation while another collector, perhaps of an older release, has the folder.

It writes nothing that this collector reads, and only reads the journal.
"""

import asyncio
import logging
import os
from contextlib import closing

from collector.app import generations
from collector.app.generations import IN_USE, PREPARED, REPLACES
from collector.app.graphs import catch_up
from collector.app.running_graph import RunningGraph, Runtime
from collector.config.settings import Settings
from collector.journal import format
from collector.journal.reader import JournalReader
from collector.projector.state import store
from graph.embedded.server import end_orphan
from graph.write.writer import BUSY
from model.errors import UnavailableError, UpriverError

log = logging.getLogger("upriver")

# Whatever the serving collector does comes first.
NICENESS = 10
REPORT_SECONDS = 10


async def prepare(settings: Settings, runtime: Runtime | None) -> str:
    """Goes on from where an earlier run ended. Returns what to tell the user."""
    with _unmigrated_journal(settings) as journal, generations.building(settings.data):
        os.nice(NICENESS)
        current = generations.in_use(settings.data)
        following = current.following
        end_orphan(following.folder)
        if following.has(REPLACES) or not following.fits(settings.conventions):
            following.discard()
        generations.require_room(current, settings)
        following.folder.mkdir(mode=0o700, exist_ok=True)
        graph = RunningGraph(settings.model_copy(update={"webhooks": []}), following, runtime)
        try:
            await _build(graph, journal)
        finally:
            await graph.stop()
            if not (generations.has_reserve(settings.data) or following.has(IN_USE)):
                following.discard()
        if following.has(IN_USE):
            return "A collector has started meanwhile, and goes on with this graph."
        if not following.exists():
            raise UnavailableError(generations.NEARLY_FULL)
        following.mark(PREPARED)
        return f"Prepared the graph of {journal.about('events'):,} events. Restart the collector to use it."


def _unmigrated_journal(settings: Settings) -> JournalReader:
    """Opening a journal of an older format would migrate it under the release that writes it."""
    if not (file := settings.data / format.FILE).exists():
        raise UpriverError(f"{settings.data} holds no journal; name the data folder with --data")
    with closing(store.read_only(file)) as db:
        [(found,)] = db.execute("PRAGMA user_version")
    if found < format.FORMAT:
        raise UpriverError(f"{file} has format {found}, which only `serve` can migrate; upgrade without --prepare")
    return JournalReader(file)


async def _build(graph: RunningGraph, journal: JournalReader) -> None:
    async def build() -> None:
        await graph.start(answering=False)
        if graph.projector.trouble() == BUSY:
            raise UnavailableError("a collector uses this Neo4j database; prepare in another, and then serve from that")
        await catch_up(graph, journal.last)

    work = asyncio.create_task(build()), asyncio.create_task(_report_until_wanted(graph, journal))
    try:
        for done in (await asyncio.wait(work, return_when=asyncio.FIRST_COMPLETED))[0]:
            done.result()
    finally:
        for task in work:
            task.cancel()


async def _report_until_wanted(graph: RunningGraph, journal: JournalReader) -> None:
    while True:
        for _ in range(REPORT_SECONDS):
            await asyncio.sleep(1)
            if graph.generation.has(IN_USE):
                return
        total = journal.about("events")
        done = max(0, total - (journal.last() - graph.projector.progress.position))
        log.info("%s of %s events are in the new graph", f"{done:,}", f"{total:,}")
