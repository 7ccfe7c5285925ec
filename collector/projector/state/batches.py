"""Pairs the micro-batches of a streaming application with the writes that `foreachBatch` makes inside them."""

import sqlite3
from typing import Any

import msgspec

from collector.journal.format import packed_run, unpacked_run
from collector.projector.state.records import RunRecord
from collector.projector.state.store import ProjectorState, pack
from model.datasets.names import Name
from model.runs.run import Run
from model.times import FOREVER

# A write looks for its batch among the latest this many, which is more than one application runs at once.
_CONCURRENT = 50
_PLACE = "(parent, is_write, started, run) = (?, ?, ?, ?)"
_read_inputs = msgspec.msgpack.Decoder(list[Name]).decode


def around(db: sqlite3.Connection, parent: str, moment: int) -> list[tuple[str, list[Name]]]:
    """The batches that were running at a moment, with their inputs."""
    rows = db.execute(
        """SELECT run, ended, inputs FROM batches WHERE parent = ? AND is_write = 0 AND started <= ?
           ORDER BY started DESC, run DESC LIMIT ?""",
        (packed_run(parent), moment, _CONCURRENT),
    )
    return [(unpacked_run(run), _read_inputs(inputs)) for run, ended, inputs in rows if ended >= moment]


def leave(state: ProjectorState, identifier: str, record: RunRecord, run: Run | None, inputs: tuple[Name, ...]) -> None:
    """Notes a batch with its inputs, a write that has none, or without a `run` neither."""
    key, old, new = packed_run(identifier), None, None
    if record.batch:
        old = state.execute(f"DELETE FROM batches WHERE {_PLACE} RETURNING *", (*record.batch, key)).fetchone()
    record.batch = (record.parent, not inputs, run.started) if run and record.parent else None
    if run and record.batch:
        new = (*record.batch, key, FOREVER if run.ended is None else run.ended, pack(inputs))
        state.execute("INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?)", new)
    for row in (old, new) if old != new else ():
        _disturb_writes_inside(state, row)


def _disturb_writes_inside(state: ProjectorState, row: tuple[Any, ...] | None) -> None:
    if row and not row[1]:
        state.execute(
            """INSERT OR IGNORE INTO stale (run)
               SELECT run FROM batches WHERE parent = ? AND is_write = 1 AND started BETWEEN ? AND ?""",
            (row[0], row[2], row[4]),
        )
