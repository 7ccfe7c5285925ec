"""Which dataset each leaf of a plan reads. A leaf is named on proof or not at all.

The order of a run's inputs says nothing about the order of its leaves, and is never used.

These are the proofs:

1. It is the target of a MERGE, UPDATE or DELETE, or has a catalog name that one input has too.
2. The listener reports an edge from a dataset that only this leaf can account for.
3. Only one input has its columns, or only this leaf can read some input.
4. Another run of the same application identified the same DataFrame or table, or created the table.
5. It is a subquery's second read of a view whose first read is named.
6. It is a catalog table that only a subquery reads, and the store knows it in the namespace of the tables beside it.

Leaves that stay unnamed still give the edges that hold whichever is which, as in a union of two equal schemas.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice

from model.datasets.mapping import Flow, Table
from model.datasets.names import Name, folder_of, is_path
from model.plan.lineage import Value
from model.spark_plan.columns import written_columns
from model.spark_plan.parsing import Plan
from model.spark_plan.relations import Leaf, grouped

# Leaves with the same columns share one such set, which keeps a union of a thousand of them linear.
Names = frozenset[Name]


def clues_from(plan: Plan, inputs: Sequence[Table], reported: Sequence[Flow]) -> dict[str, Table]:
    """The leaves that this run alone identifies, under keys that hold throughout its application."""
    naming, listed = Naming(plan, inputs, reported), set(inputs)
    clues = {}
    for leaf in plan.leaves.values():
        if len(tables := naming.tables_of(leaf.key)) == 1 and tables[0] in listed:
            clues[leaf.key] = tables[0]
            if len(leaf.table) == 3 or not _spellings(leaf.table).isdisjoint(_catalogued(tables[0])):
                clues[catalog_key(leaf.table)] = tables[0]
    return clues


def clue_keys(plan: Plan) -> list[str]:
    """The keys under which a clue could name one of the plan's leaves."""
    return [key for leaf in plan.leaves.values() for key in _keys_of(leaf)]


def location_key(column_id: str) -> str:
    """Where `upriver_spark` found a leaf. The listener's own name for it comes first."""
    return f"location:{column_id}"


def catalog_names(plan: Plan, tables: Sequence[Table]) -> dict[str, Name]:
    """A table that only a subquery reads is in no event of its run. It has the namespace of the tables beside it."""
    catalogued = [leaf for leaf in plan.leaves.values() if len(leaf.table) == 3]
    known = grouped((name.name, name.namespace) for table in tables for name in (table.name, *table.aliases))
    namespaces: dict[str, set[str]] = defaultdict(set)
    for leaf in catalogued:
        namespaces[leaf.table[0]].update(known[".".join(leaf.table[1:])])
    return {
        catalog_key(leaf.table): Name(min(namespaces[leaf.table[0]]), ".".join(leaf.table[1:]))
        for leaf in catalogued
        if not leaf.listed and len(namespaces[leaf.table[0]]) == 1
    }


def _keys_of(leaf: Leaf) -> list[str]:
    by_name = [catalog_key(leaf.table)] if leaf.table else []
    return [*leaf.ids, *by_name, *([] if leaf.listed else map(location_key, leaf.ids))]


