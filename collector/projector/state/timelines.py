"""Each dataset's writes in order of time, and the spans that they make."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import msgspec
from msgspec.structs import replace

from collector.journal.format import packed_run, unpacked_run
from collector.projector.state.mappings import Mappings
from collector.projector.state.store import ProjectorState, pack
from model.datasets.mapping import Mapping
from model.datasets.names import key_of
from model.lineage.timeline import CLEARED, Slot, Span, rejoin, rewind, rival_of, slots_of, sweep
from model.runs.writes import Write
from model.times import FOREVER

_read_write = msgspec.msgpack.Decoder(Write).decode
_read_span = msgspec.msgpack.Decoder(Span).decode
_WRITES = "SELECT dataset, effect, run, (SELECT body FROM write_patterns WHERE key = pattern), own FROM writes"


class _Own(msgspec.Struct, array_like=True):
    """What differs from one run of a job to the next. The times count from the write's effect, which is shorter."""

    started: int
    ended: int | None
    parent: bytes | None
    rows: int | None
    size: int | None
    version: str | None
    partitions: tuple[str, ...]
    part_of: str | None


_read_own = msgspec.msgpack.Decoder(_Own).decode
_BLANKS: dict[str, Any] = dict.fromkeys(("ended", "parent", "rows", "size", "version", "part_of"))
_BLANKS |= {"dataset": 0, "effect": 0, "run": "", "started": 0, "partitions": ()}


def _parts(write: Write) -> tuple[bytes, bytes]:
    """Its pattern, and what is its own."""
    started, ended = write.started - write.effect, None if write.ended is None else write.ended - write.effect
    parent = packed_run(write.parent) if write.parent else None
    own = _Own(started, ended, parent, write.rows, write.size, write.version, write.partitions, write.part_of)
    return pack(replace(write, **_BLANKS)), pack(own)


def _write(dataset: int, effect: int, run: bytes, pattern: bytes, stored: bytes) -> Write:
    write, own = _read_write(pattern), _read_own(stored)
    write.dataset, write.effect, write.run = dataset, effect, unpacked_run(run)
    write.started, write.ended = effect + own.started, None if own.ended is None else effect + own.ended
    write.parent, write.part_of = unpacked_run(own.parent) if own.parent else None, own.part_of
    write.rows, write.size, write.version, write.partitions = own.rows, own.size, own.version, own.partitions
    return write


def writes_from(db: sqlite3.Connection, dataset: int, moment: int) -> Iterator[Write]:
    query = f"{_WRITES} WHERE dataset = ? AND effect >= ? ORDER BY effect"
    return _in_order(db.execute(query, (dataset, moment)), backwards=False)


def _writes_before(db: sqlite3.Connection, dataset: int, moment: int) -> Iterator[Write]:
    query = f"{_WRITES} WHERE dataset = ? AND effect < ? ORDER BY effect DESC"
    yield from _in_order(db.execute(query, (dataset, moment)), backwards=True)


def _in_order(rows: Iterable[tuple[int, int, bytes, bytes, bytes]], *, backwards: bool) -> Iterator[Write]:
    for _, tied in groupby(rows, lambda row: row[1]):
        yield from sorted((_write(*row) for row in tied), key=lambda write: write.order, reverse=backwards)


_OPEN = f"until = {FOREVER}"


