"""The plans of two trials over the same tables, so that their identities can be compared."""

from collections.abc import Sequence
from typing import NamedTuple

from model.check import types
from model.check.sides import Side
from model.check.trials.actions import Action, Trial
from model.datasets.names import Name
from model.plan import algebra as plan
from model.plan.identity import Identity, Tables
from model.plan.lineage import Tracer
from model.spark_plan.targets import WRITES


class Reshaped(NamedTuple):
    """The columns that a table would have. `earlier` has, in lower case, the old name of each that was only renamed."""

    columns: tuple[str, ...]
    lost: set[str]
    earlier: dict[str, str]


class Plans:
    def __init__(self, base: Trial, head: Trial) -> None:
        self.base, self.head = base, head
        # It grows as the writes are compared, and a later read of a renamed column is then a read of the old one.
        self.reshaped: dict[Name, Reshaped] = {}
        self._shared = base.programs & head.programs or base.programs | head.programs

    def side(self, action: Action, names: Sequence[str]) -> Side:
        """With its columns under these names, and with each leaf as the table that it reads."""
        assert action.plan
        rows, columns = action.plan.query
        if isinstance(rows, plan.Opaque) and action.plan.root.name in WRITES:
            rows = rows.queries[0].rows
        operators = list(Tracer().operators(rows))
        if action.kind == "read" and any(isinstance(each, plan.Sort) and not each.rearranges for each in operators):
            rows = plan.Limit(rows)  # The order of its rows reaches the job.
        is_head = action in self.head.actions
        written = (self.head if is_head else self.base).written_before(action, self._shared)
        kinds: dict[tuple[Name, str], str | None] = {}

        def as_table(leaf: plan.Scan) -> plan.Relation:
            tables, how = action.scans.get(leaf.table.name, ((), ""))
            table = tables[0] if len(tables) == 1 else Name("", ", ".join(each.name for each in tables))
            earlier = self.reshaped[table].earlier if is_head and written[table] and table in self.reshaped else {}
            stored = [plan.Attribute(earlier.get(each.name.lower(), each.name)) for each in leaf.columns]
            for own, old in zip(leaf.columns, stored, strict=True):
                kinds[table, old.name.lower()] = types.in_the_plan(
                    action.types.get(table, {}).get(own.name.lower()), "spark"
                )
            spelling = ascii((how, [written[each] for each in tables]))
            scan = plan.Scan(table, tuple(stored), leaf.rest, spelling, written=f"{table.name} {how}".strip())
            return plan.Project(scan, (*zip(leaf.columns, stored, strict=True), (leaf.rest, leaf.rest)))

        substitutes = {leaf: as_table(leaf) for leaf in operators if isinstance(leaf, plan.Scan)}
        identity = Identity(Tables(lambda *column: kinds.get(column), substitutes, sums_grow=False))
        values = dict(zip(map(str.lower, names), columns, strict=False))
        return Side(rows, lambda name: values.get(name.lower()), identity)