class Naming:
    """The datasets that each leaf surely reads. There are several where one read lists several paths."""

    def __init__(
        self,
        plan: Plan,
        inputs: Sequence[Table],
        reported: Sequence[Flow] = (),
        clues: dict[str, Table] | None = None,
        output: Table | None = None,
    ) -> None:
        self._plan = plan
        self._tables = {table.name: table for table in sorted(inputs, key=lambda each: (each.name, each.columns))}
        mentioned = _only_mentioned(reported, self._tables)
        self._named: dict[str, Names] = {}
        self._candidates = _fitting(plan, self._tables, mentioned)
        self._tables |= mentioned
        if output and plan.targets:
            self._tables.setdefault(output.name, output)
            self._named.update(dict.fromkeys(plan.targets, frozenset([output.name])))
        self._name_by_catalog()
        self._name_by_reported_flows(reported, output or Table(Name("", "")))
        self._name_by_elimination()
        if clues and self._name_by_clues(clues):
            self._name_by_elimination()
        for leaf in plan.leaves.values():
            if leaf.original in self._named:
                self._named.setdefault(leaf.key, self._named[leaf.original])

    def tables_of(self, leaf: str) -> list[Table]:
        names = self._named.get(leaf, ())
        return [self._tables[name] for name in (sorted(names) if len(names) > 1 else names)]

    def is_named(self, leaf: str) -> bool:
        return leaf in self._named

    def options(self, leaf: str) -> Names:
        return self._named.get(leaf) or self._candidates[leaf]

    def described(self, names: Names) -> tuple[Table, ...]:
        return tuple(self._tables[name] for name in sorted(names))

    def in_doubt(self) -> set[Name]:
        """The tables that a leaf without a name may read."""
        groups = {candidates for leaf, candidates in self._candidates.items() if leaf not in self._named}
        return {name for group in groups for name in group} if all(groups) else set(self._tables)

    def undecided(self) -> list[tuple[list[Table], frozenset[str]]]:
        """The inputs that no named leaf reads, with the leaves of which at least one must read each."""
        if self._plan.has_unseen_reads or len(self._named) == len(self._candidates):
            return []
        claimed = set[Name]().union(*self._named.values())
        leaves = grouped((names, leaf) for leaf, names in self._candidates.items() if leaf not in self._named)
        groups = grouped((name, names) for names in leaves for name in names - claimed)
        alike = grouped((tuple(groups[name]), self._tables[name]) for name in sorted(groups))
        return [(tables, frozenset(leaf for it in each for leaf in leaves[it])) for each, tables in alike.items()]

    def _name_by_catalog(self) -> None:
        leaves = [leaf for leaf in self._plan.leaves.values() if leaf.table and leaf.key not in self._named]
        if not leaves:
            return
        known = grouped((each, name) for name, table in self._tables.items() for each in _catalogued(table))
        for leaf in leaves:
            called = frozenset(name for spelling in _spellings(leaf.table) for name in known[spelling])
            if len(called) > 1:
                self._candidates[leaf.key] &= called
            elif called and (leaf.listed or called <= self._candidates[leaf.key]):
                self._named[leaf.key] = called

    def _name_by_reported_flows(self, reported: Sequence[Flow], output: Table) -> None:
        """If the listener saw `orders.id` reach a column, and only one leaf's `id` does, that leaf is `orders`."""
        if not reported or all(len(names) < 2 or leaf in self._named for leaf, names in self._candidates.items()):
            return
        columns, options = written_columns(self._plan, output.columns), self._candidates | self._named
        reaching: dict[str | None, list[Value]] = {name.casefold(): [it.value] for name, it in columns.items()}
        reaching[None] = [self._plan.influence, *(it.value for it in self._plan.written)] if columns else []
        holding = grouped((name, names) for names in set(options.values()) for name in names)

        @cache
        def users(column: str | None) -> dict[tuple[str, Names], list[str]]:
            values = reaching.get(column, [])
            return self._users([] if any(value.dead_ends for value in values) else values, options)

        steering = self._users([self._plan.influence], options)
        reached = cache(lambda column: {source_column for source_column, _ in users(column)})
        proven: dict[str, set[Name]] = defaultdict(set)
        for flow in reported:
            source_column, column = flow.source_column.casefold(), flow.column and flow.column.casefold()
            # Old listeners list join keys and filters among a column's sources.
            is_wide = flow.type == "UNKNOWN" and source_column in reached(column)
            lists = (
                each.get((source_column, names), ())
                for each in (users(column), steering if is_wide else {})
                for names in holding[flow.source]
            )
            if len(possible := {leaf for leaves in lists for leaf in islice(leaves, 2)}) == 1:
                proven[possible.pop()].add(flow.source)
        # Several names for a leaf are one read of several paths only if no other leaf could have one of them.
        sizes = Counter(self._candidates.values())
        readers = grouped((name, count) for names, count in sizes.items() for name in names)
        named = {
            leaf: frozenset(names)
            for leaf, names in proven.items()
            if len(names) == 1 or all(sum(readers[name]) == (name in self._candidates[leaf]) for name in names)
        } | self._named
        # The listener has false edges of its own, as through `stack`. They prove nothing if they leave an input unread.
        readable = set[Name]().union(*set((self._candidates | named).values()))
        if self._plan.has_unseen_reads or all(names <= readable for names in {self._candidates[it] for it in proven}):
            self._named = named

    def _users(self, values: list[Value], options: dict[str, Names]) -> dict[tuple[str, Names], list[str]]:
        """The leaves behind some values, by the column that each gives and the tables that it may be."""
        leaves = self._plan.leaves
        traces = (trace for value in values for trace in value.traces)
        uses = {(it.table.name, leaves[it.table.name].column_of(it.column).casefold()) for it in traces}
        return grouped(((column, options[leaf]), leaf) for leaf, column in uses)

    def _name_by_elimination(self) -> None:
        """Every listed leaf is one of the inputs, and every input is read by some leaf."""
        for leaf in self._plan.leaves.values():
            if leaf.listed and len(self._candidates[leaf.key]) == 1:
                self._named.setdefault(leaf.key, self._candidates[leaf.key])
        while undecided := [each for each in self.undecided() if len(each[1]) == 1]:
            forced = grouped((leaf, table.name) for tables, (leaf,) in undecided for table in tables)
            self._named.update((leaf, frozenset(names)) for leaf, names in forced.items())

    def _name_by_clues(self, clues: dict[str, Table]) -> bool:
        before = len(self._named)
        known = {name: table for table in reversed(self._tables.values()) for name in (table.name, *table.aliases)}
        for leaf in self._plan.leaves.values():
            if leaf.key in self._named:
                continue
            if clue := next((clues[key] for key in _keys_of(leaf) if key in clues), None):
                table = next((known[name] for name in (clue.name, *clue.aliases) if name in known), clue)
                known.update((name, table) for name in (table.name, *table.aliases) if name not in known)
                self._tables[table.name] = table
                self._named[leaf.key] = frozenset([table.name])
        return len(self._named) > before


