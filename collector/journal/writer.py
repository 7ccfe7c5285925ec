"""Appends to the journal. Whatever arrives during one commit shares the next."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import zstandard

from collector.journal import format
from collector.journal.format import EDIT, KINDS, PRUNED, packed_run
from collector.journal.packing import Packed, Piece
from model.cache import Memo
from model.errors import UnavailableError

GATHERING_ROUNDS = 3

T = TypeVar("T")
_KIND = {name: place for place, name in enumerate(KINDS)}
_encode_ids = msgspec.msgpack.Encoder().encode
_decode_ids = msgspec.msgpack.Decoder(list[int]).decode


class JournalWriter:
    """Lives on the event loop. Inserts run there; only the commit, which waits for the disk, runs in a thread.

    Inserting in the thread too would cost a wait for the interpreter lock per statement.
    """

    def __init__(self, file: Path) -> None:
        self._db = format.connect(file)
        self._compress = zstandard.ZstdCompressor(5, dict_data=format.phrases(self._db), write_dict_id=False).compress
        self._piece_ids: Memo[bytes, int] = Memo(50_000)
        self._disk = ThreadPoolExecutor(1, "journal")
        self._waiting: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []
        self._flushing: asyncio.Task[None] | None = None
        self._added = 0
        self.failure: str | None = None
        self.events, self.last = self._totals()
        redacted = format.redacted_range(self._db)
        self._redacted_after = redacted.start - 1 if self.last in redacted else self.last

    def _totals(self) -> tuple[int, int]:
        [(events, last)] = self._db.execute(
            """SELECT (SELECT value FROM about WHERE name = 'events'),
                      coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'events'), 0)"""
        )
        return events, last

    async def close(self) -> None:
        if self._flushing:
            await self._flushing
        self._disk.shutdown()
        self._db.close()

    def append(self, events: Sequence[Packed]) -> asyncio.Future[list[bool]]:
        """Resolves once the events are on disk, to whether each was new."""
        return self._durably(partial(self._insert, events))

    def append_records(
        self, events: Sequence[Packed], refused: Sequence[tuple[str, str, bytes]], offsets: dict[tuple[str, int], int]
    ) -> asyncio.Future[list[bool]]:
        """Kafka's offsets are committed with the events, so a restored journal resumes exactly where it ends."""

        def work() -> list[bool]:
            kept = ((place, reason, self._compress(text)) for place, reason, text in refused)
            self._db.executemany("INSERT OR REPLACE INTO refused VALUES (?, ?, ?)", kept)
            moved = ((*partition, offset) for partition, offset in offsets.items())
            self._db.executemany("INSERT OR REPLACE INTO offsets VALUES (?, ?, ?)", moved)
            return self._insert(events)

        return self._durably(work)

    def remove_runs(self, runs: Iterable[str], up_to: int, before: int) -> asyncio.Future[int]:
        """Removes the runs' events up to a position, and leaves word for the projector."""

        def work() -> int:
            removed = 0
            for run in map(packed_run, runs):
                removed += self._db.execute(
                    "DELETE FROM events WHERE run = ? AND seq <= ? AND kind != ?", (run, up_to, PRUNED)
                ).rowcount
                self._db.execute(
                    "INSERT INTO events VALUES (NULL, ?, randomblob(12), ?, ?, 0, x'', x'')", (before, PRUNED, run)
                )
            self._db.execute(
                """INSERT INTO about VALUES ('prunedBefore', ?)
                   ON CONFLICT DO UPDATE SET value = max(value, excluded.value)""",
                (before,),
            )
            self._added -= removed
            return removed

        return self._durably(work)

    def remove_leftovers(self, unused_pieces: set[int], checked_up_to: int, projected: int) -> asyncio.Future[None]:
        """Removes the pieces that no event up to a position used, unless a later one does, and old word of pruning."""

        def work() -> None:
            later = self._db.execute("SELECT pieces FROM events WHERE seq > ? AND kind != ?", (checked_up_to, PRUNED))
            used = {piece for (ids,) in later for piece in _decode_ids(ids)}
            for piece in (reached := list(used)):
                [(ids,)] = self._db.execute("SELECT pieces FROM pieces WHERE id = ?", (piece,))
                reached += set(_decode_ids(ids)) - used
                used.update(_decode_ids(ids))
            self._db.executemany("DELETE FROM pieces WHERE id = ?", ((piece,) for piece in unused_pieces - used))
            self._db.execute(
                """DELETE FROM events WHERE time <= (SELECT value FROM about WHERE name = 'prunedBefore')
                   AND kind = ? AND seq <= ?""",
                (PRUNED, projected),
            )
            self._piece_ids.clear()

        return self._durably(work)

    def _durably(self, work: Callable[[], T]) -> asyncio.Future[T]:
        loop = asyncio.get_running_loop()
        done: asyncio.Future[T] = loop.create_future()
        self._waiting.append((work, done))
        if not self._flushing:
            self._flushing = loop.create_task(self._flush())
        return done

    async def _flush(self) -> None:
        while self._waiting:
            await self._gather()
            group, self._waiting = self._waiting, []
            try:
                results = await self._commit([work for work, _ in group])
            except Exception as error:
                self._piece_ids.clear()
                self.failure = f"the journal cannot be written: {error}"
                results = [UnavailableError(self.failure) for _ in group]
            for (_, done), result in zip(group, results, strict=True):
                if not done.cancelled():
                    done.set_exception(result) if isinstance(result, UnavailableError) else done.set_result(result)
        self._flushing = None

    async def _gather(self) -> None:
        """Lets requests that are already arriving share the commit. Without any, this takes microseconds."""
        for _ in range(GATHERING_ROUNDS):
            gathered = len(self._waiting)
            # One turn of the loop reads a request, and the next runs it.
            await asyncio.sleep(0)
            await asyncio.sleep(0)
            if len(self._waiting) == gathered:
                return

    async def _commit(self, group: list[Callable[[], Any]]) -> list[Any]:
        if self._db.in_transaction:
            self._db.rollback()
        self._added = 0
        self._db.execute("BEGIN IMMEDIATE")
        try:
            results = [work() for work in group]
            if self._added:
                self._db.execute("UPDATE about SET value = value + ? WHERE name = 'events'", (self._added,))
            format.note_redacted(self._db, self._redacted_after)
            totals = self._totals()
            await asyncio.get_running_loop().run_in_executor(self._disk, self._db.commit)
        except sqlite3.Error:
            self._db.rollback()
            raise
        (self.events, self.last), self.failure = totals, None
        return results

    def _insert(self, events: Sequence[Packed]) -> list[bool]:
        execute, new = self._db.execute, []
        for heading, piece, is_edit in events:
            # Asking first keeps positions free of holes, which an ignored insert would leave.
            fresh = not execute(
                "SELECT 1 FROM events WHERE time = ? AND digest = ?", (heading.time, piece.digest)
            ).fetchone()
            if fresh:
                kind = EDIT if is_edit else _KIND[heading.type if heading.run else heading.kind.upper()]
                run = heading.run and packed_run(heading.run)
                execute(
                    "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                    (heading.time, piece.digest, kind, run, piece.size, self._compress(piece.text), self._ids(piece)),
                )
                self._added += 1
            new.append(fresh)
        return new

    def _ids(self, holder: Piece) -> bytes:
        return _encode_ids([self._piece_ids.get(piece.digest) or self._store(piece) for piece in holder.pieces])

    def _store(self, piece: Piece) -> int:
        digest = piece.digest if piece.shared else None
        if digest and (found := self._db.execute("SELECT id FROM pieces WHERE digest = ?", (digest,)).fetchone()):
            return self._piece_ids.put(digest, found[0])
        row = (digest, self._compress(piece.text), self._ids(piece))
        stored = self._db.execute("INSERT INTO pieces VALUES (NULL, ?, ?, ?)", row).lastrowid
        return self._piece_ids.put(piece.digest, stored or 0)
