"""`spark.read`, `spark.table` and `spark.catalog`."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.types import BinaryType, LongType, StringType, StructField, StructType, TimestampType
from pyspark.sql.utils import to_str

from upriver_spark.dry_run import jvm, statements, tables
from upriver_spark.dry_run.run import Run, concealed, digest
from upriver_spark.dry_run.tables import Table

# Options that change no row. The others of a JDBC URL, and its user, may choose a schema or a policy.
HARMLESS_OPTIONS = frozenset(
    ["batchsize", "compression", "driver", "fetchsize", "maxrecordsperfile", "numpartitions", "password"]
)
_FIXED_SCHEMAS = {
    "text": StructType().add("value", StringType()),
    "binaryfile": StructType()
    .add("path", StringType())
    .add("modificationTime", TimestampType())
    .add("length", LongType())
    .add("content", BinaryType()),
}


class Options:
    """What PySpark's readers and writers hand to their twins in the JVM."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._options: dict[str, str] = {}
        self._format: str | None = None

    def format(self, source: str) -> Any:
        self._format = source.lower()
        return self

    def option(self, key: str, value: Any) -> Any:
        if value is not None:
            self._options[key.lower()] = str(to_str(value))
        return self

    def options(self, options: Any) -> Any:
        for key in options:
            self.option(key, options[key])
        return self

    def _provider(self) -> str:
        return self._format or self._run.setting("spark.sql.sources.default", "parquet").lower()

    def _compared(self, *consumed: str) -> dict[str, Any]:
        passed = HARMLESS_OPTIONS.union(consumed)
        folded = {
            key: value.lower() if value in ("True", "TRUE", "False", "FALSE") else value
            for key, value in self._options.items()
        }
        return concealed({key: self._run.project.at_home(value) for key, value in folded.items() if key not in passed})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        self._run.unsupported(f"`{name}` of a reader or writer")


class Reader(Options):
    _schema: StructType | None = None

    def schema(self, schema: Any) -> Reader:
        java = jvm.named("org.apache.spark.sql.types.StructType").fromDDL(schema) if isinstance(schema, str) else schema
        self._schema = jvm.struct_of(java)
        return self

    def table(self, name: str) -> Any:
        return read_table(self._run, name, self._compared())._jdf

    def jdbc(self, url: str, table: str, *rest: Any) -> Any:
        *split, properties = rest
        # Bounds only cut the table into tasks, whereas predicates choose its rows.
        if len(split) == 1:
            self.option("predicates", list(split[0]))
        return self.format("jdbc").options(properties).option("url", url).option("dbtable", table).load()

    def load(self, paths: Any = None) -> Any:
        provider = self._provider()
        if provider == "jdbc":
            return self._over_jdbc()._jdf
        paths = [paths] if isinstance(paths, str) else jvm.items(paths) if paths else []
        paths = paths or [self._options[key] for key in ("path",) if key in self._options]
        if provider not in tables.FILE_FORMATS or not paths:
            self._run.unsupported(f"reading the format {provider}")
        if provider == "iceberg" and "/" not in paths[0]:
            return read_table(self._run, paths[0], self._compared("path"))._jdf
        found = [tables.at_path(self._run, path) for path in paths]
        return read_files(self._run, found, provider, self._compared("path"), self._schema)._jdf

    def __getattr__(self, name: str) -> Any:
        if name in tables.FILE_FORMATS:
            return lambda paths: self.format(name).load(paths)
        return super().__getattr__(name)

    def _over_jdbc(self) -> DataFrame:
        run, url, name = self._run, self._options.get("url", ""), self._options.get("dbtable", "").strip()
        bounds = ("partitioncolumn", "lowerbound", "upperbound")
        if "customschema" in self._options or "preparequery" in self._options:
            run.unsupported("the JDBC options customSchema and prepareQuery")
        if name and not name.startswith("("):
            how = {"format": "jdbc", "options": self._compared("dbtable", *bounds)}
            return tables.stand_in(run, [tables.over_jdbc(run, url, name)], how)
        # Spark reads the query only to find its tables and columns. The database's meaning of it is in its text.
        query = self._options.get("query") or f"SELECT * FROM {name}"
        how = {"format": "jdbc", "options": self._compared("dbtable", "query", *bounds), "query": digest(query.strip())}

        def source(parts: list[str], _: Any) -> DataFrame:
            table = tables.over_jdbc(run, url, ".".join(parts))
            table.alias = parts
            return tables.stand_in(run, [table], how)

        if not (translated := run.pipe.ask(translate=query, url=url)):
            run.unsupported("this JDBC query, which it cannot parse")
        return statements.query(run, translated, source)