class Timelines:
    def __init__(self, state: ProjectorState, mappings: Mappings) -> None:
        self._state, self._mappings = state, mappings
        # For each dataset, the writes that came or went since the last sweep.
        self._changed: dict[int, list[Write]] = defaultdict(list)

    def writes_of(self, run: str, places: Iterable[tuple[int, int]]) -> list[Write]:
        query = f"{_WRITES} WHERE dataset = ? AND effect = ? AND run = ?"
        rows = (row for place in dict.fromkeys(places) for row in self._state.execute(query, (*place, packed_run(run))))
        return [_write(*row) for row in rows]

    def partners(self, write: Write) -> Iterator[str]:
        """The sibling runs whose write of this dataset may enclose this one, or lie within it."""
        if not write.parent:
            return
        if not write.creates:
            rows = self._state.execute(
                f"""{_WRITES} INDEXED BY creates
                   WHERE dataset = ? AND creates_under = ? AND effect >= ?""",
                (write.dataset, packed_run(write.parent), write.started),
            )
            yield from (other.run for row in rows if (other := _write(*row)).started <= write.started)
        elif write.ended is not None:
            rows = self._state.execute(
                f"""{_WRITES}
                   WHERE dataset = ? AND effect BETWEEN ? AND ? AND creates_under IS NULL""",
                (write.dataset, write.started, write.ended),
            )
            yield from (other.run for row in rows if (other := _write(*row)).parent == write.parent)

    def disturb_partners(self, gone: Iterable[Write]) -> None:
        self._state.make_stale([partner for write in gone for partner in self.partners(write)])

    def exchange(self, run: str, old: list[Write], new: list[Write], mappings: dict[int, Mapping]) -> None:
        """Puts a run's writes in the place of those it had."""
        if old == new:
            return
        key = packed_run(run)
        for write in old:
            self._state.execute(
                "DELETE FROM writes WHERE dataset = ? AND effect = ? AND run = ?", (write.dataset, write.effect, key)
            )
            self._mappings.release(write.mapping)
        for place, write in enumerate(new):
            under = packed_run(write.parent) if write.creates and write.parent else None
            pattern, own = _parts(write)
            row = (write.dataset, write.effect, key, place, under, pattern_key := key_of(pattern), own)
            self._state.execute("INSERT OR IGNORE INTO write_patterns VALUES (?, ?)", (pattern_key, pattern))
            self._state.execute("INSERT INTO writes VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            self._mappings.use(write.mapping, mappings[write.mapping])
        for write in (*old, *new):
            self._changed[write.dataset].append(write)

    def standing(self, dataset: int) -> list[Write]:
        """The latest write of each kind in current lineage."""
        return [span.last for span in self._spans(f"dataset = ? AND {_OPEN} AND aspect = 'lineage'", dataset)]

    def unowned(self, dataset: int) -> list[Span]:
        """The open spans that have no rival, which include those of the schema."""
        return self._open_spans("rival = 0", dataset)

    def schemas_at(self, dataset: int, moment: int) -> list[Span]:
        return self._spans("dataset = ? AND until > ?2 AND aspect = 'schema' AND since <= ?2", dataset, moment)

    def written_by(self, jobs: set[int]) -> set[int]:
        """The datasets in whose current lineage any of the jobs has a part."""
        return {span.last.dataset for span in self._spans(_OPEN) if span.last.job in jobs} if jobs else set()

    def sweep(self) -> Iterator[tuple[int, dict[int, Span], dict[int, Span]]]:
        """Yields each dataset whose writes changed, with the spans that this may concern, before and after, by key."""
        changed, self._changed = self._changed, defaultdict(list)
        for dataset, writes in changed.items():
            before, after = (
                {key_of(dataset, span.slot, span.since, span.until): span for span in spans}
                for spans in self._swept(dataset, writes)
            )
            self._state.executemany(
                "DELETE FROM spans WHERE dataset = ? AND until = +? AND aspect = ? AND slot = ?",
                [(dataset, span.until, *span.slot) for key, span in before.items() if key not in after],
            )
            self._state.executemany(
                "INSERT OR REPLACE INTO spans VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [
                    (dataset, span.until, *span.slot, span.since, rival_of(span), span.last.parent or "", pack(span))
                    for key, span in after.items()
                    if before.get(key) != span
                ],
            )
            yield dataset, before, after

    def _swept(self, dataset: int, changed: list[Write]) -> tuple[list[Span], list[Span]]:
        """From the earliest change, looking ever further past the latest until the sweep is back on its old track."""
        moment, latest = min(write.effect for write in changed), max(write.effect for write in changed)
        unsure = {slot: write.effect for write in sorted(changed, key=lambda w: w.effect) for slot in slots_of(write)}
        for window, horizon in _windows(writes_from(self._state.db, dataset, moment), latest):
            before = self._concerned(dataset, moment, horizon, window, unsure)
            resumed = rewind(before, moment, _writes_before(self._state.db, dataset, moment))
            after = list(sweep(resumed, window))
            if horizon == FOREVER or rejoin(after, before, horizon, unsure) is not None:
                break
        return before, after

    def _concerned(
        self, dataset: int, moment: int, horizon: int, writes: list[Write], slots: Iterable[Slot]
    ) -> list[Span]:
        """The spans that end within a window, and of the open ones only those that its writes could fill or end."""
        ended = self._spans(
            f"dataset = ? AND until >= ? AND until < {FOREVER} AND since <= ?", dataset, moment, horizon
        )
        found = {span.slot: span for span in self.unowned(dataset)}
        wanted = {*slots, *(slot for write in writes for slot in slots_of(write))}
        parents: dict[int, set[str | None]] = defaultdict(set)
        for write in writes:
            if write.sourced and write.status == "settled":
                parents[write.owner].add(write.parent)
        if parents and (CLEARED in found or CLEARED in wanted or any(span.slot == CLEARED for span in ended)):
            found |= {span.slot: span for span in self._spans(f"dataset = ? AND {_OPEN}", dataset)}
        for owner, (parent, *others) in parents.items():
            found |= {span.slot: span for span in self._rivals(dataset, owner, None if others else parent)}
        for slot in wanted - found.keys():
            if slot[0] == "lineage":
                spans = self._spans(f"dataset = ? AND {_OPEN} AND aspect = ? AND slot = ?", dataset, *slot)
                found |= {span.slot: span for span in spans}
        return ended + [span for span in found.values() if span.since <= horizon]

    def _rivals(self, dataset: int, owner: int, but_children_of: str | None) -> list[Span]:
        if not but_children_of:
            return self._open_spans("rival = ?", dataset, owner)
        return [
            s
            for side in "<>"
            for s in self._open_spans(f"rival = ? AND parent {side} ?", dataset, owner, but_children_of)
        ]

    def _open_spans(self, condition: str, *parameters: object) -> list[Span]:
        query = f"SELECT record FROM spans INDEXED BY open_spans WHERE {_OPEN} AND dataset = ? AND {condition}"
        return [_read_span(record) for (record,) in self._state.execute(query, parameters)]

    def _spans(self, condition: str, *parameters: object) -> list[Span]:
        rows = self._state.execute(f"SELECT record FROM spans WHERE {condition}", parameters)
        return [_read_span(record) for (record,) in rows]


def _windows(writes: Iterable[Write], latest: int) -> Iterator[tuple[list[Write], int]]:
    """Ever more of the writes, each time with the moment up to which they are all there."""
    window: list[Write] = []
    beyond, enough = 0, 4
    for effect, tied in groupby(writes, lambda write: write.effect):
        if beyond >= enough:
            enough *= 8
            yield window, window[-1].effect
        window += tied
        beyond += effect > latest
    yield window, FOREVER
