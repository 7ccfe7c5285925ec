"""Sets what a plan shows beside what the listener reported: adds, corrects, and explains what is still missing.

A reported DIRECT edge becomes INDIRECT when the plan explains its column fully and shows that the source only
influences it. An edge loses its mask when the plan shows a second, unmasked path. A reported edge for which the plan
shows no connection at all is kept.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from model.datasets.mapping import (
    REPEATING,
    ROWS,
    Flow,
    FlowType,
    Gap,
    Reason,
    Table,
    Use,
    distinct,
    with_repeats_settled,
)
from model.datasets.names import Name
from model.datasets.partitions import Coverage
from model.plan.lineage import DeadEnd, Trace, Value
from model.plan.partitions import either
from model.spark_plan.columns import Spelling, written_columns
from model.spark_plan.functions import DOUBTED
from model.spark_plan.naming import Naming, is_in_files
from model.spark_plan.parsing import TOO_LARGE, Plan, Written
from model.spark_plan.relations import Leaf, grouped
from model.spark_plan.text import cut

Ends = tuple[Name, str, str | None]

# These change a table's definition and write no rows, so they leave nothing unexplained.
_DEFINITION = re.compile(r"(Add|Alter|Create|Drop|Rename|Repair|Replace|Truncate)(?!.*(Select|Delta|Data$))")


class Recovery(Struct, frozen=True):
    """All of an output's flows and gaps. While it is `unsure`, clues from other runs may still change them."""

    flows: tuple[Flow, ...]
    gaps: tuple[Gap, ...]
    unsure: bool
    # What the plan needs of each table, also where it writes nothing. Its `output` is then a table without a name.
    uses: tuple[Use, ...] = ()
    coverage: Coverage = Coverage()
    # Each leaf, without its ids, with the tables that it may read. It has none if no event names one that fits.
    reads: tuple[tuple[Leaf, tuple[Table, ...]], ...] = ()


def recover(
    plan: Plan, output: Table, inputs: Sequence[Table], reported: Sequence[Flow], clues: dict[str, Table]
) -> Recovery:
    if _DEFINITION.match(plan.root.name):
        return Recovery(distinct(reported), (), unsure=False)
    naming = Naming(plan, inputs, reported, clues, output)
    origins, columns = Origins(plan, naming, inputs), written_columns(plan, output.columns)
    flows = _flows(plan, columns, reported, origins)
    gaps = list(_gaps(plan, output.columns or tuple(columns), columns, flows, origins))
    gaps += _doubts_on_rows(plan, columns, flows, origins) if columns else []
    shapes = dict.fromkeys((_bare(leaf), naming.options(key)) for key, leaf in plan.leaves.items())
    reads = tuple((leaf, naming.described(names)) for leaf, names in shapes)
    return Recovery(flows, tuple(gaps), bool(origins.unnamed), origins.uses(), _coverage(plan, columns, naming), reads)


def _bare(leaf: Leaf) -> Leaf:
    return replace(leaf, ids=(), original=None, stated=None)


def _flows(plan: Plan, columns: dict[str, Written], reported: Sequence[Flow], origins: "Origins") -> tuple[Flow, ...]:
    coarse = {_ends(flow) for flow in reported}
    parts: list[tuple[str | None, str | None, Value, str]] = [
        (column, column + path, value, formula) for column, it in columns.items() for path, value, formula in it.parts
    ]
    traced, refined = [], set()
    for column, name, value, formula in [*parts, (None, None, plan.influence, "")] if columns else []:
        is_known = not (columns[column].value if column else value).dead_ends
        for whole, flow in origins.flows(value, name, formula):
            ends = (flow.source, whole.casefold(), column and column.casefold())
            is_finer = (name != column or len(whole) != len(flow.source_column)) and ends in coarse
            if is_finer and is_known:
                refined.add(ends)
            traced.append(replace(flow, origin="reported") if is_finer and flow.origin == "plan" else flow)
    understood = {column.casefold() for column, it in columns.items() if reported and origins.are_all_known(it.value)}
    # The listener knows no members, so its edge between two whole structs gives way to those between their members.
    superseded = refined and refined - set(map(_ends, traced))
    standing = [flow for flow in reported if not superseded or _ends(flow) not in superseded]
    return _reconciled(standing, distinct(with_repeats_settled(traced)), understood)


