"""Reads the journal, beside its writer and from any process. What it gives is redacted by today's rules."""

import sqlite3
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
import zstandard
from msgspec.structs import replace

from collector.journal import format
from collector.journal.format import EDIT, KINDS, PRUNED, packed_run, unpacked_run
from collector.journal.packing import DIGEST_BYTES, HOLE, event_id, filled, redacted_again
from model import deadline
from model.cache import Memo
from model.errors import InvalidError
from model.events.edits import Edit
from model.events.event import Event, parse
from model.events.redaction import may_hold_secret
from model.times import ALWAYS, FOREVER

_decode_ids = msgspec.msgpack.Decoder(list[int]).decode
_FIELDS = "seq, time, digest, kind, run, size, text, pieces"
_COLUMNS = f"SELECT {_FIELDS} FROM events"


class Entry(NamedTuple):
    seq: int
    time: int
    digest: bytes
    kind: int
    packed_run: bytes | None
    size: int
    frame: bytes
    sections: list[bytes]
    damage: str | None = None

    @property
    def body(self) -> bytes:
        return filled(self.frame, self.sections)

    @property
    def job_section(self) -> bytes:
        """Empty if it has none."""
        return b"" if (place := _place_of_job(self.frame)) is None else self.sections[place]

    def event(self) -> Event:
        if self.damage:
            raise ValueError(f"the journal's row {self.seq} is damaged: {self.damage}")
        return parse(self.frame.replace(HOLE, b"0"), self.digest, self.sections, self.time)

    @property
    def id(self) -> str:
        return event_id(self.time, self.digest)

    @property
    def run(self) -> str | None:
        return None if self.packed_run is None else unpacked_run(self.packed_run)


class Selection(NamedTuple):
    """Which events to list. `ids` are those of runs, and of job and dataset events."""

    since: int = ALWAYS
    until: int = FOREVER
    types: tuple[str, ...] = ()
    min_size: int = 0
    max_size: int = FOREVER
    ids: list[str] | None = None


def _place(identifier: str) -> tuple[int, bytes] | None:
    try:
        raw = bytes.fromhex(identifier)
    except ValueError:
        return None
    return (int.from_bytes(raw[:8], signed=True), raw[8:]) if len(raw) == 8 + DIGEST_BYTES else None


def _place_of_job(frame: bytes) -> int | None:
    return frame.count(HOLE, 0, end) if (end := frame.find(b'"job":' + HOLE)) > 0 else None


