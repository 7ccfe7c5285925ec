"""MERGE, UPDATE and DELETE, each as a query for the table's next rows. SQL and both APIs then compare alike."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from upriver_spark.dry_run import jvm, tables
from upriver_spark.dry_run.run import Run
from upriver_spark.dry_run.tables import Table

MATCHED, NOT_MATCHED, NOT_IN_SOURCE = "matched", "not matched", "not matched by source"
# In place of assignments: every column from the source, or the end of the row.
STAR, DELETE = "*", "delete"


def as_column(given: Column | str | None) -> Column:
    return F.lit(True) if given is None else F.expr(given) if isinstance(given, str) else given


@dataclass
class Clause:
    when: str
    condition: Column | str | None
    values: dict[str, Column | str] | str


@dataclass
class Target:
    run: Run
    table: Table
    rows: DataFrame

    def change(self, mode: str, condition: Column | str | None, values: dict[str, Column | str] | str) -> None:
        after = self.after(self.rows, [Clause(MATCHED, condition, values)], None)
        tables.write(self.run, self.table, after, {"mode": mode}, "name")

    def after(self, rows: DataFrame, clauses: list[Clause], source: DataFrame | None, old: bool = True) -> DataFrame:
        """The first clause whose condition holds decides a row. Without one, an `old` row stays as it is."""
        conditions = [as_column(each.condition) for each in clauses]
        assigned = [self._assigned(each.values, source) for each in clauses]

        def case(values: list[Column], otherwise: Column) -> Column:
            first, *rest = zip(conditions, values)
            return reduce(lambda so_far, branch: so_far.when(*branch), rest, F.when(*first)).otherwise(otherwise)

        if not old or any(each.values == DELETE for each in clauses):
            rows = rows.where(case([F.lit(each.values != DELETE) for each in clauses], F.lit(old)))
        columns = []
        for each in self.rows.schema:
            name, value = (
                each.name.lower(),
                self.rows[jvm.quoted(each.name)] if old else F.lit(None).cast(each.dataType),
            )
            if any(name in values for values in assigned):
                value = case([given[name].cast(each.dataType) if name in given else value for given in assigned], value)
            columns.append(value.alias(each.name))
        return rows.select(*columns)

    def _assigned(self, values: dict[str, Column | str] | str, source: DataFrame | None) -> dict[str, Column]:
        if isinstance(values, str):
            is_star = values == STAR and source is not None
            return {name.lower(): source[jvm.quoted(name)] for name in self.rows.columns if is_star}  # type: ignore[index]
        assigned = {}
        for key, value in values.items():
            resolved = (
                jvm.plan_of(self.rows.select(key if isinstance(key, Column) else F.col(key))).projectList().head()
            )
            if resolved.nodeName() != "AttributeReference":
                self.run.unsupported("an assignment to a member of a struct")
            assigned[resolved.name().lower()] = as_column(value)
        return assigned


@dataclass
class Merge:
    target: Target
    source: DataFrame
    condition: Column | str
    clauses: list[Clause] = field(default_factory=list)
    evolves: bool = False

    def add(self, when: str, condition: Column | str | None, values: Any) -> Any:
        self.clauses.append(Clause(when, condition, values))
        return self

    def withSchemaEvolution(self) -> Any:
        self.evolves = True
        return self

    def execute(self) -> None:
        target, source, on, run = self.target, self.source, as_column(self.condition), self.target.run
        if self.evolves or run.setting("spark.databricks.delta.schema.autoMerge.enabled").lower() == "true":
            added = {*map(str.lower, source.columns)} - {*map(str.lower, target.rows.columns)}
            if added and any(each.values == STAR for each in self.clauses):
                run.doubt(
                    f"this merge adds {', '.join(sorted(added))} to its table; add the columns to the table first"
                )
        kinds = {
            MATCHED: target.rows.join(source, on),
            NOT_IN_SOURCE: target.rows.join(source, on, "left_anti"),
            NOT_MATCHED: source.join(target.rows, on, "left_anti"),
        }
        parts = [
            target.after(rows, clauses, source, old=when != NOT_MATCHED)
            for when, rows in kinds.items()
            if (clauses := [each for each in self.clauses if each.when == when]) or when != NOT_MATCHED
        ]
        how = {"mode": "merge", "evolves": self.evolves}
        tables.write(run, target.table, reduce(lambda one, other: one.union(other), parts), how, "name")


class MergeInto(Merge):
    """`DataFrame.mergeInto` of Spark 4."""

    merge = Merge.execute

    def whenMatched(self, condition: Column | None = None) -> _Actions:
        return _Actions(partial(self.add, MATCHED, condition))

    def whenNotMatched(self, condition: Column | None = None) -> _Actions:
        return _Actions(partial(self.add, NOT_MATCHED, condition))

    def whenNotMatchedBySource(self, condition: Column | None = None) -> _Actions:
        return _Actions(partial(self.add, NOT_IN_SOURCE, condition))


class _Actions:
    def __init__(self, add: Any) -> None:
        self.update = self.insert = lambda assignments: add(assignments)
        self.updateAll = self.insertAll = partial(add, STAR)
        self.delete = partial(add, DELETE)