def _coverage(plan: Plan, columns: dict[str, Written], naming: Naming) -> Coverage:
    written = tuple(replace(limit, column=name.lower()) for name, it in columns.items() for limit in it.limits)
    if plan.has_unseen_reads or not plan.limits:
        return Coverage((), written)
    scans = grouped((table.name, plan.limits.get(leaf, ())) for leaf in plan.leaves for table in naming.tables_of(leaf))
    read = ((table, either(scans[table])) for table in sorted(scans.keys() - naming.in_doubt()))
    return Coverage(tuple((table, limits) for table, limits in read if limits), written)


def _gaps(
    plan: Plan, names: Sequence[str], columns: dict[str, Written], flows: Sequence[Flow], origins: "Origins"
) -> Iterator[Gap]:
    explained = Spelling([name for flow in flows if flow.column for name in (flow.column, _top(flow.column))])
    lost = {name: traces for name, it in columns.items() if (traces := origins.lost(it.value))}
    edges = grouped((_top(flow.column).casefold(), flow) for flow in flows if flow.column) if lost else {}
    # If a function's unexplained output chooses the rows, its inputs may have a say in every column.
    choosing = frozenset(end for end in plan.influence.dead_ends if end.name.endswith(DOUBTED))
    for name in names:
        if name not in columns:
            if name not in explained or plan.root.name == TOO_LARGE:
                yield replace(_unwritten(plan, name), partial=name in explained)
            continue
        value = columns[name].value
        dead_ends = value.dead_ends | choosing
        if name not in explained:
            yield Gap(name, Reason.AMBIGUOUS) if value.traces else origins.gap(name, dead_ends)
        elif name in lost and origins.lack_edges(lost[name], edges.get(_top(name).casefold(), ())):
            yield Gap(name, Reason.AMBIGUOUS, partial=True)
        elif dead_ends:
            yield replace(origins.gap(name, dead_ends), partial=True)


def _doubts_on_rows(plan: Plan, columns: dict[str, Written], flows: Sequence[Flow], origins: "Origins") -> list[Gap]:
    """What may steer the rows or a column, and shows neither as an edge nor in the gap of a column."""
    if not (plan.influence.dead_ends or origins.unnamed):
        return []
    values = [*((column.casefold(), it.value) for column, it in columns.items()), (None, plan.influence)]
    suspects = [(table, name, column) for column, value in values for table, name in origins.suspects(value)]
    shown = set(map(_ends, flows)) if suspects else ()
    unshown = {
        (table, name)
        for table, name, column in suspects
        if (table, name.casefold(), None) not in shown and (table, name.casefold(), column) not in shown
    }
    told = {end.inputs for it in columns.values() for end in it.value.dead_ends}
    dead_ends = frozenset(
        end
        for end in plan.influence.dead_ends
        if not end.name.endswith(DOUBTED) and not any(not each or (end.inputs and end.inputs <= each) for each in told)
    )
    if not dead_ends:
        return [Gap(ROWS, Reason.AMBIGUOUS, tuple(sorted(unshown)))] if unshown else []
    gap = origins.gap(ROWS, dead_ends)
    return [replace(gap, inputs=gap.inputs and tuple(sorted({*gap.inputs, *unshown})))]