class JournalReader:
    def __init__(self, file: Path, cache: int = 2_000_000) -> None:
        self._db = format.connect(file)
        self._decompress = zstandard.ZstdDecompressor(format.phrases(self._db)).decompress
        # Apart, so that sections, which come and go with their runs, do not push out the facets that return daily.
        self._sections, self._facets = Memo[int, bytes](cache // 4), Memo[int, bytes](cache)
        self._chosen: list[str] | None = None
        self._redacted = range(0)
        if deadline.seconds_left() is not None:
            self._db.set_progress_handler(deadline.has_passed, 20_000)

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Pruning cannot take a piece away from an event that is being read."""
        self._db.execute("BEGIN")
        try:
            yield
        finally:
            self._db.rollback()

    def about(self, name: str) -> Any:
        return next((value for (value,) in self._db.execute("SELECT value FROM about WHERE name = ?", (name,))), None)

    def after(self, position: int, count: int, size: int, runs: int) -> list[Entry]:
        """The next entries in order of arrival, until they reach a count, a size or a number of runs."""
        entries, named = [], set()
        with closing(self._db.execute(f"{_COLUMNS} WHERE seq > ? ORDER BY seq LIMIT ?", (position, count))) as rows:
            for row in rows:
                entries.append(entry := self._entry(row))
                named.add(entry.packed_run or entry.digest)
                if (size := size - entry.size) <= 0 or len(named) == runs:
                    break
        return entries

    def last(self) -> int:
        return next((seq for (seq,) in self._db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'events'")), 0)

    def of_run(self, run: str, up_to: int = FOREVER) -> Iterator[Entry]:
        """In rank order."""
        rows = self._db.execute(
            f"""{_COLUMNS} INDEXED BY events_by_run WHERE run = ? AND seq <= ? AND kind != ?
                ORDER BY time, kind, digest""",
            (packed_run(run), up_to, PRUNED),
        )
        return self._intact(rows)

    def recent(self, after: int, up_to: int, since: int) -> list[tuple[str, int]]:
        """The run's id, or else the event's, and the kind of each entry between two positions that is not old."""
        query = """SELECT run, time, digest, kind FROM events NOT INDEXED
                   WHERE seq > ? AND seq <= ? AND time >= ? ORDER BY seq"""
        rows = self._db.execute(query, (after, up_to, since))
        return [(unpacked_run(run) if run else event_id(time, digest), kind) for run, time, digest, kind in rows]

    def count_of_run(self, run: str) -> int:
        query = "SELECT count(*) FROM events WHERE run = ? AND kind != ?"
        return int(self._db.execute(query, (packed_run(run), PRUNED)).fetchone()[0])

    def by_id(self, identifier: str, *, only_job: bool = False) -> Entry | None:
        """With `only_job`, its run and its datasets are null. They are most of the work of reading it."""
        if not (place := _place(identifier)):
            return None
        rows = self._db.execute(f"{_COLUMNS} WHERE time = ? AND digest = ? AND kind != ?", (*place, PRUNED)).fetchall()
        entries = (self._entry(row, only_job=only_job) for row in rows)
        return next((entry for entry in entries if not entry.damage), None)

    def edits(self) -> list[Entry]:
        return list(self._intact(self._db.execute(f"{_COLUMNS} WHERE run IS NULL AND kind = ?", (EDIT,))))

    def select(
        self, selection: Selection, *, newest_first: bool, after: str | None = None
    ) -> Generator[Entry, None, None]:
        """In order of event time, from the event after the one with a given id."""
        order, beyond = ("DESC", "<") if newest_first else ("ASC", ">")
        start = (after and _place(after)) or (FOREVER if newest_first else ALWAYS, b"")
        since, until = selection.since, selection.until
        since, until = (since, min(until, start[0])) if newest_first else (max(since, start[0]), until)
        source, values = self._source(selection._replace(since=since, until=until))
        query = f"""SELECT {_FIELDS} FROM {source} AND (time, digest) {beyond} (?, ?)
                    ORDER BY time {order}, digest {order}"""
        with closing(self._db.execute(query, (*values, *start))) as rows:
            yield from self._intact(rows)

    def count(self, selection: Selection) -> int:
        source, values = self._source(selection)
        return int(self._db.execute(f"SELECT count(*) FROM {source}", values).fetchone()[0])

    def _source(self, selection: Selection) -> tuple[str, tuple[int | str, ...]]:
        kinds = [place for place, name in enumerate(KINDS[:PRUNED]) if name in selection.types or not selection.types]
        if selection.ids is not None:
            self.choose(selection.ids)
        return (
            f"""{"events" if selection.ids is None else "chosen CROSS JOIN events USING (time, digest)"}
                WHERE time BETWEEN ? AND ? AND size BETWEEN ? AND ? AND kind IN (SELECT value FROM json_each(?))""",
            (selection.since, selection.until, selection.min_size, selection.max_size, str(kinds)),
        )

    def choose(self, ids: list[str]) -> None:
        """Looks up the events of a selection's ids. Done outside a snapshot, it serves any number of pages."""
        if ids is self._chosen:
            return
        self._db.execute("SAVEPOINT choosing")
        self._db.execute(
            """CREATE TEMP TABLE IF NOT EXISTS chosen (time INTEGER, digest BLOB, PRIMARY KEY (time, digest))
               WITHOUT ROWID"""
        )
        self._db.execute("DELETE FROM chosen")
        add = "INSERT OR IGNORE INTO chosen SELECT time, digest FROM events WHERE "
        self._db.executemany(add + "run = ?", ((packed_run(identifier),) for identifier in ids))
        self._db.executemany(add + "time = ? AND digest = ?", filter(None, map(_place, ids)))
        self._db.execute("RELEASE choosing")
        self._chosen = None if self._db.in_transaction else ids

    def runs_after(self, moment: int) -> Generator[tuple[str, int], None, None]:
        """The run and the time of each event after a moment, furthest first. A job or dataset event is its own run."""
        query = "SELECT run, time, digest FROM events WHERE time > ? AND kind < ? ORDER BY time DESC"
        with closing(self._db.execute(query, (moment, EDIT))) as rows:
            yield from ((unpacked_run(run) if run else event_id(time, digest), time) for run, time, digest in rows)

    def refused(self, count: int) -> tuple[int, list[tuple[str, str]]]:
        """How many Kafka records were no events, and the place and reason of the latest."""
        latest = self._db.execute("SELECT place, reason FROM refused ORDER BY rowid DESC LIMIT ?", (count,)).fetchall()
        return self._db.execute("SELECT count(*) FROM refused").fetchone()[0], latest

    def offsets(self, topic: str) -> dict[int, int]:
        return dict(self._db.execute("SELECT partition, next FROM offsets WHERE topic = ?", (topic,)))

    def unused_pieces(self) -> tuple[set[int], int]:
        """The pieces that no event uses, and the position up to which that is known."""
        with self.snapshot():
            held = self._db.execute("SELECT pieces FROM events WHERE kind != ?", (PRUNED,))
            used = {piece for (ids,) in held for piece in _decode_ids(ids)}
            unused = set()
            # A piece is stored after those inside it.
            for piece, ids in self._db.execute("SELECT id, pieces FROM pieces ORDER BY id DESC"):
                used.update(_decode_ids(ids)) if piece in used else unused.add(piece)
            return unused, self.last()

    def copy_to(self, other: sqlite3.Connection) -> None:
        self._db.backup(other)

    def _entry(
        self, row: tuple[int, int, bytes, int, bytes | None, int, bytes, bytes], only_job: bool = False
    ) -> Entry:
        if row[3] == PRUNED:
            return Entry(*row[:6], b"", [])
        if row[0] >= self._redacted.stop:
            self._redacted = format.redacted_range(self._db)
        is_old = row[0] not in self._redacted
        try:
            frame = self._decompress(row[6])
            frame = redacted_again(frame) if is_old and may_hold_secret(frame) else frame
            if only_job and (place := _place_of_job(frame)) is not None:
                pieces = _decode_ids(row[7])
                job = self._piece(pieces[place], self._sections, is_old)
                return Entry(*row[:6], frame, [job if at == place else b"null" for at in range(len(pieces))])
            return Entry(*row[:6], frame, self._fillings(row[7], self._sections, is_old))
        except (zstandard.ZstdError, ValueError, TypeError, InvalidError) as error:
            return Entry(*row[:6], b"", [], str(error))

    def _intact(self, rows: Iterable[Any]) -> Iterator[Entry]:
        """Only the projector is given damaged entries. It sets them aside, which shows them in the status."""
        return (entry for entry in map(self._entry, rows) if not entry.damage)

    def _fillings(self, pieces: bytes, memo: Memo[int, bytes], is_old: bool) -> list[bytes]:
        return [memo.get(piece) or self._piece(piece, memo, is_old) for piece in _decode_ids(pieces)]

    def _piece(self, piece: int, memo: Memo[int, bytes], is_old: bool) -> bytes:
        [(text, pieces)] = self._db.execute("SELECT text, pieces FROM pieces WHERE id = ?", (piece,))
        # A large facet is kept as part of the facets around it.
        inner = self._fillings(pieces, self._facets if memo is self._sections else self._sections, is_old)
        content = filled(own := self._decompress(text), inner)
        content = redacted_again(content) if is_old and may_hold_secret(own) else content
        return memo.put(piece, content, len(content) + 150)


def edit_in(entry: Entry) -> Edit | None:
    facet = entry.event().edit
    return replace(facet.value, id=entry.id, time=entry.time) if facet and facet.value else None
