"""What the state holds on each dataset, job and run, read through a cache and written once per step."""

from collections.abc import Callable, Iterator
from typing import Generic, Literal, TypeVar

import msgspec
from msgspec import Struct, field
from msgspec.structs import astuple

from collector.projector.state.store import ProjectorState, pack
from model.cache import Memo
from model.datasets.names import Name, name_key
from model.events.event import Rank
from model.lineage.facts import Facts
from model.runs.environments import Surroundings


class DatasetRecord(Struct, array_like=True):
    name: Name
    facts: Facts = field(default_factory=dict)
    schema_from: tuple[int, ...] = ()  # the mappings whose columns make up the schema
    dropped: bool = False
    schema: dict[str, str | None] = field(default_factory=dict)
    members: tuple[str, ...] = ()
    # The columns that SQL may rest on: without those that only a partial schema gives.
    firm: tuple[str, ...] = ()
    # How many mappings name it, how many transforms use each spelling of a column, and how many datasets' current
    # lineage uses each column outside the schema.
    mappings: int = 0
    spelled: dict[str, int] = field(default_factory=dict)
    linked: dict[str, int] = field(default_factory=dict)
    spellings: tuple[str, ...] = ()
    # How many footprints write it from each environment. Under "" are production's, which count for reading it too.
    environments: dict[str, int] = field(default_factory=dict)
    # As Neo4j has them: each column's type and whether it is current, and the spellings that mean another column.
    aliases: tuple[Name, ...] = ()
    columns: dict[str, tuple[str | None, bool]] = field(default_factory=dict)
    respelled: dict[str, str] = field(default_factory=dict)
    shown: int = 0
    listed: int = 0
    annotated: int = 0


class JobRecord(Struct, array_like=True):
    name: Name
    facts: Facts = field(default_factory=dict)
    silent_runs: int = 0  # runs known only as somebody's parent
    shown: int = 0
    annotated: int = 0


class RunRecord(Struct, array_like=True):
    """What most runs have comes first, since the rest is stored only if it is not all defaults."""

    shown: int = 0
    ended: int | None = None
    integration: str = ""
    job: int | None = None
    parent: bytes | None = None
    writes: tuple[tuple[int, int], ...] = ()  # dataset and effect of each
    # Whether its failures count for its parent.
    linked: bool = False
    reported: bool = True
    has_children: bool = False
    children: int = 0  # how many have ever had it as their parent
    ids: int = 0
    sighting: bytes = b""
    surroundings: Surroundings = Surroundings()  # what it passes down to its children
    clues: tuple[tuple[int, int], ...] = ()  # leaf and key of each
    # Failed runs and failed tests: its own, and those of its descendants.
    failures: tuple[int, int] = (0, 0)
    failures_below: tuple[int, int] = (0, 0)
    batch: tuple[bytes, int, int] | None = None  # its row among the `batches`
    declared: bool = False
    on_cycle: bool = False
    # Of a parent that has not reported: when it was first named, and the latest naming with its job.
    naming: tuple[int, Rank, Name | None] | None = None
    named_by_limited: bool = False  # and by no other sender
    silent_job: Name | None = None
    # Of a void run: the parent that it names, or nothing.
    void_under: str | None = None
    read_schemas: bool = False  # it has rows in `schemas_read`
    limited: bool = False  # its latest event came from a limited token

    def packed(self) -> bytes:
        values = astuple(self)
        return pack(values[:_COMMON] if values[_COMMON:] == _RARE_DEFAULTS else values)


_COMMON = RunRecord.__struct_fields__.index("failures")
_RARE_DEFAULTS = astuple(RunRecord())[_COMMON:]
read_run_record = msgspec.msgpack.Decoder(RunRecord).decode
R = TypeVar("R", DatasetRecord, JobRecord)


class Records(Generic[R]):
    def __init__(self, state: ProjectorState, table: Literal["datasets", "jobs"], kind: type[R]) -> None:
        self._state, self._table = state, table
        self._kind: type[R] = kind
        self._decode: Callable[[bytes], R] = msgspec.msgpack.Decoder(kind).decode
        self._cached: Memo[int, R] = Memo(2_500_000)
        self._changed: dict[int, R] = {}

    def find(self, key: int) -> R | None:
        if record := self._changed.get(key) or self._cached.get(key):
            return record
        stored = self._state.one(f"SELECT record FROM {self._table} WHERE key = ?", key)
        return self._cached.put(key, self._decode(stored), len(stored) + 300) if stored else None

    def __getitem__(self, key: int) -> R:
        if record := self.find(key):
            return record
        raise KeyError(f"the state has no {key} among its {self._table}")

    def change(self, name: Name) -> R:
        """The record, made if need be, to be saved with the step."""
        key = name_key(name)
        record = self._changed[key] = self.find(key) or self._kind(name)
        return record

    def remove(self, key: int) -> None:
        self._changed.pop(key, None)
        self._cached.discard(key)
        self._state.execute(f"DELETE FROM {self._table} WHERE key = ?", (key,))

    def save(self) -> None:
        self._state.executemany(f"INSERT OR REPLACE INTO {self._table} VALUES (?, ?)", self._packed())
        self._changed.clear()

    def _packed(self) -> Iterator[tuple[int, bytes]]:
        for key, record in self._changed.items():
            stored = pack(record)
            if self._cached.get(key) is not record:
                self._cached.put(key, record, len(stored) + 300)
            yield key, stored
