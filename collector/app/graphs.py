"""The collector's graphs: the one in use, and the next while `rebuild` builds it beside that."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress

from starlette.types import Receive, Scope, Send

from collector.app import generations
from collector.app.background import cause_of
from collector.app.generations import IN_USE, REPLACES, Generation
from collector.app.running_graph import RunningGraph, Runtime
from collector.app.supervisor import Supervisor
from collector.config.settings import Settings
from collector.journal.writer import JournalWriter
from collector.projector.state import store
from collector.queries.context import Stores
from graph.embedded.forwarder import Forwarder
from graph.embedded.home import LOOPBACK
from graph.embedded.server import end_orphan, require_free_port
from model.datasets.conventions import Conventions
from model.errors import UnavailableError, UpriverError
from model.output.status import Rebuilding

log = logging.getLogger("upriver")

# In seconds. A new graph has caught up when it takes no longer than this over the events that are left.
ROUND = 1.0
# How long a build may keep failing before it is given up.
TROUBLE_PATIENCE = 120
# How long a replaced graph is kept for the questions that it has begun to answer, such as an export.
DRAIN_PATIENCE = 600


class Graphs:
    """`on_switch` is given the stores of each graph that comes into use, and `connect` each new projector."""

    def __init__(
        self,
        settings: Settings,
        runtime: Runtime | None,
        journal: JournalWriter,
        *,
        on_switch: Callable[[Stores], None],
        connect: Callable[[Supervisor], None],
    ) -> None:
        self._settings, self._runtime, self._journal = settings, runtime, journal
        self._on_switch, self._connect = on_switch, connect
        self._bolt, self._browser = Forwarder(settings.bolt_port), Forwarder(settings.browser_port)
        self._parts = AsyncExitStack()
        self._running: set[RunningGraph] = set()
        self._next: RunningGraph | None = None
        self._building: asyncio.Task[None] | None = None
        self._retiring: set[asyncio.Task[None]] = set()
        self._questions: set[asyncio.Future[None]] = set()
        self.failure: str | None = None
        # Held by whatever rearranges the store: a prune, or the start of a rebuild.
        self.maintenance = asyncio.Lock()

    async def start(self) -> None:
        """Call `stop` even if this fails."""
        conventions = self._settings.conventions
        generation, until_rebuilt = await asyncio.to_thread(generations.choose, self._settings)
        await self._clear_the_way(generation)
        if self._runtime:
            require_free_port(LOOPBACK, self._bolt.port, "--bolt-port")
            require_free_port(LOOPBACK, self._browser.port, "--browser-port")
            await self._parts.enter_async_context(self._bolt)
            await self._parts.enter_async_context(self._browser)
        self._use(graph := self._new_graph(generation, until_rebuilt or conventions))
        await graph.start()
        if until_rebuilt:
            self._go_on_rebuilding(conventions)

    async def stop(self) -> None:
        """A rebuild that is under way goes on at the next start."""
        await self._cancel_building()
        for question in self._questions:
            question.cancel()
        await asyncio.gather(*(graph.stop() for graph in self._running), *self._retiring)
        await self._parts.aclose()

    async def rebuild(self, conventions: Conventions) -> None:
        """Returns once it has begun. One that is under way begins again."""
        async with self.maintenance:
            self.failure = None
            if not self._runtime:
                await self._rebuild_in_place(conventions)
                return
            await asyncio.to_thread(generations.require_room, self.in_use.generation, self._settings)
            await self._cancel_building()
            following = self.in_use.generation.following
            try:
                with ExitStack() as lock:
                    lock.enter_context(generations.building(following.data))
                    await asyncio.to_thread(following.discard)
                    following.mark(REPLACES, self.in_use.settings.conventions.model_dump_json())
                    self._build_beside(conventions, lock)
            except (OSError, UpriverError) as error:
                self._next, self.failure = None, f"the rebuild cannot begin: {cause_of(error)}"
                raise UnavailableError(self.failure) from None

    def progress(self) -> Rebuilding | None:
        """Of the graph that is being built beside the one in use."""
        if not self._next:
            return None
        position, total = self._next.projector.progress.position, self._journal.events
        return {"done": max(0, total - (self._journal.last - position)), "total": total}

    async def reach(self, position: int, seconds: float) -> bool:
        """As `Supervisor.reach`, for whichever graph is in use in the end."""
        deadline = time.monotonic() + seconds
        while True:
            left = deadline - time.monotonic()
            await self.in_use.projector.reach(position, min(left, ROUND))
            if left <= ROUND or self.in_use.projector.has_reached(position):
                return self.in_use.projector.progress.position >= position

    async def answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.in_use.answer(scope, receive, send)

    @contextmanager
    def question(self) -> Iterator[None]:
        """No graph that is in use now is stopped before this ends."""
        self._questions.add(asked := asyncio.get_running_loop().create_future())
        try:
            yield
        finally:
            self._questions.discard(asked)
            asked.cancel()

    async def _clear_the_way(self, generation: Generation) -> None:
        await asyncio.to_thread(end_orphan, generation.folder)
        if not (replaced := generations.replaced(generation.data)):
            return
        # While it was prepared, the collector pruned without waiting for it to hear of that.
        runs, before = await asyncio.to_thread(generation.pruned_unheard)
        if runs:
            await self._journal.remove_runs(runs, 0, before)
        for each in replaced:
            await asyncio.to_thread(each.discard)

    def _new_graph(self, generation: Generation, conventions: Conventions) -> RunningGraph:
        graph = RunningGraph(self._settings.model_copy(update=dict(conventions)), generation, self._runtime)
        self._connect(graph.projector)
        self._running.add(graph)
        return graph

    def _use(self, graph: RunningGraph) -> None:
        self.in_use, self._next = graph, None
        graph.background.begin_counting()
        if graph.neo4j:
            self._bolt.lead_to(graph.neo4j.bolt_port)
            self._browser.lead_to(graph.neo4j.browser_port)
        self._on_switch(graph.stores)

    async def _rebuild_in_place(self, conventions: Conventions) -> None:
        """Without its ledger, the projector finds a graph that is not its own work, and starts both again."""
        old = self.in_use
        await old.projector.stop(keep_lease=True)
        store.discard(old.generation.ledger)
        self._use(new := self._new_graph(old.generation, conventions))
        self._retire(old)
        await new.start()

    def _go_on_rebuilding(self, conventions: Conventions) -> None:
        with suppress(UnavailableError), ExitStack() as lock:
            lock.enter_context(generations.building(self._settings.data))
            self._build_beside(conventions, lock)

    def _build_beside(self, conventions: Conventions, lock: ExitStack) -> None:
        new = self._next = self._new_graph(self.in_use.generation.following, conventions)
        self._building, held = asyncio.create_task(self._replace_by(new)), lock.pop_all()
        self._building.add_done_callback(lambda _: held.close())

    async def _replace_by(self, new: RunningGraph) -> None:
        old, began = self.in_use, time.monotonic()
        try:
            await asyncio.to_thread(end_orphan, new.generation.folder)
            await new.start()
            await catch_up(new, lambda: self._journal.last, rival=old.projector)
            new.generation.mark(IN_USE)
        except Exception as error:
            # A mark that was made but could not be synced is a switch all the same, which the next start would see.
            if not new.generation.has(IN_USE):
                await self._give_up(new, error)
                return
        new.floor = old.projector.progress.position
        self._use(new)
        self._retire(old)
        log.info("the new graph has taken over, after %.0f s", time.monotonic() - began)

    async def _give_up(self, new: RunningGraph, error: Exception) -> None:
        failure = f"the rebuild was given up, and the graph in use stays: {cause_of(error)}"
        log.error("%s", failure, exc_info=not isinstance(error, UpriverError | OSError))
        await self._end(new)
        await asyncio.to_thread(new.generation.discard)
        self._next, self.failure = None, failure

    async def _cancel_building(self) -> None:
        """The status still shows a rebuild, so that nobody who waits for one takes it for done."""
        if self._building:
            self._building.cancel()
            await asyncio.wait([self._building])
        if self._next:
            await self._end(self._next)

    def _retire(self, old: RunningGraph) -> None:
        async def retire(questions: set[asyncio.Future[None]]) -> None:
            if questions:
                await asyncio.wait(questions, timeout=DRAIN_PATIENCE)
            await self._end(old)
            if old.generation != self.in_use.generation:
                await asyncio.to_thread(old.generation.discard)

        self._retiring.add(task := asyncio.create_task(retire(set(self._questions))))
        task.add_done_callback(self._retiring.discard)

    async def _end(self, graph: RunningGraph) -> None:
        await graph.stop()
        self._running.discard(graph)


async def catch_up(new: RunningGraph, last: Callable[[], int], *, rival: Supervisor | None = None) -> None:
    """Returns once the graph is whole and level with the journal's `last` position, or with the `rival`'s graph."""
    projector, healthy = new.projector, time.monotonic()
    while True:
        if not generations.has_reserve(new.generation.data):
            raise UnavailableError(generations.NEARLY_FULL)
        if not (trouble := projector.trouble() or next(iter(new.background.troubles()), None)):
            healthy = time.monotonic()
        elif time.monotonic() - healthy > TROUBLE_PATIENCE:
            raise UnavailableError(trouble)
        reached = await projector.reach(last(), ROUND)
        is_level = reached or (rival and projector.progress.position >= rival.progress.position)
        if is_level and projector.progress.whole and not trouble:
            return
        if reached:
            await asyncio.sleep(ROUND / 10)
