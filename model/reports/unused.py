"""What could be deleted: tables and columns that nothing uses, when each was last read, and who would have told."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from model.datasets.names import Name, is_path
from model.lineage.exposures import uses_column
from model.lineage.readers import KnownUses, is_elsewhere, readings
from model.lineage.uses import RecordedUse
from model.lineage.views import DatasetSummary, Indexed, View, root_of


class UnusedColumn(NamedTuple):
    """It is `certain` that the column is unused if its impact would have no doubt."""

    table: Name
    column: str
    certain: bool


def unused_columns(view: View, uses: KnownUses, datasets: Sequence[Name]) -> Iterator[UnusedColumn]:
    """Columns of tables that are used."""
    for name in datasets:
        summary, edges = view.summary(name), view.flows_out_of((name, None))
        writes = [
            (reader, write.mapping)
            for reader in view.readers(name)
            if reader != name
            for write in view.writes(reader)
            if name in write.mapping.sources
        ]
        if not (
            set(view.readers(name)) - {name}
            or summary.exposures
            or any(each.use.into != name for each in readings(view, uses, (name, None)))
        ):
            continue
        flowing = {edge.structs[0] or edge.source[1] for edge in edges if edge.target != edge.source}
        is_doubted = uses.replaced_ahead(name) or any(exposure.doubt for exposure in summary.exposures)
        for column in summary.columns:
            if column in flowing or any(uses_column(exposure, column) for exposure in summary.exposures):
                continue
            found = list(readings(view, uses, (name, column)))
            if all(reading.doubt for reading in found):
                may_flow = any(_may_need(write, view.summary(reader), name, column) for reader, write in writes)
                yield UnusedColumn(name, column, not (found or may_flow or is_doubted))


def _may_need(write: Indexed, target: DatasetSummary, source: Name, column: str) -> bool:
    """Although no edge says so."""
    if not write.mapping.flows or write.may_miss_uses_of(source) or write.hides_influence_of(source, column):
        return True
    return any(gap.may_come_from(source, column) for gap in write.gaps(target))


def column_last_read(
    unused: UnusedColumn, uses: Iterable[RecordedUse], writes: Iterable[tuple[int, Indexed]]
) -> int | None:
    """By uses that no longer count, and by writes of any time. A table that keeps its own column does not read it."""
    table, column, _ = unused
    taken = (time for time, each in writes if each.mapping.target != table and (table, root_of(column)) in each.out_of)
    return max(filter(None, (*taken, *(use.last_needed(column) for use in uses if use.into != table))), default=None)


def sources_of_readers(
    view: View, uses: KnownUses, datasets: Sequence[Name], kind_of: Mapping[Name, str]
) -> Callable[[Name], list[str]]:
    """The kinds of readers that are known anywhere in a table's database. A reader of another kind would be unseen."""
    kinds: dict[tuple[str, str], set[str]] = defaultdict(set)
    for name in datasets:
        found = kinds[_database(name)]
        found.update(kind_of[use.job] for use in uses.of(name) if not is_elsewhere(view, uses, use))
        found.update(exposure.source for exposure in view.summary(name).exposures)
    return lambda name: sorted(kinds[_database(name)])


def _database(table: Name) -> tuple[str, str]:
    return table.namespace, "" if is_path(table) else ".".join(table.name.lower().split(".")[:-2])
