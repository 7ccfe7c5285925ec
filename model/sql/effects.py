"""A script is a sequence of effects. The `Statement` of each is the lineage of its plan."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from sqlglot import exp

from model.datasets.mapping import ROWS, UNNAMED, Flow, Gap, Reason, Table, Use, distinct, with_repeats_settled
from model.datasets.names import Name
from model.datasets.partitions import Coverage
from model.plan import algebra as plan
from model.plan.lineage import Trace, Tracer, Value, blend
from model.plan.partitions import limits_of
from model.sql.alterations import ColumnChange
from model.sql.expressions import Notes
from model.sql.parsing import Parsed
from model.sql.queries import Queries
from model.sql.scope import Field, Rows, Scope
from model.sql.statement import Change, Kind, Statement
from model.sql.tables import Tables


class Effect(NamedTuple):
    """What one statement does to one table, or else to the session. `rows` are under the names of their target."""

    parsed: Parsed
    statement: Statement | None = None
    rows: Rows | None = None
    notes: Notes | None = None
    # All that a CREATE or DROP says of how a table is kept, and its columns if it is made without rows.
    storage: Sequence[str] | None = None
    declared: Mapping[str, exp.DataType | None] | None = None
    # A table whose columns change, and how.
    altered: tuple[Name, Sequence[ColumnChange]] | None = None
    renamed_from: Name | None = None
    # The unique keys that it declares, adds or drops.
    keys: Sequence[str] = ()
    # The temporary tables that it fills.
    fills: Sequence[str] = ()

    @property
    def lineage(self) -> Statement:
        assert self.statement
        return self.statement

    def but(self, **changes: object) -> "Effect":
        """With these fields of its statement changed."""
        return self._replace(statement=replace(self.lineage, **changes))


class Reader:
    """What the rules for statements share while they read one."""

    def __init__(self, parsed: Parsed, tables: Tables, tracer: Tracer) -> None:
        self.parsed, self.tables, self.tracer, self.queries = parsed, tables, tracer, Queries(parsed, tables)
        self.dialect, self.expressions, self.notes = self.queries.dialect, self.queries.expressions, self.queries.notes

    def present(self, table: exp.Expr) -> Rows:
        held = self.tables.temporary.get(self.tables.temporary_name(table) or "")
        return held.afresh() if held else self.tables.scan(self.tables.table(table))

    def schema(self, table: exp.Expr) -> Sequence[str]:
        return self.present(table).row.schema

    def with_lost(self, storage: Sequence[str]) -> list[str]:
        return [*storage, self.parsed.lost] if self.parsed.lost else list(storage)

    def hold(self, table: exp.Expr, rows: Rows, storage: Sequence[str]) -> None:
        self.tables.hold(table, rows, self.with_lost(storage))

    def effect(self, target: Table | None, rows: Rows, change: Change, kind: Kind) -> Effect:
        rows = rows.behind(self.parsed.lost) if self.parsed.lost else rows
        statement = replace(lineage_of(rows, target, self.notes, self.tracer), change=change, kind=kind)
        return Effect(self.parsed, statement, rows, self.notes)


Rule = Callable[[exp.Expr, Reader, Scope], Iterable[Effect]]


def lineage_of(rows: Rows, target: Table | None, notes: Notes, tracer: Tracer) -> Statement:
    operators, slots = list(tracer.operators(rows.plan)), rows.row.slots
    traced = list(zip(slots, tracer.columns(plan.Query(rows.plan, tuple(slot.value for slot in slots))), strict=True))
    values = _by_column([(slot.name, value) for slot, value in traced if isinstance(slot, Field)], target)
    rests = [(slot.without, value) for slot, value in traced if not isinstance(slot, Field)]
    influence = tracer.influence(rows.plan)
    flows = [flow for column, value in values.items() for flow in _flows_into(column, value)]
    gaps = [
        Gap(column, Reason.AMBIGUOUS if value.dead_ends else Reason.LITERAL, partial=bool(value.traces))
        for column, value in values.items()
        if value.dead_ends or not value.traces
    ]
    gaps += [Gap(UNNAMED, Reason.AMBIGUOUS)] * bool(rests) + [Gap(ROWS, Reason.AMBIGUOUS)] * bool(influence.dead_ends)
    scans = [node for node in operators if isinstance(node, plan.Scan)]
    idle = tuple(map(plan.Query, set(notes.ctes).difference(operators)))
    unused = tracer.scans(plan.Opaque("idle", idle, columns=())) if idle else []
    named = blend(map(tracer.value, dict.fromkeys(notes.named)))
    needed = blend([named, influence, *(value for _, value in traced)])
    into_unnamed = _into_unnamed([value for _, value in rests])
    assigned = [slot for slot in rows.row.fields if len(rows.row.known(slot.name)) == 1]
    query = plan.Query(rows.plan, tuple(slot.value for slot in assigned))
    return Statement(
        target.name if target else None,
        "unknown",
        columns=tuple(values),
        sources=tuple(sorted({scan.table for scan in scans})),
        flows=distinct(with_repeats_settled([*flows, *_flows(influence, None)])),
        gaps=tuple(gaps),
        stars=tuple(dict.fromkeys((table, without) for without, value in rests for table in value.tables)),
        stars_are_mixed=any(value.traces or value.dead_ends for _, value in rests) and not into_unnamed,
        into_unnamed=into_unnamed,
        named=frozenset((trace.table, trace.column) for trace in named.traces),
        nulls=frozenset(notes.nulls),
        unnamed=frozenset(notes.unnamed.intersection(values)),
        unplaced=frozenset(end.name for end in named.dead_ends),
        uses=_uses({scan.table for scan in (*scans, *unused)}, needed, bool(notes.unfollowed)),
        coverage=Coverage(*limits_of(query, [slot.name for slot in assigned], operators)),
    )


def _uses(tables: set[Name], needed: Value, is_partial: bool) -> tuple[Use, ...]:
    columns: dict[Name, set[str]] = {table: set() for table in sorted(tables)}
    for trace in needed.traces:
        columns.setdefault(trace.table, set()).add(trace.column)
    is_open = is_partial or bool(needed.dead_ends)
    return tuple(Use(table, frozenset(each), is_open or table in needed.tables) for table, each in columns.items())


def _into_unnamed(rests: Sequence[Value]) -> tuple[Flow, ...]:
    """What flows into each of the columns whose names only the data gives, as after a PIVOT."""
    match rests:
        case [value] if not (value.tables or value.dead_ends or value.members):
            if not any(trace.step.keeps_members for trace in value.traces):
                return tuple(_flows_into(UNNAMED, value))
    return ()


def _by_column(fields: Sequence[tuple[str, Value]], target: Table | None) -> dict[str, Value]:
    """One value for each output column, spelled as the target's schema spells it."""
    schema = target.columns if target else ()
    spelled = {column.lower(): column for column in reversed(schema)}
    exact, values = set(schema), dict[str, Value]()
    for name, value in fields:
        column = name if name in exact else spelled.get(name.lower(), name)
        values[column] = blend([values[column], value]) if column in values else value
    return values


def _flows_into(column: str, value: Value) -> Iterator[Flow]:
    if not value.members or any(name == plan.REST for name, _ in value.members):
        yield from _flows(value, column)
    else:
        for name, member in value.members:
            yield from _flows_into(f"{column}.{name}", member)


def _flows(value: Value, column: str | None) -> list[Flow]:
    return sorted([_flow(each, column) for each in value.traces], key=lambda it: (it.subtypes, it.expression or ""))


def _flow(trace: Trace, column: str | None) -> Flow:
    is_direct = trace.step.is_direct
    return Flow(
        trace.table,
        trace.column,
        column,
        "DIRECT" if is_direct else "INDIRECT",
        (trace.step.subtype,),
        trace.step.masked and is_direct,
        "sql",
        str(trace.written) if trace.written else None,
    )
