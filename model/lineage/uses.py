"""From the footprints of one piece of code to its uses of one table."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from model.datasets.mapping import Origin, overlap
from model.datasets.names import Name
from model.lineage.footprints import Footprint
from model.runs.needs import Need, Purpose
from model.times import DAY

ROUNDING = 28 * DAY
# After it has read a file as lines, Spark goes through them in an RDD job of this name.
_INFERS_TYPES = ".map_partitions_sql_execution_map_partitions_file_scan"


class RecordedUse(Struct, omit_defaults=True):
    """What a job needs of one table. `seen`, `columns` and `possibly_all` hold the time when it last did.

    It has `lapsed` if the latest run of its code did without it. `run` is the Spark execution that last read so.
    """

    job: Name
    owner: Name
    purpose: Purpose
    into: Name | None = None
    lapsed: bool = False
    unnamed: bool = False
    environment: str | None = None
    hides_driver_reads: bool = False
    origin: Origin = "reported"
    seen: int = 0
    run: str | None = None
    columns: dict[str, int] = field(default_factory=dict)
    possibly_all: int | None = None
    doubt: str | None = None

    def remembered(self, forgotten: int) -> "RecordedUse | None":
        """Without what was last seen before a time, if no run has upheld it since."""
        if not (self.lapsed or self.unnamed):
            return self
        if self.seen < forgotten:
            return None
        columns = {column: seen for column, seen in self.columns.items() if seen >= forgotten}
        is_open = self.possibly_all is not None and self.possibly_all >= forgotten
        return replace(self, columns=columns, possibly_all=self.possibly_all if is_open else None)

    def last_needed(self, column: str | None) -> int | None:
        """When it last surely needed a column, or without one the table."""
        if column is None:
            return None if self.purpose == "listing" else self.seen
        return max((seen for name, seen in self.columns.items() if overlap(name.lower(), column.lower())), default=None)


class Status(IntEnum):
    """A footprint has LAPSED once a later round did without it. It has ENDED only on proof."""

    CURRENT = 0
    LAPSED = 1
    ENDED = 2


class Seen(NamedTuple):
    """How a footprint stands, and its latest run."""

    status: Status
    time: int
    run: str | None

    def as_shown(self, footprint: Footprint) -> "Seen":
        """The lineage dates a current write exactly. Its uses are rounded down, which spares Neo4j most runs."""
        in_lineage = all(need.purpose in ("write", "listing") for need in footprint.needs)
        if self.status == Status.CURRENT and in_lineage and not footprint.unnamed:
            return Seen(self.status, self.time - self.time % ROUNDING, None)
        return self


def is_rounded(seen: int) -> bool:
    """Whether the use may have been seen up to `ROUNDING` later."""
    return not seen % ROUNDING


def recorded_uses(table: Name, standing: Sequence[tuple[Footprint, Seen]]) -> list[RecordedUse]:
    """Needs that differ only in their columns become one use, which knows when it last needed each."""
    needs = [(f, need, seen) for f, seen in standing for need in f.needs if need.table == table]
    written = [set(need.columns) for _, need, _ in needs if need.purpose == "write"]
    if any((need.purpose, need.origin) == ("listing", "plan") for _, need, _ in needs):
        needs = [each for each in needs if not each[0].job.name.endswith(_INFERS_TYPES)]
    uses: dict[tuple[object, ...], RecordedUse] = {}
    for footprint, need, seen in sorted(needs, key=lambda each: (each[2].time, each[2].run or "", each[1].origin)):
        lapsed = seen.status == Status.LAPSED
        hides = footprint.hides_driver_reads and not lapsed
        if _is_inner_half(need, written) or (need.purpose == "listing" and not hides):
            continue
        purpose: Purpose = "read" if need.purpose == "rdd" else need.purpose
        kind = (
            footprint.job,
            footprint.owner,
            purpose,
            need.into,
            lapsed,
            footprint.unnamed,
            footprint.environment,
            hides,
        )
        use = uses.setdefault(kind, RecordedUse(*kind))
        use.origin, use.seen, use.run = need.origin, seen.time, seen.run if footprint.in_spark else None
        use.columns |= dict.fromkeys(need.columns, seen.time)
        if need.possibly_all:
            use.possibly_all, use.doubt = seen.time, need.doubt
    for use in uses.values():
        use.columns = dict(sorted(use.columns.items()))
    return [uses[kind] for kind in sorted(uses, key=repr)]


def _is_inner_half(need: Need, written: Iterable[set[str]]) -> bool:
    """Spark writes to a database by turning the rows into an RDD, and reports that as a query of its own.

    What other code does with such an RDD shows in a job of its own.
    """
    return need.purpose == "rdd" and any(set(need.columns) <= each for each in written)
