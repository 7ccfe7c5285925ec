"""Stands in for the `delta` package, so that a dry run needs neither it nor Delta's jars."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, ClassVar

from pyspark.sql import DataFrame

from upriver_spark.dry_run import readers, tables
from upriver_spark.dry_run.merges import DELETE, MATCHED, NOT_IN_SOURCE, NOT_MATCHED, STAR, Merge, Target
from upriver_spark.dry_run.run import Run


def install(run: Run) -> None:
    DeltaTable.run = run
    for name in ("delta", "delta.tables", "delta.pip_utils"):
        sys.modules[name] = module = ModuleType(name)
        vars(module).update(
            DeltaTable=DeltaTable,
            DeltaMergeBuilder=DeltaMergeBuilder,
            configure_spark_with_delta_pip=lambda spark_session_builder, extra_packages=None: spark_session_builder,
        )
    vars(sys.modules["delta"]).update(tables=sys.modules["delta.tables"], __path__=[])


class DeltaMergeBuilder(Merge):
    def whenMatchedUpdate(self, condition: Any = None, set: Any = None) -> Any:
        return self.add(MATCHED, condition, set)

    def whenMatchedUpdateAll(self, condition: Any = None) -> Any:
        return self.add(MATCHED, condition, STAR)

    def whenMatchedDelete(self, condition: Any = None) -> Any:
        return self.add(MATCHED, condition, DELETE)

    def whenNotMatchedInsert(self, condition: Any = None, values: Any = None) -> Any:
        return self.add(NOT_MATCHED, condition, values)

    def whenNotMatchedInsertAll(self, condition: Any = None) -> Any:
        return self.add(NOT_MATCHED, condition, STAR)

    def whenNotMatchedBySourceUpdate(self, condition: Any = None, set: Any = None) -> Any:
        return self.add(NOT_IN_SOURCE, condition, set)

    def whenNotMatchedBySourceDelete(self, condition: Any = None) -> Any:
        return self.add(NOT_IN_SOURCE, condition, DELETE)

    def add(self, when: str, condition: Any, values: Any) -> Any:
        """Delta's builder never changes, so a clause whose result is thrown away does not count."""
        return Merge.add(replace(self, clauses=[*self.clauses]), when, condition, values)


@dataclass
class DeltaTable:
    run: ClassVar[Run]
    target: Target

    @classmethod
    def forPath(cls, sparkSession: Any, path: str, hadoopConf: Any = None) -> DeltaTable:
        table = tables.at_path(cls.run, path)
        return cls(Target(cls.run, table, readers.read_files(cls.run, [table], "delta", {})))

    @classmethod
    def forName(cls, sparkSession: Any, tableOrViewName: str) -> DeltaTable:
        parts = tables.parts_of(cls.run, tableOrViewName)
        return cls(Target(cls.run, tables.in_catalog(cls.run, parts), readers.read_named(cls.run, parts, {})))

    @classmethod
    def isDeltaTable(cls, sparkSession: Any, identifier: str) -> bool:
        return tables.at_path(cls.run, identifier).exists

    def toDF(self) -> DataFrame:
        return self.target.rows

    def alias(self, aliasName: str) -> DeltaTable:
        return DeltaTable(replace(self.target, rows=self.target.rows.alias(aliasName)))

    def merge(self, source: DataFrame, condition: Any) -> DeltaMergeBuilder:
        return DeltaMergeBuilder(self.target, source, condition)

    def update(self, condition: Any = None, set: Any = None) -> None:
        self.target.change("update", condition, set)

    def delete(self, condition: Any = None) -> None:
        self.target.change("delete", condition, DELETE)

    def vacuum(self, retentionHours: float | None = None) -> None:
        tables.statement(self.run, f"vacuum retain {retentionHours} hours", self.target.table)

    def optimize(self) -> _Compaction:
        return _Compaction()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        self.run.unsupported(f"`DeltaTable.{name}`")


class _Compaction:
    """It changes no row."""

    def where(self, *_: Any) -> _Compaction:
        return self

    executeCompaction = executeZOrderBy = where
