"""The collector's side of the projector: starts it, starts it again when it dies, and knows how far it has come."""

import asyncio
import logging
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from collector.app.background import Background, pauses
from collector.app.ipc import HURRY, KEEP_LEASE, REPLAYING, TELLING, Progress, ProjectorConfig
from model.errors import UpriverError

log = logging.getLogger("upriver.projector")

# How many seconds without an answer make the projector count as stuck, and how many get it killed.
STUCK, HOPELESS = 5, 30
STEADY_SECONDS = 60
# Longer than a projector waits for a webhook's receiver before it leaves.
STOP_SECONDS = 12


class Supervisor:
    def __init__(self, config: ProjectorConfig, background: Background) -> None:
        self._config, self._background = config, background
        # Whether the journal still lacks what Kafka held at the start, and whether to deliver webhooks.
        self.is_replaying: Callable[[], bool] = lambda: False
        self.is_telling: Callable[[], bool] = lambda: False
        self.on_told: Callable[[str], None] = lambda _: None
        self._unanswered = 0
        self._last_complaint: str | None = None
        self.progress = Progress()
        self._news = asyncio.Event()
        self._process: asyncio.subprocess.Process | None = None
        self._watching: asyncio.Task[None] | None = None
        self._is_stopping = False

    async def start(self) -> None:
        """Returns once the projector has first tried Neo4j."""
        self._watching = asyncio.create_task(self._keep_running())
        await self._until(self._has_tried, None)
        if self.progress.fatal:
            raise UpriverError(self.progress.fatal)

    async def stop(self, *, keep_lease: bool = False) -> None:
        """Asked to stop, the projector hands the database to whoever waits for it. Killed, it cannot."""
        self._is_stopping = True
        if (process := self._process) and process.returncode is None and process.stdin and self._watching:
            self._tell(KEEP_LEASE if keep_lease else b"")
            process.stdin.close()
            # It is listened to until the end, since it may still finish a webhook.
            await asyncio.wait([self._watching], timeout=STOP_SECONDS)
        if self._watching:
            self._watching.cancel()
            await asyncio.wait([self._watching])
        if (process := self._process) and process.returncode is None:
            process.kill()
            await process.wait()

    def trouble(self) -> str | None:
        if not self.progress.attached:
            return self.progress.trouble or "the projector is starting"
        return "the projector does not answer" if self._unanswered > STUCK else None

    async def reach(self, position: int, seconds: float) -> bool:
        """Waits for the graph to hold every event up to a position, and for questions to be answered from it."""
        await self._until(lambda: self.has_reached(position), seconds)
        return self.progress.position >= position

    def has_reached(self, position: int) -> bool:
        return self.progress.position >= position and (self.progress.whole or self.is_replaying())

    def hurry(self) -> None:
        self._tell(HURRY)

    def _has_tried(self) -> bool:
        return bool(self.progress.attached or self.progress.trouble or self.progress.fatal)

    async def _until(self, condition: Callable[[], bool], seconds: float | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    self.hurry()
                    await self._news.wait()

    def _tell(self, letters: bytes = b"") -> None:
        if self._process and self._process.stdin and not self._process.stdin.is_closing():
            self._process.stdin.write(letters + REPLAYING * self.is_replaying() + TELLING * self.is_telling() + b"\n")

    async def _keep_running(self) -> None:
        said, waits = None, pauses()
        while True:
            position, began = self.progress.position, time.monotonic()
            try:
                trouble = f"the projector ended with code {await self._run_once()}"
            except OSError as error:
                trouble = f"the projector cannot be started: {error}"
            if self._is_stopping:
                return
            if self.progress.position > position or time.monotonic() - began > STEADY_SECONDS:
                waits = pauses()
            fatal = self.progress.fatal
            trouble = fatal or self._last_complaint or trouble
            self._hear(replace(self.progress, attached=False, trouble=trouble))
            self._background.failed("projector", trouble)
            # Logging comes after the pause, by which time a start that failed has said why and ended.
            await asyncio.sleep(5 if fatal else next(waits))
            if not fatal or fatal != said:
                log.warning("%s; trying again", trouble)
            said = fatal

    async def _run_once(self) -> int:
        # -P keeps a `model` or `graph` folder in the working directory from standing in for ours.
        command = (sys.executable, "-P", "-m", "collector.app.projector_process")
        pipe = asyncio.subprocess.PIPE
        # glibc would keep a heap for each thread, and what one had freed would be of no use to the other.
        environment = {"MALLOC_ARENA_MAX": "1"} | os.environ
        # In a group of its own, Ctrl-C cannot reach it before it is ready to ignore that. A session would do so too,
        # but Linux shares the CPU evenly between sessions, however nice their processes are.
        process = self._process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, limit=2**20, env=environment, preexec_fn=os.setpgrp
        )
        assert process.stdin
        assert process.stdout
        process.stdin.write(msgspec.json.encode(self._config) + b"\n")
        self._tell()
        self._last_complaint, self._unanswered = None, 0
        pulse = asyncio.create_task(self._keep_in_touch(process))
        try:
            async for line in process.stdout:
                self._unanswered = 0
                # A kill can cut the last line short.
                if line.endswith(b"}\n"):
                    self._hear(msgspec.json.decode(line, type=Progress))
                    self._last_complaint = self.progress.trouble
        finally:
            pulse.cancel()
        return await process.wait()

    async def _keep_in_touch(self, process: asyncio.subprocess.Process) -> None:
        while self._unanswered < HOPELESS:
            await asyncio.sleep(1)
            self._unanswered += 1
            self._tell()
        self._last_complaint = f"the projector did not answer for {HOPELESS} s"
        process.kill()

    def _hear(self, progress: Progress) -> None:
        if not progress.fatal:
            self._background.working("projector")
        if self._config.webhooks and not progress.webhook_trouble:
            self._background.working("webhooks")
        elif progress.webhook_trouble and not self.progress.webhook_trouble:
            self._background.failed("webhooks", progress.webhook_trouble)
        if progress.told and progress.told != self.progress.told:
            self.on_told(progress.told)
        self.progress = progress
        self._news.set()
        self._news = asyncio.Event()
