"""`DataFrame.write` and `writeTo`. Spellings that do the same are told in the same words."""

from __future__ import annotations

from typing import Any

from pyspark.sql import Column, DataFrame

from upriver_spark.dry_run import jvm, tables
from upriver_spark.dry_run.readers import Options
from upriver_spark.dry_run.run import Run, concealed
from upriver_spark.dry_run.tables import Table

_MODES = {"error": "errorifexists", "default": "errorifexists"}


class _Writing(Options):
    def __init__(self, run: Run, frame: DataFrame) -> None:
        super().__init__(run)
        self._frame = frame
        self._layout: dict[str, Any] = {}

    def clusterBy(self, first: str, rest: Any) -> Any:
        self._layout["clusterBy"] = [first, *jvm.items(rest)]
        return self

    def _may_add_columns(self) -> bool:
        settings = self._run.setting("spark.databricks.delta.schema.autoMerge.enabled")
        given = (self._options.get(key, "") for key in ("mergeschema", "merge-schema", "overwriteschema"))
        return "true" in map(str.lower, (settings, *given))


class Writer(_Writing):
    _mode = "errorifexists"

    def mode(self, mode: str) -> Writer:
        self._mode = _MODES.get(mode.lower(), mode.lower())
        return self

    def partitionBy(self, columns: Any) -> Writer:
        self._layout["partitionBy"] = jvm.items(columns)
        return self

    def bucketBy(self, buckets: int, first: str, rest: Any) -> Writer:
        self._layout["bucketBy"] = [buckets, first, *jvm.items(rest)]
        return self

    def sortBy(self, first: str, rest: Any) -> Writer:
        self._layout["sortBy"] = [first, *jvm.items(rest)]
        return self

    def insertInto(self, name: str) -> None:
        how = {"mode": "overwrite" if self._mode == "overwrite" else "append", "options": self._compared()}
        if self._may_add_columns():
            self._run.doubt("a dry run does not follow an insert that may add columns; use `saveAsTable` or `writeTo`")
        tables.write(self._run, self._table(name), self._frame, how | self._layout, "position")

    def saveAsTable(self, name: str) -> None:
        table = tables.located(self._run, self._table(name), self._options.get("path"))
        self._write(table, keeps_columns=self._mode == "append")

    def jdbc(self, url: str, table: str, properties: Any) -> None:
        self.format("jdbc").options(properties).option("url", url).option("dbtable", table).save()

    def save(self, path: str | None = None) -> None:
        run, provider, path = self._run, self._provider(), path or self._options.get("path")
        if provider == "jdbc":
            table = tables.over_jdbc(run, self._options.get("url", ""), self._options.get("dbtable", ""))
            self._write(table, self._mode == "append" or self._compared().get("truncate") == "true", "dbtable")
        elif provider == "iceberg" and path and "/" not in path:
            self._write(self._table(path), True, "path")
        elif provider in tables.FILE_FORMATS and path:
            table = tables.at_path(run, path)
            self._layout["path"] = table.asked["path"].rstrip("/")
            self._write(table, provider == "iceberg", "path")
        elif provider != "noop":
            run.unsupported(f"writing the format {provider}")

    def __getattr__(self, name: str) -> Any:
        if name in tables.FILE_FORMATS:
            return lambda path: self.format(name).save(path)
        return super().__getattr__(name)

    def _table(self, name: str) -> Table:
        return tables.in_catalog(self._run, tables.parts_of(self._run, name))

    def _write(self, table: Table, keeps_columns: bool, *consumed: str) -> None:
        for name in self._layout.get("partitionBy", ()):
            self._frame[jvm.quoted(name)]  # Fails as Spark would, if the column is gone.
        how = {"mode": self._mode, "format": self._provider(), "options": self._compared(*consumed), **self._layout}
        keeps_columns = table.exists and (keeps_columns or how["format"] == "delta") and not self._may_add_columns()
        tables.write(self._run, table, self._frame, how, "name" if keeps_columns else None)


class TableWriter(_Writing):
    def __init__(self, run: Run, frame: DataFrame, name: str) -> None:
        super().__init__(run, frame)
        self._name = name

    def using(self, provider: str) -> Any:
        return self.format(provider)

    def tableProperty(self, key: str, value: str) -> TableWriter:
        self._layout["properties"] = self._layout.get("properties", {}) | concealed({key: value})
        return self

    def partitionedBy(self, first: Any, rest: Any) -> TableWriter:
        self._layout["partitionBy"] = [each.toString() for each in (first, *jvm.items(rest))]
        return self

    def create(self) -> None:
        self._write("errorifexists")

    def createOrReplace(self) -> None:
        self._write("overwrite")

    def replace(self) -> None:
        self._layout["mustExist"] = True
        self._write("overwrite")

    def append(self) -> None:
        self._write("append", keeps_columns=True)

    def overwritePartitions(self) -> None:
        self._write("overwritePartitions", keeps_columns=True)

    def overwrite(self, condition: Any) -> None:
        self._layout["condition"] = tables.condition_text(
            self._frame, condition if isinstance(condition, Column) else Column(condition)
        )
        self._write("overwriteWhere", keeps_columns=True)

    def _write(self, mode: str, keeps_columns: bool = False) -> None:
        table = tables.in_catalog(self._run, tables.parts_of(self._run, self._name))
        how = {"mode": mode, "format": self._format, "options": self._compared(), **self._layout}
        tables.write(
            self._run, table, self._frame, how, "name" if keeps_columns and not self._may_add_columns() else None
        )
