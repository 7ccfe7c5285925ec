"""The projector's working memory: what it has told Neo4j, and the indexes that say what a late event disturbs.

The state is derived, like the graph. Deleting it rebuilds both.
"""

import sqlite3
from collections.abc import Collection, Iterable
from contextlib import closing, suppress
from itertools import repeat
from pathlib import Path
from typing import Any
from uuid import uuid4

import msgspec
import zstandard

from collector.journal.format import packed_run, unpacked_run
from model.times import FOREVER

FILE = "ledger.db"

_TABLES = f"""
    -- How far the projection has come, and from which journal and settings it was made.
    CREATE TABLE about (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
    -- Every name of a dataset, with the name that leads its group.
    CREATE TABLE names (key INTEGER PRIMARY KEY, dataset INTEGER, is_part INTEGER, tail INTEGER, record BLOB);
    CREATE INDEX names_by_dataset ON names (dataset, is_part);
    CREATE INDEX catalog_tables ON names (tail) WHERE tail IS NOT NULL;
    -- What events have said about each dataset and each job.
    CREATE TABLE datasets (key INTEGER PRIMARY KEY, record BLOB);
    CREATE TABLE jobs (key INTEGER PRIMARY KEY, record BLOB);
    -- The jobs that the latest look at their catalog or dashboard tool did not find.
    CREATE TABLE gone (job INTEGER PRIMARY KEY);
    -- Datasets and jobs that turned out to be others, or that nothing names any more. They go once no run is stale.
    CREATE TABLE leaving (kind TEXT, key INTEGER, PRIMARY KEY (kind, key)) WITHOUT ROWID;
    -- Each run's place in the tree of runs, and what Neo4j has been told of it.
    CREATE TABLE runs (run PRIMARY KEY, open_under, second INTEGER, record BLOB) WITHOUT ROWID;
    CREATE INDEX open_runs ON runs (open_under) WHERE open_under IS NOT NULL;
    -- The strongest claim of children on the id of a parent that no sender without limits had reported.
    CREATE TABLE claims (run PRIMARY KEY, standing INTEGER, seq INTEGER, namespace TEXT) WITHOUT ROWID;
    -- Each dataset's writes in order of time, and by content what they have in common with those of other runs.
    CREATE TABLE write_patterns (key INTEGER PRIMARY KEY, body BLOB);
    CREATE TABLE writes (
        dataset INTEGER, effect INTEGER, run, place INTEGER, creates_under, pattern INTEGER, own BLOB,
        PRIMARY KEY (dataset, effect, run, place)
    ) WITHOUT ROWID;
    CREATE INDEX creates ON writes (dataset, creates_under, effect) WHERE creates_under IS NOT NULL;
    -- The times during which each kind of write stands. Only a write of the same `rival` can end most of them.
    CREATE TABLE spans (
        dataset INTEGER, until INTEGER, aspect TEXT, slot INTEGER, since INTEGER, rival INTEGER, parent, record BLOB,
        PRIMARY KEY (dataset, until, aspect, slot)
    ) WITHOUT ROWID;
    CREATE INDEX open_spans ON spans (dataset, rival, parent) WHERE until = {FOREVER};
    -- Mappings by content.
    CREATE TABLE mappings (key INTEGER PRIMARY KEY, body BLOB);
    -- How many others use each mapping, transform and READS. Apart, so that counting never rewrites a large row.
    CREATE TABLE counts (key INTEGER PRIMARY KEY, uses INTEGER);
    -- For each relationship of current lineage into a dataset, how many of each job's mappings give it, and how.
    CREATE TABLE links (
        dataset INTEGER, kind TEXT, start INTEGER, end, how INTEGER, job INTEGER, uses INTEGER,
        PRIMARY KEY (dataset, kind, start, end, how, job)
    ) WITHOUT ROWID;
    CREATE INDEX readers ON links (start) WHERE kind = 'FEEDS';
    -- What a run's meaning rests on: the datasets that it names, and the schemas and clues that it asked for.
    CREATE TABLE dependencies (topic INTEGER, run, PRIMARY KEY (topic, run)) WITHOUT ROWID;
    -- What one run of an application found out for the others.
    CREATE TABLE clues (leaf INTEGER, key INTEGER, record BLOB, uses INTEGER, PRIMARY KEY (leaf, key)) WITHOUT ROWID;
    -- The micro-batches and stagings of each application with their inputs, and its writes that have none.
    CREATE TABLE batches (parent, kind INTEGER, started INTEGER, run, ended INTEGER, inputs BLOB,
        PRIMARY KEY (parent, kind, started, run)) WITHOUT ROWID;
    -- The columns that each run was told a table had, as a hash, and the hints that it gave on others.
    CREATE TABLE schemas_read (
        run, dataset INTEGER, dated INTEGER, moment INTEGER, answer INTEGER, hints BLOB, PRIMARY KEY (run, dataset)
    ) WITHOUT ROWID;
    CREATE INDEX schema_readers ON schemas_read (dataset, dated, moment);
    -- How many runs use, or do without, each column of a table whose columns are not all known.
    CREATE TABLE hints (
        dataset INTEGER, name TEXT, is_used INTEGER, uses INTEGER, PRIMARY KEY (dataset, name, is_used)
    ) WITHOUT ROWID;
    -- The child runs of a dbt model's run whose statements may hold its SELECT.
    CREATE TABLE dbt_statements (parent, run, PRIMARY KEY (parent, run)) WITHOUT ROWID;
    -- The table that each of dbt-ol's names for a node means, and when that was last shown.
    CREATE TABLE dbt_labels (label INTEGER PRIMARY KEY, time INTEGER, name BLOB);
    -- What runs need and write, by content, and the tables that each such footprint needs until it has ended.
    CREATE TABLE footprints (key INTEGER PRIMARY KEY, body BLOB);
    CREATE TABLE footprint_tables (dataset INTEGER, code INTEGER, likeness INTEGER, time INTEGER, footprint INTEGER,
        status INTEGER, run, PRIMARY KEY (dataset, code, likeness, time, footprint)) WITHOUT ROWID;
    -- The runs of each footprint, and the completed rounds and the writes that can end one.
    CREATE TABLE sightings (footprint INTEGER, time INTEGER, run, round INTEGER, version INTEGER,
        PRIMARY KEY (footprint, time, run)) WITHOUT ROWID;
    CREATE TABLE proofs (code INTEGER, target INTEGER, time INTEGER, run, round INTEGER, version INTEGER,
        overwrites INTEGER, PRIMARY KEY (code, target, time, run)) WITHOUT ROWID;
    -- The status and the latest sighting of each footprint, and a hash of each code's uses of a table in Neo4j.
    CREATE TABLE standings (footprint INTEGER PRIMARY KEY, code INTEGER, status INTEGER, round INTEGER,
        version INTEGER, ended_by INTEGER, time INTEGER, run);
    CREATE INDEX standings_ended_by ON standings (code, ended_by) WHERE ended_by IS NOT NULL;
    CREATE INDEX standings_of_code ON standings (code, status, round);
    CREATE TABLE uses_shown (key INTEGER PRIMARY KEY, shown INTEGER);
    -- Runs to interpret again. Their times are filled in when the first is taken.
    CREATE TABLE stale (run PRIMARY KEY, second INTEGER) WITHOUT ROWID;
    CREATE INDEX stale_in_order ON stale (second);
    -- Events and rows that could not be projected, with the reason.
    CREATE TABLE set_aside (id TEXT PRIMARY KEY, reason TEXT);
    -- Steps committed here and perhaps not yet in Neo4j.
    CREATE TABLE outbox (step INTEGER PRIMARY KEY, rows BLOB);
"""

