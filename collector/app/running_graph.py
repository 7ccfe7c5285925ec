"""One generation at work: its Neo4j unless that is external, its projector, and the query server that reads it."""

import asyncio
import socket
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from starlette.types import Receive, Scope, Send

from collector.app.background import Background
from collector.app.generations import Generation
from collector.app.ipc import ProjectorConfig
from collector.app.query_server import QueryServer
from collector.app.supervisor import Supervisor
from collector.config.settings import Settings
from collector.queries.context import Stores
from graph.database import Address, Database
from graph.embedded.home import GRAPH_DATABASE, USER
from graph.embedded.server import ManagedNeo4j, free_ports
from model.datasets.names import key_of
from model.errors import UnavailableError

HOLD_SECONDS = 20


class Runtime(NamedTuple):
    """What a managed Neo4j runs on."""

    java: Path
    jars: Sequence[Path]


def external_address(settings: Settings) -> Address:
    return Address(settings.neo4j_url or "", settings.neo4j_user, settings.neo4j_password, settings.neo4j_database)


class RunningGraph:
    def __init__(self, settings: Settings, generation: Generation, runtime: Runtime | None) -> None:
        self.settings, self.generation = settings, generation
        self.neo4j = neo4j = runtime and _managed(settings, generation, runtime)
        address = Address(neo4j.url, USER, neo4j.password, GRAPH_DATABASE) if neo4j else external_address(settings)
        self.stores = Stores(
            Database(address), settings.data, settings.conventions, settings.forget_uses_after, generation.ledger
        )
        self.background = Background(is_counted=False)
        self.projector = Supervisor(self._projector_config(address), self.background)
        self._query_server = QueryServer(settings, address, generation.ledger)
        # The position that the graph before this one had reached. No answer may be older.
        self.floor = 0
        self._parts = AsyncExitStack()
        self._stopping: asyncio.Future[None] | None = None

    async def start(self, *, answering: bool = True) -> None:
        """Returns once the projector has first tried Neo4j. Call `stop` even if this fails."""
        parts, database = self._parts, self.stores.database
        if self.neo4j:
            parts.push_async_callback(asyncio.to_thread, self.neo4j.stop)
        parts.callback(database.close)
        parts.push_async_callback(self._query_server.close)
        if answering:
            await parts.enter_async_context(self.background.running("query server", self._query_server.run))
        if self.neo4j:
            await asyncio.to_thread(self.neo4j.start)
        with suppress(UnavailableError):
            await asyncio.to_thread(database.check_server)
        parts.push_async_callback(self.projector.stop)
        await self.projector.start()

    async def stop(self) -> None:
        """Goes on to the end even if its caller is cancelled, and a later call waits for that."""
        self._stopping = self._stopping or asyncio.ensure_future(self._parts.aclose())
        await asyncio.shield(self._stopping)

    async def answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self.projector.progress.position < self.floor and not await self.projector.reach(self.floor, HOLD_SECONDS):
            raise UnavailableError("the new graph is taking over; ask again in a moment")
        self.floor = 0
        await self._query_server(scope, receive, send)

    def _projector_config(self, address: Address) -> ProjectorConfig:
        settings, folder = self.settings, str(self.generation.folder.resolve())
        return ProjectorConfig(
            data=str(settings.data.resolve()),
            folder=folder,
            neo4j=address,
            conventions=settings.conventions.model_dump_json(),
            holder="managed" if self.neo4j else f"{key_of(socket.gethostname(), folder):x}",
            take_over=bool(self.neo4j) or settings.take_over,
            log_level=settings.log_level,
            log_json=settings.log_json,
            webhooks=[hook.model_dump_json() for hook in settings.webhooks],
            webhook_max_age=settings.webhook_max_age,
            page_url=settings.page_url,
        )


def _managed(settings: Settings, generation: Generation, runtime: Runtime) -> ManagedNeo4j:
    """On ports of its own. The collector forwards the ones that people know."""
    bolt_port, browser_port = free_ports(2)
    return ManagedNeo4j(
        settings.data.resolve(),
        folder=generation.folder,
        java=runtime.java,
        jars=runtime.jars,
        bolt_port=bolt_port,
        browser_port=browser_port,
        advertised=(settings.bolt_port, settings.browser_port),
        heap=settings.neo4j_heap,
        page_cache=settings.neo4j_page_cache,
    )
