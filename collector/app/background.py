"""Work that goes on beside the requests. When it fails it is started again, and /readyz and /metrics say so."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager

from collector.config import metrics
from model.errors import UpriverError

log = logging.getLogger("upriver")

# Work that has gone on for this long since its restart counts as mended.
MENDED_SECONDS = 3


def pauses() -> Iterator[float]:
    """Seconds between restarts."""
    yield from (0.5, 0.5, 1, 2, 4, 8)
    while True:
        yield 15


def cause_of(error: BaseException) -> str:
    return str(error) if isinstance(error, UpriverError) else f"{type(error).__name__}: {error}"


class Background:
    def __init__(self, *, is_counted: bool = True) -> None:
        """The metrics leave out the work of a graph that is not yet in use."""
        self._is_counted = is_counted
        self._troubles: dict[str, str | None] = {}

    def troubles(self) -> list[str]:
        return list(filter(None, self._troubles.values()))

    def failed(self, name: str, trouble: str) -> None:
        self._troubles[name] = trouble
        self._count(name, failures=1)

    def working(self, name: str) -> None:
        self._troubles[name] = None
        self._count(name)

    def begin_counting(self) -> None:
        self._is_counted = True
        for name in self._troubles:
            self._count(name)

    def _count(self, name: str, failures: int = 0) -> None:
        if self._is_counted:
            metrics.BACKGROUND_UP.labels(name).set(not self._troubles[name])
            metrics.BACKGROUND_FAILURES.labels(name).inc(failures)

    @asynccontextmanager
    async def running(self, name: str, work: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
        """`work` goes on for good unless it raises."""
        self.working(name)
        task = asyncio.create_task(self._keep_running(name, work))
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])

    async def _keep_running(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        waits = pauses()
        while True:
            mending = asyncio.get_running_loop().call_later(MENDED_SECONDS, self.working, name)
            try:
                await work()
            except Exception as error:
                if not self._troubles[name]:
                    waits, unforeseen = pauses(), not isinstance(error, UpriverError)
                    log.error("%s failed (%s); starting it again", name, cause_of(error), exc_info=unforeseen)
                self.failed(name, f"{name} failed ({cause_of(error)})")
            finally:
                mending.cancel()
            await asyncio.sleep(next(waits))
