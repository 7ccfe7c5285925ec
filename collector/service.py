"""The running parts of one process, as the routes see them. Which of them exist depends on its role."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from collector.intake import Intake
from collector.journal.writer import JournalWriter
from collector.projection.supervisor import Supervisor
from collector.questions.asking import Stores
from collector.settings import Settings
from collector.tokens import Tokens
from model.answers import KafkaStatus, SetAside, Status
from model.errors import UpriverError
from model.times import rfc3339

LATEST_SET_ASIDE = 20


class Topic(Protocol):
    """The collector's consumer, or a gateway's publisher."""

    async def status(self, wait: float) -> KafkaStatus: ...

    def trouble(self) -> str | None: ...


@dataclass
class Service:
    settings: Settings
    tokens: Tokens
    reload_settings: Callable[[], Settings]
    intake: Intake | None = None
    stores: Stores | None = None
    journal: JournalWriter | None = None
    projector: Supervisor | None = None
    topic: Topic | None = None
    # Held by whatever rearranges the store: a rebuild or a prune.
    care: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def status(self, wait: float = 0) -> Status:
        deadline = time.monotonic() + wait
        status: Status = {
            "events": 0,
            "pending": 0,
            "graph": "down",
            "role": self.settings.role,
            "setAside": 0,
            "setAsideLatest": [],
        }
        if self.topic:
            status["kafka"] = await self.topic.status(wait)
        if self.journal and self.projector:
            if wait:
                await self.projector.reach(self.journal.last, deadline - time.monotonic())
            progress = self.projector.progress
            status["events"] = self.journal.events
            status["pending"] = max(0, min(self.journal.last - progress.position, self.journal.events))
            await asyncio.to_thread(self._add_from_journal, status, *progress.set_aside)
        if (not self.projector or self.projector.progress.attached) and await asyncio.to_thread(self._graph_answers):
            status["graph"] = "up"
        return status

    def _add_from_journal(self, status: Status, unprojected: int, latest: list[tuple[str, str]]) -> None:
        assert self.stores
        with self.stores.journal() as journal:
            refused, records = journal.refused(LATEST_SET_ASIDE)
            if (pruned := journal.about("prunedBefore")) is not None:
                status["prunedBefore"] = rfc3339(pruned)
        status["setAside"] = unprojected + refused
        status["setAsideLatest"] = [SetAside(id=place, reason=reason) for place, reason in (*latest, *records)]

    def _graph_answers(self) -> bool:
        try:
            if self.stores:
                self.stores.database.check_login()
        except UpriverError:
            return False
        return self.stores is not None

    async def troubles(self) -> list[str]:
        """Why this process cannot do all of its role's work now."""
        found = [self.journal and self.journal.failure, self.topic and self.topic.trouble()]
        if self.projector and not self.projector.progress.attached:
            found.append(self.projector.progress.trouble or "the projector is starting")
        elif self.stores and not await asyncio.to_thread(self._graph_answers):
            found.append("Neo4j is down")
        return [trouble for trouble in found if trouble]