class Origins:
    """Turns the columns of leaves into those of datasets."""

    def __init__(self, plan: Plan, naming: Naming, inputs: Sequence[Table]) -> None:
        self._plan, self._naming, self._inputs = plan, naming, inputs
        self.unnamed = {key for key in plan.leaves if not naming.is_named(key)}
        self._undecided = naming.undecided()
        self._spellings: dict[Name, Spelling] = {}
        self._places: dict[tuple[str, str], list[tuple[Name, str, str]]] = {}

    def flows(self, value: Value, column: str | None, formula: str) -> Iterator[tuple[str, Flow]]:
        """Each with the top-level column that it comes from. One into the rows has the conditions that it is in."""
        placed = self._placed(sorted(value.traces, key=_order) if len(value.traces) > 1 else value.traces)
        if column is None:
            chosen = (it for it in placed if it[3].written and it[3].step.subtype in ("FILTER", "JOIN"))
            conditions = grouped(((table, path), str(trace.written)) for table, path, _, trace in chosen)
            texts = {source: cut("; ".join(sorted(set(each)))) for source, each in conditions.items()}
        elif all(trace.step.subtype == "IDENTITY" for trace in value.traces):
            formula = ""
        for table, path, whole, trace in placed:
            step = trace.step
            kind: FlowType = "DIRECT" if step.is_direct else "INDIRECT"
            how = step.masked, step.origin, texts.get((table, path)) if column is None else formula or None
            yield whole, Flow(table, path, column, kind, (step.subtype,), *how, step.function)

    def uses(self) -> tuple[Use, ...]:
        """To select a struct names only those of its members that are needed, if any is."""
        plan, naming = self._plan, self._naming
        entering = {Trace(*each) for end in plan.needed.dead_ends for each in end.inputs}
        needed = self._placed(plan.needed.traces | entering)
        if selected := self._placed(plan.named.traces - plan.needed.traces):
            split = {(table, whole) for table, _, whole, _ in needed}
            needed += [each for each in selected if (each[0], each[2]) not in split]
        columns = grouped(each[:2] for each in needed)
        known = {table.name for leaf in plan.leaves for table in naming.tables_of(leaf)}
        tables = known | {table.name for table in self._inputs}
        is_bounded = all(end.inputs for end in plan.needed.dead_ends)
        unsure = naming.in_doubt() | (tables - known) if is_bounded else tables
        # A leaf may be a query that a database runs, over other columns than it gives.
        lost = {it.table.name for it in plan.needed.traces if not self._stored(it.table.name, it.column)}
        lost.update(trace.table.name for trace in entering)
        unsure |= {table.name for leaf in lost for table in naming.tables_of(leaf)}
        return tuple(Use(table, frozenset(columns[table]), table in unsure) for table in sorted(tables))

    def lost(self, value: Value) -> list[Trace]:
        """What feeds it from no table that is known."""
        return [it for it in value.traces if not self._stored(it.table.name, it.column) and it.step.is_direct]

    def lack_edges(self, lost: list[Trace], flows: Sequence[Flow]) -> bool:
        """Whether one of these columns has no edge from some table that may hold it."""
        shown = {(flow.source, _top(flow.source_column).casefold()) for flow in flows}
        # No input of the run stands for the table of a subquery.
        return not all(self._plan.leaves[trace.table.name].listed for trace in lost) or any(
            not tables or any((table, column) not in shown for table in tables)
            for tables, column in {(self._naming.options(it.table.name), _top(it.column).casefold()) for it in lost}
        )

    def suspects(self, value: Value) -> Iterator[tuple[Name, str]]:
        """The columns that could be behind an influence from a leaf that has no name."""
        steering = (it for it in value.traces if not it.step.is_direct and it.step.subtype != REPEATING)
        for column in {self._whole(it) for it in steering if it.table.name in self.unnamed}:
            holders = (table for table in self._inputs if column in self._spelling(table))
            yield from ((table.name, self._spelling(table).of(column)) for table in holders)

    def are_all_known(self, value: Value) -> bool:
        return not value.dead_ends and all(self._stored(it.table.name, it.column) for it in value.traces)

    def gap(self, column: str, dead_ends: frozenset[DeadEnd]) -> Gap:
        if not dead_ends:
            return Gap(column, Reason.LITERAL)
        reason = Reason.OPAQUE if any(end.reason is Reason.OPAQUE for end in dead_ends) else Reason.UNKNOWN_NODE
        taken = {Trace(*each) for end in dead_ends for each in end.inputs}
        # To name only some of the inputs would clear the others, and an unknown operator may read more than it takes.
        is_whole = all(end.inputs and end.reason is Reason.OPAQUE for end in dead_ends)
        is_whole = is_whole and self.unnamed.isdisjoint(trace.table.name for trace in taken)
        inputs = {(table, path[: len(whole)]) for table, path, whole, _ in self._placed(taken)} if is_whole else ()
        functions = sorted({end.name.partition("\t")[0] for end in dead_ends if end.reason is reason} - {""})
        return Gap(column, reason, tuple(sorted(inputs)), ", ".join(functions) or None)

    def _placed(self, traces: Collection[Trace]) -> list[tuple[Name, str, str, Trace]]:
        """The table, the column or member as that spells it, and the top-level column."""
        found = [(*place, trace) for trace in traces for place in self._stored(trace.table.name, trace.column)]
        if not self._undecided:
            return found
        # Twins that are used alike, as in a union, give the same edges whichever is which.
        unnamed = (((it.column, it.step.subtype), it) for it in traces if it.table.name in self.unnamed)
        for alike in grouped(unnamed).values():
            by_leaf = grouped((trace.table.name, trace) for trace in alike)
            for tables, readers in self._undecided:
                if readers <= by_leaf.keys():
                    trace = _common([trace for leaf in sorted(readers) for trace in by_leaf[leaf]])
                    found += [(*place, trace) for place in self._spelled(tables, self._whole(trace), trace.column)]
        return found

    def _whole(self, trace: Trace) -> str:
        return self._plan.leaves[trace.table.name].column_of(trace.column)

    def _stored(self, leaf: str, path: str) -> list[tuple[Name, str, str]]:
        if (found := self._places.get((leaf, path))) is None:
            whole = self._plan.leaves[leaf].column_of(path)
            found = self._places[leaf, path] = self._spelled(self._naming.tables_of(leaf), whole, path)
        return found

    def _spelling(self, table: Table) -> Spelling:
        return self._spellings.get(table.name) or self._spellings.setdefault(table.name, Spelling(table.columns))

    def _spelled(self, tables: Iterable[Table], whole: str, path: str) -> list[tuple[Name, str, str]]:
        """A leaf may be a query that a database runs, and then its columns are the query's and not the table's."""
        return [
            (table.name, spelling.of(whole) + path[len(whole) :], whole)
            for table in tables
            if whole in (spelling := self._spelling(table)) or is_in_files(table)
        ]


