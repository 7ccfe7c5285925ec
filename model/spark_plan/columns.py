"""Matches the row that a plan writes to the columns of the written dataset."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from model.spark_plan.parsing import Plan, Written
from model.spark_plan.relations import V, grouped


def written_columns(plan: Plan, columns: Sequence[str]) -> dict[str, Written]:
    """The value of each column that the plan surely writes, under the dataset's own spelling.

    Spark renames a query's columns to those of its table, so names decide. Position is the last resort, as a
    partitioned table orders its columns differently from the query.
    """
    values = _unique((each.name, each) for each in plan.written)
    if not columns:
        return values
    spelling = Spelling(values)
    found = {column: values[name] for column in columns if (name := spelling.of(column)) in values}
    if len(found) < len(columns) == len(plan.written):
        pairs = list(zip(columns, plan.written, strict=True))
        if all(column not in found or column.casefold() == each.name.casefold() for column, each in pairs):
            return dict(pairs)
    return found


class Spelling:
    """Spark ignores the case of names, so a plan and a schema may spell one column differently."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = frozenset(names)

    def __contains__(self, name: str) -> bool:
        return name in self._exact or self.of(name) in self._exact

    def of(self, name: str) -> str:
        return name if name in self._exact else self._folded.get(name.casefold(), name)

    @cached_property
    def _folded(self) -> dict[str, str]:
        return _unique((name.casefold(), name) for name in self._exact)


def _unique(pairs: Iterable[tuple[str, V]]) -> dict[str, V]:
    return {key: values[0] for key, values in grouped(pairs).items() if len(values) == 1}
