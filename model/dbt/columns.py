"""The columns of a dbt model that its SELECT does not spell out.

Where nothing lists a table's columns, a `*` passes on those that the YAML declares and those that models downstream ask
for by name. Packages put a NULL in the place of a column that a source lacks, so such a declared column is left out.
"""

from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from model import sql
from model.datasets.known_columns import Hints
from model.datasets.mapping import UNNAMED, Flow, Gap, Reason, overlap
from model.datasets.names import Name


def is_open(select: sql.Statement) -> bool:
    """Whether it has columns whose names are not known."""
    return any(gap.column == UNNAMED for gap in select.gaps)


def as_the_catalog_names_them(select: sql.Statement, stored: list[str]) -> sql.Statement:
    """Each warehouse has its own way to name an expression that has no alias."""
    if is_open(select) or len(stored) != len(select.columns):
        return select
    pairs = zip(select.columns, stored, strict=True)
    names = {own: given for own, given in pairs if own in select.unnamed and given not in select.columns}
    return replace(
        select,
        columns=tuple(names.get(column, column) for column in select.columns),
        flows=tuple(replace(f, column=names[f.column]) if f.column in names else f for f in select.flows),
        gaps=tuple(replace(gap, column=names.get(gap.column, gap.column)) for gap in select.gaps),
    )


def without_made_up(select: sql.Statement, stored: Collection[str]) -> sql.Statement:
    """Readers would use another name, and impact would miss them, unless there is a gap."""
    if not (unnamed := select.unnamed.difference(stored)):
        return select
    return replace(
        select,
        columns=tuple(column for column in select.columns if column not in unnamed),
        flows=tuple(flow for flow in select.flows if flow.column not in unnamed),
        gaps=(*(gap for gap in select.gaps if gap.column not in unnamed), Gap(UNNAMED, Reason.NO_SCHEMA)),
    )


def without_doubted(select: sql.Statement, hints: Hints) -> sql.Statement:
    """Leaves out the columns that a `*` has only from the YAML, and that readers do without."""
    if not (doubted := set(select.columns).difference(hints.likely(select.columns))):
        return select
    for flow in select.flows:
        if flow.column != flow.source_column or _named_of(flow.source, select, flow.column):
            doubted.discard(flow.column)
    doubted &= {flow.column for flow in select.flows if flow.source in _starred(select, flow.source_column)}
    return replace(
        select,
        columns=tuple(column for column in select.columns if column not in doubted),
        flows=tuple(flow for flow in select.flows if flow.column not in doubted),
    )


def through_star(select: sql.Statement, had: list[str], *, is_whole: bool) -> Iterator[Flow]:
    """What a `*` passes on: columns that the model is known to have, and those that its SQL names of the table."""
    own = {column.lower() for column in select.columns}
    unnamed = [column for column in once_each(had) if is_whole and column.lower() not in own]
    yield from (replace(flow, column=column) for column in unnamed for flow in select.into_unnamed)
    named = () if is_whole else sorted(column.partition(".")[0] for _, column in select.named)
    for column in once_each((*had, *named)):
        tables = set() if column.lower() in own else _starred(select, column)
        # Between two `*` there is no guessing.
        if len(tables) > 1 or column not in had:
            tables = {table for table in tables if _named_of(table, select, column)}
        yield from (Flow(table, column, column, "DIRECT", ("IDENTITY",), origin="sql") for table in tables)


def _starred(select: sql.Statement, column: str) -> set[Name]:
    return {table for table, excluded in select.stars if table.namespace and column.lower() not in excluded}


def _named_of(table: Name, select: sql.Statement, column: str) -> bool:
    return any(source == table and overlap(name.lower(), column.lower()) for source, name in select.named)


def hints_on(table: Name, select: sql.Statement, on_model: Hints) -> Hints:
    """Those of the model's own SQL, and those of its readers on what its `*` passes on."""
    used = {column.partition(".")[0] for source, column in select.named if source == table}
    made = {f.column.lower() for f in select.flows if f.column and (f.source, f.source_column) != (table, f.column)}
    made.update(gap.column.lower() for gap in select.gaps)
    used.update(c for c in on_model.used if c.lower() not in made and _starred(select, c) == {table})
    lacking = set(select.nulls)
    lacking.update(column for column in on_model.lacking if table in _starred(select, column))
    return Hints(tuple(sorted(used)), tuple(sorted(lacking)))


def once_each(columns: Iterable[str]) -> Iterator[str]:
    seen = set()
    for column in columns:
        if column.lower() not in seen:
            seen.add(column.lower())
            yield column