def read_table(run: Run, name: str, options: dict[str, Any]) -> DataFrame:
    parts = tables.parts_of(run, name)
    if tables.is_temporary(run, parts):
        return DataFrame(run.session._jsparkSession.table(name), run.session)
    return read_named(run, parts, options)


def read_named(run: Run, parts: list[str], options: dict[str, Any]) -> DataFrame:
    table = tables.in_catalog(run, parts)
    if table.format:
        return read_files(run, [table], table.format, options)
    # Upriver may know one table for the same name in two catalogs.
    how = {"catalog": table.alias[0], "options": options}
    return tables.stand_in(run, [table], {key: value for key, value in how.items() if value})


def read_files(
    run: Run, found: list[Table], provider: str, options: dict[str, Any], declared: StructType | None = None
) -> DataFrame:
    paths = [each.asked["path"] for each in found]
    how = {
        "format": provider,
        "paths": [path.rstrip("/") for path in paths],
        "options": options,
        "schema": declared and declared.simpleString(),
        "contents": _contents(run, paths),
    }
    table = next((each for each in found if each.schema), found[0])
    schema = declared or _FIXED_SCHEMAS.get(provider) or _as_read(tables.known_schema(run, table), provider, options)
    # Spark adds the columns of the folders below the path that it is given, or below the base path.
    below = paths[0][len(options.get("basepath", paths[0])) :]
    fixed = {name.lower() for name in re.findall(r"/([^/=]+)=", paths[0])}
    added = [*re.findall(r"(?:^|/)([^/=]+)=", below), *(n for n in table.partitioned_by if n.lower() not in fixed)]
    fields = [
        each for each in schema if declared or each.name.lower() not in fixed & {*map(str.lower, table.partitioned_by)}
    ]
    types = {each.name: each.dataType for each in table.schema or ()}
    for name in dict.fromkeys(added):
        if name.lower() not in (each.name.lower() for each in fields):
            fields.append(StructField(name, types.get(name, StringType())))
    return tables.stand_in(run, found, {key: value for key, value in how.items() if value}, StructType(fields))


def _as_read(schema: StructType, provider: str, options: dict[str, Any]) -> StructType:
    if provider != "csv":
        return schema
    named, typed = options.get("header") == "true", options.get("inferschema") == "true"
    return StructType(
        [
            StructField(each.name if named else f"_c{place}", each.dataType if typed else StringType())
            for place, each in enumerate(schema)
        ]
    )


def _contents(run: Run, paths: list[str]) -> str | None:
    """A pull request may change a data file of the repository."""
    home, root = run.project.home, run.project.root
    places = [re.sub(r"^file:/*", "/", path).rstrip("/") for path in paths]
    changed = [
        name
        for name in sorted(run.project.changed)
        if any(fnmatch(os.path.join(home, name), each + end) for each in places for end in ("", "/*"))
    ]
    return (
        digest([(name, Path(root, name).is_file() and Path(root, name).read_bytes()) for name in changed])
        if changed
        else None
    )


class Catalog:
    """Temporary views are real. Of stored tables it answers only what Upriver knows."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def tableExists(self, *names: str) -> bool:
        parts = [*names] if len(names) > 1 else tables.parts_of(self._run, names[0])
        return tables.is_temporary(self._run, parts) or tables.in_catalog(self._run, parts).exists

    def currentDatabase(self) -> str:
        return self._run.setting(tables.DATABASE, "default")

    def currentCatalog(self) -> str:
        return self._run.setting(tables.CATALOG, "spark_catalog")

    def setCurrentDatabase(self, name: str) -> None:
        statements.use(self._run, tables.parts_of(self._run, name))

    def setCurrentCatalog(self, name: str) -> None:
        self._run.settings[tables.CATALOG] = name

    def recoverPartitions(self, name: str) -> None:
        tables.statement(self._run, f"msck repair table {name.lower()}")

    def __getattr__(self, name: str) -> Any:
        if name in ("dropTempView", "dropGlobalTempView"):
            drop = getattr(self._run.session._jsparkSession.sessionState().catalog(), name)
            return lambda view: drop(view)
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in ("cacheTable", "uncacheTable", "clearCache", "refreshTable", "refreshByPath", "isCached"):
            self._run.unsupported(f"`spark.catalog.{name}`")
        return lambda *_: False