pack = msgspec.msgpack.Encoder().encode


def discard(file: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        Path(f"{file}{suffix}").unlink(missing_ok=True)


def is_damaged(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(file, timeout=30)) as db:
            return bool(db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",))
    except sqlite3.DatabaseError as error:
        return not isinstance(error, sqlite3.OperationalError)


def read_only(file: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True, isolation_level=None, timeout=30)


def progress(db: sqlite3.Connection) -> tuple[int, int, int]:
    """The last journal entry that is wholly projected, the last step, and how many entries were set aside."""
    [(complete, step, set_aside)] = db.execute(
        """SELECT (SELECT value FROM about WHERE name = 'complete'), (SELECT value FROM about WHERE name = 'step'),
                  (SELECT count(*) FROM set_aside)"""
    )
    return complete or 0, step or 0, set_aside


class ProjectorState:
    """`position` is the last journal entry taken in. `complete` is the last one with nothing left stale."""

    def __init__(self, file: Path, basis: str) -> None:
        """A state made on another basis (journal, settings or format), or a damaged one, is started again."""
        self.db = _connect(file, basis)
        self.execute, self.executemany = self.db.execute, self.db.executemany
        self.projection, self.step, self.position, self.complete = "", 0, 0, 0
        self.reload()

    def reload(self) -> None:
        self._dependencies: list[tuple[int, bytes]] = []
        about = dict(self.execute("SELECT name, value FROM about"))
        self.projection = about["projection"]
        self.step, self.position, self.complete = (about.get(name, 0) for name in ("step", "position", "complete"))

    def one(self, query: str, *parameters: Any) -> Any:
        row = self.execute(query, parameters).fetchone()
        return row[0] if row else None

    def commit_step(self, rows: bytes, applied: int) -> None:
        self.store_dependencies()
        self.step += 1
        if not self.has_stale():
            self.complete = self.position
        self.execute("DELETE FROM outbox WHERE step <= ?", (applied,))
        self.execute("INSERT INTO outbox VALUES (?, ?)", (self.step, zstandard.compress(rows, 1)))
        about = {"step": self.step, "position": self.position, "complete": self.complete}
        self.executemany("INSERT OR REPLACE INTO about VALUES (?, ?)", about.items())
        self.db.commit()

    def depend(self, run: str, topics: Iterable[int]) -> None:
        self._dependencies += zip(topics, repeat(packed_run(run)))

    def store_dependencies(self) -> None:
        """Together and in order, which is faster than one run at a time."""
        self.executemany("INSERT OR IGNORE INTO dependencies VALUES (?, ?)", sorted(self._dependencies))
        self._dependencies.clear()

    def disturb(self, topics: Iterable[int]) -> None:
        if rows := [(topic,) for topic in topics]:
            self.store_dependencies()
            self.executemany("INSERT OR IGNORE INTO stale (run) SELECT run FROM dependencies WHERE topic = ?", rows)

    def make_stale(self, runs: Iterable[str]) -> None:
        self.executemany("INSERT OR IGNORE INTO stale (run) VALUES (?)", [(packed_run(run),) for run in runs])

    def take_stale(self, most: int) -> list[str]:
        """The earliest. A step sweeps from its first write to its last, which scattered ones make all of history."""
        self.execute(
            """UPDATE stale SET second = coalesce((SELECT second FROM runs WHERE runs.run = stale.run), 0)
               WHERE second IS NULL"""
        )
        query = "DELETE FROM stale WHERE run IN (SELECT run FROM stale ORDER BY second LIMIT ?) RETURNING run"
        return [unpacked_run(run) for (run,) in self.execute(query, (most,))]

    def count(self, key: int, more: int) -> int:
        """Returns 1 if something has come into use by this, -1 if it has gone out of use, and else 0."""
        query = "INSERT INTO counts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET uses = uses + ?2 RETURNING uses"
        if not (uses := self.one(query, key, more)):
            self.execute("DELETE FROM counts WHERE key = ?", (key,))
        return int(uses > 0) - int(uses > more)

    def count_each(self, keys: Collection[int], more: int) -> set[int]:
        """Returns those that have come into use by this, or gone out of it."""
        query = """INSERT INTO counts SELECT value, ?2 FROM json_each(?1) WHERE true
                   ON CONFLICT DO UPDATE SET uses = uses + ?2 RETURNING key, uses"""
        counts = self.execute(query, (msgspec.json.encode(list(keys)).decode(), more)).fetchall()
        self.executemany("DELETE FROM counts WHERE key = ?", [(key,) for key, uses in counts if not uses])
        return {key for key, uses in counts if uses in (0, more)}

    def has_stale(self) -> bool:
        return self.one("SELECT 1 FROM stale LIMIT 1") is not None

    def can_continue_from(self, step: int) -> bool:
        return step == self.step or self.one("SELECT 1 FROM outbox WHERE step = ?", step + 1) is not None

    def steps_after(self, step: int) -> list[tuple[int, bytes]]:
        stored = self.execute("SELECT * FROM outbox WHERE step > ? ORDER BY step", (step,))
        return [(number, zstandard.decompress(rows)) for number, rows in stored]

    def set_aside(self, identifier: str, reason: str) -> None:
        self.execute("INSERT OR REPLACE INTO set_aside VALUES (?, ?)", (identifier, reason[:500]))

    def latest_set_aside(self, count: int) -> tuple[int, list[tuple[str, str]]]:
        latest = self.execute("SELECT id, reason FROM set_aside ORDER BY rowid DESC LIMIT ?", (count,)).fetchall()
        return self.one("SELECT count(*) FROM set_aside"), latest


def _connect(file: Path, basis: str) -> sqlite3.Connection:
    db = sqlite3.connect(file, isolation_level=None, timeout=30)
    found = None
    with suppress(sqlite3.DatabaseError):
        [(found,)] = db.execute("SELECT value FROM about WHERE name = 'basis'")
    if found != basis:
        db.close()
        discard(file)
        db = sqlite3.connect(file, isolation_level=None, timeout=30)
        db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {_TABLES}")
        db.executemany("INSERT INTO about VALUES (?, ?)", [("basis", basis), ("projection", str(uuid4()))])
        db.commit()
    # A power cut may lose the last steps; the graph is then found to be ahead, and is rebuilt.
    # Rarer checkpoints would be a little faster, but each would keep the disk from the journal's commits for longer.
    db.executescript(
        """PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 2000;
           PRAGMA journal_size_limit = 8000000"""
    )
    return db
