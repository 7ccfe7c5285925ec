"""A generation is one graph with its ledger, in a folder. One is in use, and the next may be built beside it.

The first is the data folder itself, and the later ones are `graph-1`, `graph-2` and so on inside it. The latest that
has the file `in-use` is in use. Making that file is the whole switch, so a kill or a full disk cannot leave half of it.
"""

import logging
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import psutil
from filelock import FileLock, Timeout

from collector.config.settings import Settings
from collector.journal import format
from collector.journal.reader import JournalReader
from collector.projector.retention import runs_without_events
from collector.projector.state import store
from graph.embedded.home import Neo4jHome
from graph.embedded.server import end_orphan
from graph.schema import FORMAT
from model.datasets.conventions import Conventions
from model.datasets.names import key_of
from model.errors import UnavailableError

log = logging.getLogger("upriver")

IN_USE = "in-use"
# `serve --prepare` has built it to the end.
PREPARED = "prepared"
# `rebuild` is building it. The file holds the conventions of the graph that it is to replace.
REPLACES = "replaces.json"

MB = 2**20
# What a build leaves free for the journal and the graph in use.
RESERVE = 100 * MB
NEARLY_FULL = f"the disk of the data folder has less than {RESERVE // MB} MB free"
# Besides the graph: Neo4j's transaction logs, and what a later release adds.
OVERHEAD, GROWTH = 100 * MB, 1.25


def basis(journal: JournalReader, conventions: Conventions) -> str:
    """All that a graph depends on besides the events."""
    return f"{FORMAT} {journal.about('store')} {key_of(conventions.model_dump_json())}"


@dataclass(frozen=True)
class Generation:
    data: Path
    number: int

    @property
    def folder(self) -> Path:
        return self.data / f"graph-{self.number}" if self.number else self.data

    @property
    def ledger(self) -> Path:
        return self.folder / store.FILE

    @property
    def following(self) -> "Generation":
        return Generation(self.data, self.number + 1)

    @property
    def replaces(self) -> Conventions | None:
        with suppress(OSError, ValueError):
            return Conventions.model_validate_json((self.folder / REPLACES).read_bytes())
        return None

    def has(self, mark: str) -> bool:
        return (self.folder / mark).exists()

    def mark(self, name: str, text: str = "") -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")
        for folder in (self.folder, self.data):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def fits(self, conventions: Conventions) -> bool:
        """Whether this release can go on with it under these conventions."""
        with (
            suppress(sqlite3.Error),
            closing(store.read_only(self.ledger)) as db,
            JournalReader(self.data / format.FILE) as journal,
        ):
            found = db.execute("SELECT value FROM about WHERE name = 'basis'").fetchall()
            return found == [(basis(journal, conventions),)]
        return False

    def pruned_unheard(self) -> tuple[list[str], int]:
        """The runs that it has and the journal no longer does, and the time before which runs were pruned."""
        with JournalReader(file := self.data / format.FILE) as journal:
            before = journal.about("prunedBefore")
        if before is not None:
            # A ledger that cannot be read will be made again.
            with suppress(sqlite3.Error, msgspec.DecodeError), closing(store.read_only(self.ledger)) as db:
                return runs_without_events(db, file), before
        return [], 0

    def exists(self) -> bool:
        return self.folder.exists() if self.number else self.ledger.exists() or Neo4jHome(self.data).path.exists()

    def size(self) -> int:
        total = 0
        for file in (self.ledger, *(Neo4jHome(self.folder).path / "data/databases").rglob("*")):
            # A running Neo4j makes and deletes files.
            with suppress(FileNotFoundError):
                total += file.stat().st_size
        return total

    def discard(self) -> None:
        """The ledger goes first. Whatever a kill leaves then fits nothing, and is discarded again."""
        end_orphan(self.folder)
        store.discard(self.ledger)
        shutil.rmtree(self.folder if self.number else Neo4jHome(self.data).path, ignore_errors=True)


def all_in(data: Path) -> list[Generation]:
    numbers = (folder.name.removeprefix("graph-") for folder in data.glob("graph-*/"))
    return [Generation(data, number) for number in sorted({0, *map(int, filter(str.isdecimal, numbers))})]


def in_use(data: Path) -> Generation:
    return [each for each in all_in(data) if each.has(IN_USE) or not each.number][-1]


def replaced(data: Path) -> list[Generation]:
    latest = in_use(data).number
    return [each for each in all_in(data) if each.number < latest and each.exists()]


@contextmanager
def building(data: Path, *, patience: float = 0) -> Iterator[None]:
    """Held by whoever may touch the generation after the one in use."""
    lock = FileLock(data / "rebuild.lock", timeout=patience, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise UnavailableError(f"another upriver is building a graph in {data}; wait for it, or stop it") from None
    try:
        yield
    finally:
        lock.release()


def choose(settings: Settings) -> tuple[Generation, Conventions | None]:
    """The generation that a start serves. If a rebuild was cut short, also the conventions to keep until it is done."""
    data, conventions = settings.data, settings.conventions
    current = in_use(data)
    following, is_usable = current.following, current.fits(conventions)
    if settings.manages_neo4j and (before := following.replaces) and current.fits(before):
        return current, before
    if following.fits(conventions) and (following.has(PREPARED) or not is_usable):
        # A `serve --prepare` that is still at work sees this, and makes way.
        following.mark(IN_USE)
        with building(data, patience=120):
            return following, None
    if following.exists() and not is_usable:
        log.warning("%s was built by another release or with other settings, and is of no use", following.folder)
    with suppress(UnavailableError), building(data):
        # One that is prepared for a later release or other settings stays while this graph still serves.
        following.discard() if following.has(REPLACES) or not is_usable else end_orphan(following.folder)
    return current, None


def require_room(current: Generation, settings: Settings) -> None:
    """For a second graph beside the one in use. What the next generation holds already counts as room."""
    needed = int(current.size() * GROWTH) + OVERHEAD + RESERVE
    free = shutil.disk_usage(current.data).free + current.following.size()
    if free < needed:
        raise UnavailableError(
            f"a second graph needs {needed // MB:,} MB in {current.data}, and {free // MB:,} MB are free; make room, "
            f"or stop the collector and delete {current.ledger} to build in place, without answers meanwhile"
        )
    heap = int(settings.neo4j_heap[:-1]) * 1024 ** (1 + "kmg".index(settings.neo4j_heap[-1].lower()))
    if not settings.neo4j_url and (memory := psutil.virtual_memory().available) < heap:
        raise UnavailableError(
            f"a second Neo4j needs {heap // MB:,} MB of memory (`neo4j_heap`), and {memory // MB:,} MB are free"
        )


def has_reserve(data: Path) -> bool:
    return shutil.disk_usage(data).free >= RESERVE
