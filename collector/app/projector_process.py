"""The projector's process. It has one of its own, so that acknowledging an event never waits for it.

The collector talks on standard input, and progress goes back on standard output; `ipc` has the words. When standard
input closes, the collector is gone or has no more use for it, and this process hands the database on and ends.
"""

import gc
import logging
import os
import signal
import sqlite3
import sys
import threading
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import msgspec
from filelock import FileLock

from collector.app import generations
from collector.app.background import cause_of, pauses
from collector.app.ipc import HURRY, KEEP_LEASE, REPLAYING, TELLING, Progress, ProjectorConfig
from collector.app.rebuild_progress import RebuildProgress
from collector.config import logs
from collector.journal import format
from collector.journal.reader import JournalReader
from collector.projector.projector import BATCH_EVENTS, Projector
from collector.projector.state import store
from collector.projector.state.store import ProjectorState
from graph.database import Address, Database
from graph.read.rebuilding import RebuildGuard
from graph.write.writer import Marker, OutOfStepError, Writer
from model.datasets.conventions import Conventions
from model.errors import UnavailableError, UpriverError
from model.output.status import RebuildingError
from model.times import duration

log = logging.getLogger("upriver.projector")

# A step costs nearly as much for ten events as for a hundred, and a run folded whole is written once.
# So the faster events come, the longer they are gathered: up to a second, unless somebody is waiting. To gather more
# would leave a core idle. Steps grow by themselves once the projector is behind.
GATHERED_EVENTS = 1000
LINGER_SECONDS = 0.5
LINGER_SECONDS_PER_EVENT = 0.5 / GATHERED_EVENTS
STEPS_AHEAD = 8
# A rebuild goes on while Neo4j deletes the old graph. Each of these steps holds about a megabyte until then.
STEPS_AHEAD_OF_A_WIPE = 64
# The events that somebody waits for are taken in parts, so that Neo4j need not wait for all to be worked out.
AWAITED_STEP_EVENTS = 700
HEARTBEAT_SECONDS = 1.0
EMPTY_WIPE_SECONDS = 30
LATEST_SET_ASIDE = 20
# Longer than a webhook's receiver may take.
DELIVERY_SECONDS = 8
# Acknowledging events comes first, but a check waits for the graph. See the query server's.
NICENESS = 2


class _Step(NamedTuple):
    number: int
    rows: bytes
    complete: int
    set_aside: tuple[int, list[tuple[str, str]]]
    marker: dict[str, Any]


