"""Who needs a column or a table although no edge leads to them, and how sure that is."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Protocol

from model.datasets.mapping import UNNAMED_SOURCE
from model.datasets.names import Name, Node, is_path
from model.lineage.uses import ROUNDING, RecordedUse
from model.lineage.views import DatasetSummary, Indexed, View, root_of
from model.output.lineage import DoubtKind
from model.producers.spark import DRIVER_SETTING
from model.times import FOREVER, rfc3339


class KnownUses(Protocol):
    """The uses that count today. Those last seen before `forgotten` count only while their code upholds them."""

    forgotten: int

    def load(self, datasets: Collection[Name]) -> None: ...

    def of(self, dataset: Name) -> Sequence[RecordedUse]: ...

    def written_after(self, use: RecordedUse) -> Sequence[tuple[Name, Name]]:
        """The tables that a Spark application wrote after this read to its driver, each with the job."""

    def replaced_ahead(self, dataset: Name) -> int | None:
        """The date of a run from the future that has replaced something which needs the table."""

    def may_name(self, job: Name) -> bool: ...


class Reading(NamedTuple):
    """It is sure unless it has a `doubt`. An `unseen` one is only what the events of a Spark job may be hiding."""

    use: RecordedUse
    last_seen: int
    doubt: tuple[DoubtKind, str] | None = None
    unseen: bool = False


def readings(view: View, uses: KnownUses, node: Node) -> Iterator[Reading]:
    table, column = node
    counted = [use for use in uses.of(table) if not is_elsewhere(view, uses, use)]
    # Code that is known to need it raises no doubt about needing it in some other way too.
    upheld = {use.owner for use in counted if not (use.lapsed or use.unnamed) and use.last_needed(column) is not None}
    for use in counted:
        needed = use.last_needed(column)
        if use.purpose == "part" and column is None:
            continue
        seen = use.possibly_all if needed is None else needed
        if seen is not None and not _is_left_to_lineage(view, uses, node, use, sure=needed is not None):
            doubt = _doubt(use, _called(uses, use.job), seen, sure=needed is not None)
            if not (doubt and use.owner in upheld and use.purpose != "write"):
                yield Reading(use, seen, doubt)
        if use.hides_driver_reads and use.owner not in upheld and needed is None:
            reason = (
                f"{_called(uses, use.owner)} may take any column to Spark's driver unseen; "
                f"set and capture {DRIVER_SETTING}, as `upriver spark-settings` shows"
            )
            yield Reading(use, use.seen, ("gap", reason), unseen=True)
    yield from unnamed_readings(view, uses, table)


def unnamed_readings(view: View, uses: KnownUses, table: Name) -> Iterator[Reading]:
    """The reads that no event names a table for, and that give columns like this one's."""
    for use in uses.of(UNNAMED_SOURCE):
        if use.into == table or not _may_give(view.summary(table), use.columns):
            continue
        if not (is_elsewhere(view, uses, use) or (use.into and view.told_by_hand(use.into))):
            remedy = f"name the sources of {use.into.name} with `upriver edit add`" if use.into else "simplify it"
            remedy = remedy if uses.may_name(use.job) else "ask its owner"
            reason = f"{_called(uses, use.job)} has a query with columns like these, whose tables no event names"
            yield Reading(use, use.seen, ("gap", f"{reason}; {remedy}"), unseen=True)


def _may_give(table: DatasetSummary, columns: Collection[str]) -> bool:
    """A database's query may join, compute and rename some of its columns. Files give just their own."""
    stored, given = {column.lower() for column in table.columns}, {column.lower() for column in columns}
    if any(map(is_path, (table.name, *table.aliases))):
        return stored == given
    return 2 * len(stored & given) > len(given)


def is_elsewhere(view: View, uses: KnownUses, use: RecordedUse) -> bool:
    """A run outside production that writes into production's table counts like any other."""
    if not (use.environment and view.production_only):
        return False
    written = [use.into] if use.into else [table for table, _ in uses.written_after(use)]
    if not all(map(view.leaves_out, written)):
        return False
    view.jobs_left_out.add(use.owner)
    return True


def _is_left_to_lineage(view: View, uses: KnownUses, node: Node, use: RecordedUse, *, sure: bool) -> bool:
    """Whether edges, or a proposed change, say all there is to say of what a write needs."""
    if not use.into:
        return False
    (table, column), writes = node, view.writes(use.into)
    is_proposed = not use.lapsed and any(write.order[0] == FOREVER for write in writes)
    if is_proposed or use.into == table or view.hides_edge(table, use.into):
        return True
    if use.purpose == "name":
        return column is None
    standing = [write.mapping for write in writes if table in write.mapping.sources]
    if any(column is None or not (sure or use.lapsed) or _shows(mapping, node) for mapping in standing):
        return True
    return use.seen + ROUNDING < uses.forgotten


def _shows(write: Indexed, node: Node) -> bool:
    mapping = write.mapping
    has_edge = (node[0], root_of(node[1])) in write.out_of
    return has_edge or not mapping.flows or any(gap.may_come_from(*node) for gap in mapping.gaps)


def _doubt(use: RecordedUse, job: str, seen: int, *, sure: bool) -> tuple[DoubtKind, str] | None:
    if use.lapsed:
        what = "needed this" if sure else "may have needed this"
        return "lapsed", (
            f"{job} {what} on {rfc3339(seen)[:10]}, and its latest run did not; "
            "a run with another commit would show that its code has changed"
        )
    if use.purpose == "write":
        return "lapsed", (
            f"{job} needed this on or after {rfc3339(seen)[:10]} for a write that failed or was replaced; "
            "`upriver edit retire` says that it no longer runs"
        )
    if not sure:
        why = use.doubt or "reads this table, and does not say which columns; have it send its SQL or its plan"
        return "gap", f"{job} {why}"
    return None


def _called(uses: KnownUses, job: Name) -> str:
    return f"the job {job.name}" if uses.may_name(job) else "a job"