def _fitting(plan: Plan, inputs: dict[Name, Table], mentioned: dict[Name, Table]) -> dict[str, Names]:
    """For each leaf, the datasets whose columns allow them to be it."""
    schemas = grouped((_folded(table.columns), name) for name, table in inputs.items())
    unknown = schemas.pop(frozenset(), [])
    # A database reports only the columns that were selected.
    selections = [(known, name) for known, names in schemas.items() for name in names if not is_in_files(inputs[name])]
    naming = grouped([(column, name) for name, table in mentioned.items() for column in _folded(table.columns)])

    fitting: dict[tuple[tuple[str, ...], bool], Names] = {}
    for shape in {(leaf.columns, leaf.pruned) for leaf in plan.leaves.values()}:
        columns, pruned = _folded(shape[0]), shape[1]
        found = [*schemas.get(columns, ()), *[name for known, name in selections if known < columns]]
        if pruned:
            found += [*mentioned, *(name for known, names in schemas.items() if columns <= known for name in names)]
        elif mentioned:
            found += (name for column in columns for name in naming[column])
        fitting[shape] = frozenset(found if plan.has_unseen_reads else found + unknown)
    return {key: fitting[leaf.columns, leaf.pruned] for key, leaf in plan.leaves.items()}


def is_in_files(table: Table) -> bool:
    return is_path(table.name) or any(map(is_path, table.aliases))


def _only_mentioned(reported: Sequence[Flow], inputs: dict[Name, Table]) -> dict[Name, Table]:
    """Datasets that the column lineage names although the run's inputs do not, with the columns it names."""
    beyond = (flow for flow in reported if flow.source not in inputs and folder_of(flow.source) not in inputs)
    columns = grouped((flow.source, flow.source_column) for flow in beyond)
    return {name: Table(name, columns=tuple(sorted(set(columns[name])))) for name in sorted(columns)}


def _spellings(parts: tuple[str, ...]) -> frozenset[str]:
    """Of a catalog name. Events mostly leave out the catalog; Glue writes `table/db/name`."""
    short = [".".join(parts[1:])] if len(parts) > 2 else []
    return _folded([".".join(parts), *short, "table/" + "/".join(parts[-2:])] if parts else [])


def _catalogued(table: Table) -> frozenset[str]:
    return _folded(name.name for name in (table.name, *table.aliases) if not is_path(name) or "/" not in name.name)


def catalog_key(table: tuple[str, ...]) -> str:
    """Each look-up of a table may give its columns new ids, but its name stays."""
    return f"table:{'.'.join(table).casefold()}"


def _folded(names: Iterable[str]) -> frozenset[str]:
    return frozenset(map(str.casefold, names))
