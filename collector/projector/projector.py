"""Takes the journal a batch at a time, and commits each step or sets aside the event that makes it fail."""

import logging
import sqlite3

from collector.journal.format import packed_run
from collector.journal.reader import Entry, JournalReader
from collector.projector.state.store import ProjectorState, pack
from collector.projector.step import Step
from model.datasets.conventions import Conventions

log = logging.getLogger("upriver.projector")

BATCH_EVENTS = 3000
BATCH_BYTES = 32_000_000
# Runs cost more memory than events do.
BATCH_RUNS = 1200
# New tables make many rows, and SQL is slow to analyse. In small steps, Neo4j writes one while the next is worked out.
STEP_ROWS_BYTES = 800_000
BATCH_SQL_BYTES = 100_000
FEWEST_EVENTS, FIRST_EVENTS = 50, 400
BATCH_STALE_RUNS = 500


class Projector:
    def __init__(self, journal: JournalReader, state: ProjectorState, conventions: Conventions) -> None:
        self._journal, self._state, self._conventions = journal, state, conventions
        # How many events make a full step, going by the latest ones.
        self.full_step = FIRST_EVENTS
        # Steps of stale runs take turns with steps of new events, so that neither holds up the other.
        self._took_stale = False
        self._start_from_state()

    def _start_from_state(self) -> None:
        self._state.reload()
        self._step = Step(self._journal, self._state, self._conventions)

    def has_work(self) -> bool:
        return self._journal.last() > self._state.position or self._state.has_stale()

    def advance(self, applied: int, most_events: int = BATCH_EVENTS) -> bytes:
        """Commits one step to the state, and returns its rows, packed.

        A batch that fails is halved until the event at fault can be set aside.
        """
        batch = BATCH_EVENTS
        while True:
            self._state.execute("BEGIN IMMEDIATE")
            entries: list[Entry] = []
            stale: list[str] = []
            try:
                with self._journal.snapshot():
                    if not (self._took_stale and self._journal.last() > self._state.position):
                        stale = self._state.take_stale(min(batch, BATCH_STALE_RUNS))
                    if not stale:
                        count = min(batch, most_events, self.full_step)
                        entries = _within_sql_budget(
                            self._journal.after(self._state.position, count, BATCH_BYTES, BATCH_RUNS)
                        )
                        self._state.position = entries[-1].seq if entries else self._journal.last()
                    rows = pack(self._step.take(entries, stale))
                self._state.commit_step(rows, applied)
                self._took_stale = bool(stale)
                if entries:
                    self._size_next_step(len(entries), len(rows))
                return rows
            except (sqlite3.OperationalError, MemoryError):
                self._state.db.rollback()
                raise
            except Exception as error:
                self._state.db.rollback()
                # Just this class stands for a damaged file, which is no event's fault.
                if type(error) is sqlite3.DatabaseError:
                    raise
                if (batch := len(entries or stale) // 2) == 0:
                    self._blame(entries, stale, error)
                    batch = 1
                self._start_from_state()

    def _size_next_step(self, events: int, rows_bytes: int) -> None:
        """A few light events say little about the next thousand, so a step at most doubles the largest so far."""
        fitting = events * STEP_ROWS_BYTES // rows_bytes
        self.full_step = max(FEWEST_EVENTS, min(fitting, max(self.full_step, 2 * events), BATCH_EVENTS))

    def _blame(self, entries: list[Entry], stale: list[str], error: Exception) -> None:
        if not (entries or stale) or (
            entries and self._state.one("SELECT 1 FROM set_aside WHERE id = ?", entries[0].id)
        ):
            raise error
        culprit = entries[0].id if entries else stale[0]
        log.error("set aside %s, which cannot be projected", culprit, exc_info=error)
        self._state.set_aside(culprit, f"{type(error).__name__}: {error}")
        self._state.execute("DELETE FROM stale WHERE run = ?", (packed_run(culprit),))


def _within_sql_budget(entries: list[Entry]) -> list[Entry]:
    """SQL that is sent again is not analysed again."""
    seen, spent = set[bytes](), 0
    for count, entry in enumerate(entries, 1):
        if b'"sql":' in (job := entry.job_section) and job not in seen:
            seen.add(job)
            spent += len(job)
        if spent > BATCH_SQL_BYTES:
            return entries[:count]
    return entries
