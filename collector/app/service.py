"""The running parts of one process, as the routes see them. Which of them exist depends on its role."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Protocol

from collector.app.background import Background
from collector.app.graph_watch import GraphWatch
from collector.app.graphs import Graphs
from collector.auth.callers import Callers
from collector.config.settings import Settings
from collector.ingest.intake import Intake
from collector.journal.writer import JournalWriter
from collector.queries.context import Stores
from collector.queries.events import future_runs
from model.errors import NotFoundError, UnavailableError
from model.output.status import KafkaStatus, RebuildingError, SetAside, Status
from model.times import rfc3339

VERSION = version("upriver")
LATEST_SET_ASIDE = 20


class Topic(Protocol):
    """The collector's topics, or a gateway's publisher."""

    async def status(self, wait: float) -> KafkaStatus: ...

    def trouble(self) -> str | None: ...


@dataclass
class Service:
    settings: Settings
    callers: Callers
    reload_settings: Callable[[], Settings]
    intake: Intake | None = None
    stores: Stores | None = None
    journal: JournalWriter | None = None
    graphs: Graphs | None = None
    topic: Topic | None = None
    graph_watch: GraphWatch | None = None
    background: Background = field(default_factory=Background)

    def read_from(self, stores: Stores) -> None:
        self.stores, self.graph_watch = stores, GraphWatch(stores.database)

    def asking(self) -> AbstractContextManager[None]:
        """Around whatever reads the graph, so that a rebuild does not take it away meanwhile."""
        return self.graphs.question() if self.graphs else nullcontext()

    async def rebuild(self) -> None:
        if not self.graphs:
            raise NotFoundError("only the collector can rebuild")
        await self.graphs.rebuild(self.reload_settings().conventions)

    async def status(self, wait: float = 0) -> Status:
        deadline = time.monotonic() + wait
        status: Status = {
            "events": 0,
            "pending": 0,
            "graph": "down",
            "role": self.settings.role,
            "version": VERSION,
            "setAside": 0,
            "setAsideLatest": [],
            "futureRuns": [],
        }
        if self.topic:
            # What was acknowledged over HTTP must not wait behind a backlog in Kafka.
            if wait and self.journal and self.graphs:
                await self.graphs.reach(self.journal.last, wait)
            status["kafka"] = await self.topic.status(max(0, deadline - time.monotonic()) if wait else 0)
        if self.journal and self.graphs:
            if wait:
                await self.graphs.reach(self.journal.last, deadline - time.monotonic())
            progress = self.graphs.in_use.projector.progress
            status["events"] = self.journal.events
            status["pending"] = max(0, min(self.journal.last - progress.position, self.journal.events))
            if beside := self.graphs.progress():
                status["rebuilding"] = beside
            if self.graphs.failure:
                status["rebuildFailure"] = self.graphs.failure
            await asyncio.to_thread(self._add_from_journal, status, *progress.set_aside)
        trouble = await self._graph_trouble()
        if isinstance(trouble, RebuildingError):
            status["rebuilding"], trouble = trouble.progress, None
        if self.stores and not trouble and not self._projector_trouble():
            status["graph"] = "up"
        return status

    def _add_from_journal(self, status: Status, unprojected: int, latest: list[tuple[str, str]]) -> None:
        assert self.stores
        with self.stores.journal() as journal:
            refused, records = journal.refused(LATEST_SET_ASIDE)
            status["futureRuns"] = future_runs(journal)
            if (pruned := journal.about("prunedBefore")) is not None:
                status["prunedBefore"] = rfc3339(pruned)
        status["setAside"] = unprojected + refused
        status["setAsideLatest"] = [SetAside(id=place, reason=reason) for place, reason in (*latest, *records)]

    async def _graph_trouble(self) -> UnavailableError | None:
        with self.asking():
            return await self.graph_watch.trouble() if self.graph_watch else None

    def _projector_trouble(self) -> str | None:
        return self.graphs.in_use.projector.trouble() if self.graphs else None

    async def require_ready(self) -> None:
        """Raises the reasons why this process cannot do all of its role's work now."""
        graph = await self._graph_trouble()
        found = [
            self.journal and self.journal.failure,
            self.topic and self.topic.trouble(),
            self._projector_trouble(),
            *self.background.troubles(),
            *(self.graphs.in_use.background.troubles() if self.graphs else ()),
            graph and str(graph),
        ]
        if troubles := list(dict.fromkeys(trouble for trouble in found if trouble)):
            raise graph if graph and len(troubles) == 1 else UnavailableError("; ".join(troubles))