def _order(trace: Trace) -> tuple[object, ...]:
    """Where paths join, the first decides, so one through a function comes first."""
    step = trace.step
    return not step.function, step.function or "", step.origin, step.subtype, trace.table, trace.column


def _common(traces: list[Trace]) -> Trace:
    """What holds of a path, whichever of these it is."""
    first, masked = min(traces, key=_order), all(trace.step.masked for trace in traces)
    function = first.step.function if len({trace.step.function for trace in traces}) == 1 else None
    written = "; ".join(sorted({str(trace.written) for trace in traces if trace.written}))
    return replace(first, step=first.step._replace(masked=masked, function=function), written=written)


def _reconciled(reported: Sequence[Flow], traced: tuple[Flow, ...], understood: set[str]) -> tuple[Flow, ...]:
    """The reported flows, annotated or corrected, and the traced ones that say something new."""
    if not reported:
        return traced
    pairs = [(_ends(flow), flow) for flow in traced]
    values = {ends: flow for ends, flow in pairs if flow.type == "DIRECT"}
    influences = {ends: flow for ends, flow in pairs if flow.type == "INDIRECT"}
    kept, repeated = [], set()
    for flow in reported:
        ends = source, source_column, column = _ends(flow)
        twin = (influences if flow.type == "INDIRECT" else values).get(ends)
        if twin:
            # The listener calls a value masked when it has missed a second, unmasked path.
            masked = flow.masked and (twin.masked or flow.type == "INDIRECT")
            expression, function = flow.expression or twin.expression, flow.function or twin.function
            kept.append(replace(flow, masked=masked, expression=expression, function=function))
            repeated.add((ends, twin.type))
            continue
        only_influences = column in understood and (ends in influences or (source, source_column, None) in influences)
        if flow.type == "INDIRECT" or not only_influences:
            kept.append(flow)
    return distinct([*kept, *(flow for ends, flow in pairs if (ends, flow.type) not in repeated)])


def _ends(flow: Flow) -> Ends:
    return flow.source, flow.source_column.casefold(), flow.column and flow.column.casefold()


def _top(path: str) -> str:
    return path.partition(".")[0]


def _unwritten(plan: Plan, column: str) -> Gap:
    if plan.written and plan.root.name == "InsertIntoHiveTable":
        return Gap(column, Reason.LITERAL)  # The statement gives a static partition its value.
    return Gap(column, Reason.UNKNOWN_NODE, function=None if plan.root.kind == "write" else plan.root.name)
