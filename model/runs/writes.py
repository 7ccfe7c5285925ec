"""What a run did to one dataset: a read or a write. Datasets, jobs and mappings are named by their keys."""

from functools import lru_cache
from typing import Literal

from msgspec import Struct

from model.datasets.conventions import Mode
from model.datasets.names import key_of
from model.datasets.partitions import Limits
from model.events.facets import Assertion
from model.times import FOREVER

# A `failed` write changed nothing. A `nested` one is the inner half of another run's write.
Status = Literal["settled", "pending", "failed", "nested"]
# A view holds no data, and a plain run of an incremental model leaves the old rows as they are. Two more follow their
# tables without any event: one is `refreshed` some time after them, and one keeps all the rows that it was `fed`.
Form = Literal["view", "refreshed", "fed", "incremental"]
VIEWS: tuple[Form, ...] = ("view", "refreshed", "fed")


_kind_key = lru_cache(maxsize=8192, typed=True)(key_of)


class Write(Struct, array_like=True, omit_defaults=True):
    """Without a `mode` it is no write of data: an ALTER, or a dataset event that only gives a schema."""

    effect: int
    started: int
    run: str  # or the id of the job or dataset event that `declared` it
    dataset: int
    mapping: int
    status: Status
    mode: Mode | None
    job: int | None = None
    ended: int | None = None
    # What replacing goes by: the job that owns the write, its parent run, and whether it has any source.
    owner: int = 0
    parent: str | None = None
    sourced: bool = False
    # `defines` starts the schema anew; `extends` adds columns to it.
    schema: Literal["defines", "extends"] | None = None
    counted: bool = False  # has outputStatistics
    confirmed: bool = True
    rows: int | None = None
    size: int | None = None
    streaming: bool = False
    declared: bool = False
    creates: bool = False  # a Spark CREATE, which may enclose a sibling's write
    version: str | None = None
    # Its rows are all within these, if there are any. It is proven to have replaced them if it `overwrites_partitions`.
    partitions: tuple[str, ...] = ()
    overwrites_partitions: bool = False
    part_of: str | None = None
    # Tells apart different code under one job's name, such as the instances of a mapped task, or Hive's queries.
    variant: int = 0
    schema_key: int = 0
    partitioned_by: tuple[str, ...] = ()
    # What it may have replaced, beyond what it is proven to have: its `partitions`, or any part of the table.
    may_replace: Literal["partitions", "table"] | None = None
    form: Form | None = None
    commit: str | None = None  # its run's, where the write was read from the graph
    # It is taken for an overwrite of the whole table, though what no event shows may have narrowed it.
    presumed_whole: bool = False

    @property
    def order(self) -> tuple[int, int, str]:
        return self.effect, self.started, self.run

    @property
    def takes_effect(self) -> bool:
        return self.status in ("settled", "pending")

    @property
    def kind(self) -> int:
        """Equal for writes so alike that only the latest of them matters.

        A settled write replaces its like from any parent anyway. A pending one does not, so its parent counts.
        """
        pending = self.status == "pending" and (self.parent,)
        return _kind_key(
            self.job,
            self.owner,
            self.variant,
            self.mode,
            self.mapping,
            self.counted,
            self.confirmed,
            self.declared,
            pending,
            bool(self.partitioned_by),
        )

    @property
    def rewrites_a_part(self) -> bool:
        return self.overwrites_partitions or bool(self.may_replace)

    def outranks(self, earlier: "Write") -> bool:
        """Spark reports many failed writes as COMPLETE, so one without statistics yields to one with them."""
        return self.confirmed or not earlier.counted


class Read(Struct, array_like=True, omit_defaults=True):
    """It is `implied` if the dataset is a source of the run's lineage but not among its inputs."""

    run: str
    dataset: int
    started: int
    ended: int | None = None
    streaming: bool = False
    version: str | None = None
    implied: bool = False
    partitions: tuple[str, ...] = ()
    limits: Limits = ()
    rows: int | None = None
    size: int | None = None
    assertions: tuple[Assertion, ...] = ()
    to_driver: bool = False  # of Spark, where it may decide what the application writes next

    @property
    def reach(self) -> int:
        """No later write can have been read. Only streams and declared versions see past their start."""
        if not (self.streaming or self.version):
            return self.started
        return FOREVER if self.ended is None else max(self.started, self.ended)