class Projection:
    def __init__(self, config: ProjectorConfig) -> None:
        self._config, self._folder, self._ledger = config, Path(config.data), Path(config.folder, store.FILE)
        self._conventions = Conventions.model_validate_json(config.conventions)
        self._journal = JournalReader(self._folder / format.FILE, cache=8_000_000)
        # The collector takes no event before the projector has started, but may before the webhooks' thread has.
        self._last_at_start = self._journal.last()
        self._basis = generations.basis(self._journal, self._conventions)
        self._database = Database(Address(*config.neo4j))
        self.writer = Writer(self._database, config.holder, self._journal.about("store"))
        self.rebuild = RebuildProgress(self._journal)
        self._neo4j = ThreadPoolExecutor(1, "neo4j")
        self._writing: deque[Future[dict[str, str]]] = deque()
        self.hurry = threading.Event()
        self._is_telling = self._keeps_lease = False
        self._delivering = threading.Lock()
        self._progress, self._reporting = Progress(), threading.Lock()
        self._applied = 0

    def hear(self, letters: bytes) -> None:
        self.rebuild.replaying, self._is_telling = REPLAYING in letters, TELLING in letters
        self._keeps_lease = KEEP_LEASE in letters
        if HURRY in letters:
            self.hurry.set()

    def leave(self, code: int) -> NoReturn:
        """Both stores are transactional, so leaving in the middle of a step loses nothing."""
        # A webhook that was cut off would be sent again.
        self._is_telling = False
        self._delivering.acquire(timeout=DELIVERY_SECONDS)
        threading.Timer(2, os._exit, [code]).start()
        if not self._keeps_lease:
            with suppress(UnavailableError):
                self.writer.release()
        os._exit(code)

    def keep_delivering_webhooks(self) -> None:
        from collector.config.settings import Webhook
        from collector.queries.context import Stores
        from collector.webhooks.delivery import Delivery

        hooks = [Webhook.model_validate_json(hook) for hook in self._config.webhooks]
        stores = Stores(Database(Address(*self._config.neo4j)), self._folder, self._conventions, ledger=self._ledger)
        waits, max_age = pauses(), duration(self._config.webhook_max_age)
        while True:
            try:
                with Delivery(self._folder, stores, hooks, max_age, self._config.page_url) as delivery:
                    delivery.begin_at(self._last_at_start)
                    while True:
                        with self._delivering:
                            for receipt in delivery.round(self._progress.position, lambda: self._is_telling):
                                self._report(told=receipt)
                        if self._progress.webhook_trouble:
                            self._report(webhook_trouble=None)
                            waits = pauses()
                        time.sleep(1)
            except Exception as error:
                if not self._progress.webhook_trouble:
                    log.exception("webhooks failed; starting them again")
                self._report(webhook_trouble=f"webhooks failed ({cause_of(error)})")
                time.sleep(next(waits))

    def run(self) -> None:
        """Returns when the data folder cannot be written. A later start may do better."""
        complaint = None
        while True:
            state = None
            try:
                self._database.check_server()
                marker = self.writer.attach(take_over=self._config.take_over)
                state = self._open_state(marker)
                complaint = None
                self._follow_journal(state)
            except OutOfStepError:
                log.warning("the graph is not where it was left")
            except UnavailableError as error:
                if complaint != (complaint := str(error)):
                    log.warning("%s", complaint)
                self._report(attached=False, trouble=complaint)
                time.sleep(0.5)
            except (sqlite3.OperationalError, OSError) as error:
                self._report(attached=False, trouble=f"the projector cannot use the data folder: {error}")
                return
            except sqlite3.DatabaseError:
                if not store.is_damaged(self._ledger):
                    raise
                log.warning("%s is damaged; making it again", self._ledger)
                store.discard(self._ledger)
            finally:
                self._abandon_writes()
                if state:
                    state.db.close()

    def _open_state(self, marker: Marker) -> ProjectorState:
        """Brings the graph level with the projector's state, or starts both again."""
        state = ProjectorState(self._ledger, self._basis)
        follows = state.position <= self._journal.last() and state.can_continue_from(marker.step)
        if marker.projection == state.projection and marker.step >= 0 and follows:
            for step, rows in state.steps_after(marker.step):
                self.writer.apply(state.projection, step, msgspec.msgpack.decode(rows))
            self.rebuild.start(is_whole=self._graph_is_whole())
        else:
            # Even an empty state is replaced, so that the old graph's marker can never pass for one of its steps.
            state.db.close()
            state = self._start_again()
        self._applied = state.step
        if all(write.done() for write in self._writing):
            self._renew(state)
        self._report(
            position=state.complete,
            attached=True,
            whole=self.rebuild.is_whole,
            trouble=None,
            set_aside=state.latest_set_aside(LATEST_SET_ASIDE),
        )
        return state

    def _graph_is_whole(self) -> bool:
        with suppress(RebuildingError):
            return bool(RebuildGuard(self._database).whole_projection())
        return False

    def _start_again(self) -> ProjectorState:
        store.discard(self._ledger)
        state = ProjectorState(self._ledger, self._basis)
        self.rebuild.start(is_whole=False)
        self.writer.disown(state.projection, **self.rebuild.counts(0))
        self._writing.append(self._neo4j.submit(self._wipe, state.projection))
        if self._journal.last():
            log.info("building the graph from the journal")
        else:
            # A new collector should not refuse its first question for an empty graph that is a moment away.
            wait(self._writing, timeout=EMPTY_WIPE_SECONDS)
        return state

    def _follow_journal(self, state: ProjectorState) -> None:
        """Works out the next steps while Neo4j writes those before."""
        projector = Projector(self._journal, state, self._conventions)
        stepped = renewed = 0.0
        awaited = 0
        while True:
            if self.hurry.is_set():
                self.hurry.clear()
                awaited = self._journal.last()
            self._await_writes(state, leaving=STEPS_AHEAD if self.rebuild.is_whole else STEPS_AHEAD_OF_A_WIPE)
            if events := self._events_due(projector, state, awaited, stepped):
                stepped = renewed = time.monotonic()
                rows = projector.advance(self._applied, events)
                marker = self.rebuild.marker(state.projection, state.complete)
                step = _Step(state.step, rows, state.complete, state.latest_set_aside(LATEST_SET_ASIDE), marker)
                self._writing.append(self._neo4j.submit(self._write, state.projection, step))
            elif time.monotonic() - renewed > self._heartbeat_seconds() and all(map(Future.done, self._writing)):
                self._renew(state)
                renewed = time.monotonic()
            else:
                self.hurry.wait(0.05)

    def _heartbeat_seconds(self) -> float:
        """A heartbeat also marks a graph as whole that has no step left to do so."""
        return HEARTBEAT_SECONDS if self.rebuild.is_whole else HEARTBEAT_SECONDS / 10

    def _renew(self, state: ProjectorState) -> None:
        self._await_writes(state, leaving=0)
        marker = self.rebuild.marker(state.projection, state.complete)
        self.writer.renew(
            Marker(state.projection, state.step), prunedBefore=self._journal.about("prunedBefore"), **marker
        )
        if "whole" in marker and self._progress.attached:
            self._report(whole=True)

    def _events_due(self, projector: Projector, state: ProjectorState, awaited: int, stepped: float) -> int:
        """The most that a step should take now. `awaited` is the position that somebody waits for."""
        waiting = self._journal.last() - state.position
        if waiting >= min(projector.full_step, GATHERED_EVENTS) or state.has_stale():
            return BATCH_EVENTS
        if state.position < awaited:
            return AWAITED_STEP_EVENTS
        # A slow Neo4j is better served by one large step later than by several now.
        lingered = time.monotonic() - stepped > LINGER_SECONDS + waiting * LINGER_SECONDS_PER_EVENT
        return BATCH_EVENTS if waiting > 0 and lingered and len(self._writing) <= 1 else 0

    def _wipe(self, projection: str) -> dict[str, str]:
        self.writer.wipe(projection)
        return {}

    def _write(self, projection: str, step: _Step) -> dict[str, str]:
        """Returns the reason for each row that Neo4j refused."""
        refusals = self.writer.apply(projection, step.number, msgspec.msgpack.decode(step.rows))
        self._applied = step.number
        if step.marker:
            self.writer.renew(Marker(projection, step.number), **step.marker)
        whole = self._progress.whole or "whole" in step.marker
        self._report(position=step.complete, set_aside=step.set_aside, whole=whole)
        return {f"step {step.number}, row {place}": reason for place, reason in enumerate(refusals, 1)}

    def _await_writes(self, state: ProjectorState, *, leaving: int) -> None:
        while len(self._writing) > leaving or (self._writing and self._writing[0].done()):
            for row, reason in self._writing.popleft().result().items():
                log.error("%s", reason)
                state.set_aside(row, reason)
                self._report(set_aside=state.latest_set_aside(LATEST_SET_ASIDE))

    def _abandon_writes(self) -> None:
        """Their steps are still in the outbox."""
        wait([write for write in reversed(self._writing) if not write.cancel()])
        self._writing.clear()

    def _report(self, **news: object) -> None:
        with self._reporting:
            self._progress = msgspec.structs.replace(self._progress, **news)
            _say(msgspec.json.encode(self._progress))


def _say(line: bytes) -> None:
    with suppress(BrokenPipeError):
        sys.stdout.buffer.write(line + b"\n")
        sys.stdout.buffer.flush()


def _listen(projection: Projection) -> None:
    for line in sys.stdin.buffer:
        projection.hear(line)
        _say(b"")
    projection.leave(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    config = msgspec.json.decode(sys.stdin.buffer.readline(), type=ProjectorConfig)
    logs.configure(config.log_level, as_json=config.log_json)
    os.nice(NICENESS)
    sys.setswitchinterval(0.001)
    gc.freeze()
    gc.set_threshold(100_000, 20, 100)
    try:
        with FileLock(Path(config.folder, "projector.lock")):
            projection = Projection(config)
            projection.hear(sys.stdin.buffer.readline())
            threading.Thread(target=_listen, args=[projection], daemon=True).start()
            if config.webhooks:
                threading.Thread(target=projection.keep_delivering_webhooks, daemon=True).start()
            projection.run()
            projection.leave(1)
    except UpriverError as error:
        _say(msgspec.json.encode(Progress(fatal=str(error))))
    except Exception:
        log.exception("the projector failed")
    os._exit(1)


if __name__ == "__main__":
    main()
