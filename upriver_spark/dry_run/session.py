"""Gives the script a session on the shared JVM, whose ways to storage all lead to stand-ins."""

from __future__ import annotations

import copy
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pyspark import SparkConf, SparkContext
from pyspark.errors import AnalysisException
from pyspark.java_gateway import launch_gateway
from pyspark.sql import DataFrameReader, DataFrameWriter, DataFrameWriterV2, SparkSession
from pyspark.sql.catalog import Catalog
from pyspark.sql.conf import RuntimeConfig
from pyspark.sql.sql_formatter import SQLStringFormatter
from pyspark.sql.udf import UserDefinedFunction
from pyspark.sql.udtf import UserDefinedTableFunction
from pyspark.sql.utils import to_str

import upriver_spark
from upriver_spark.dry_run import jvm, merges, plans, readers, statements, tables, writers
from upriver_spark.dry_run.fingerprints import Fingerprints
from upriver_spark.dry_run.run import Run, digest

# The settings that Spark is really given, since they decide how it analyses. None can make it load or reach anything.
_OF_ANALYSIS = re.compile(
    r"spark\.sql\.(ansi\.|legacy\.(?!.*(catalog|path|command))|parser\.|decimalOperations\.|session\.|variable\.)"
    r"|spark\.sql\.(caseSensitive|timestampType|groupBy|orderBy|analyzer\.|selfJoin|lateralColumn|function\.|pyspark\.)"
    r"|spark\.sql\.execution\.pythonUDF\.arrow\.enabled",
    re.IGNORECASE,
)


def attach(run: Run) -> None:
    gateway = launch_gateway()  # type: ignore[no-untyped-call]
    context = gateway.jvm.JavaSparkContext(gateway.jvm.org.apache.spark.SparkContext.getOrCreate())
    run.session = SparkSession(SparkContext(gateway=gateway, jsc=context))
    _renew(run)


def _renew(run: Run) -> None:
    """A session without the settings and temporary views of the one before."""
    java = run.session._jsparkSession = run.session._jsparkSession.newSession()
    sessions = jvm.named("org.apache.spark.sql.SparkSession")
    sessions.setActiveSession(java)
    sessions.setDefaultSession(java)
    java.sharedState().globalTempViewManager().clear()
    run.settings.clear()
    for key, value in run.defaults.items():
        _apply(run, key, value)


def _apply(run: Run, key: str, value: str | None) -> None:
    if _OF_ANALYSIS.match(key):
        settings = run.session._jsparkSession.conf()
        with suppress(AnalysisException):  # A setting that cannot change in a running Spark.
            settings.unset(key) if value is None else settings.set(key, value)


def configure(run: Run, key: str, value: Any) -> None:
    run.settings[key] = str(to_str(value))
    _apply(run, key, run.settings[key])


def install(run: Run, fingerprints: Fingerprints) -> None:
    for owner, members in (
        *_starting(run),
        *_settings(run),
        *_storage(run),
        *_functions(run, fingerprints),
        (upriver_spark, {"enable": lambda *_, **__: None}),
    ):
        for name, member in members.items():
            setattr(owner, name, member)


def _starting(run: Run) -> list[tuple[Any, dict[str, Any]]]:
    context = run.session.sparkContext

    def start(options: Any) -> SparkSession:
        for key, value in dict(options).items():
            configure(run, key, value)
        return run.session  # type: ignore[no-any-return]

    def new_context(self: Any, master: Any = None, appName: Any = None, *_: Any, conf: Any = None, **__: Any) -> None:
        self.__dict__ = vars(context)
        start({"spark.app.name": appName} if appName else {})
        start(conf.getAll() if conf else {})

    def new_session(self: Any, sparkContext: Any, jsparkSession: Any = None, options: Any = ()) -> None:
        self.__dict__ = vars(start(options))

    def new_conf(self: Any, *_: Any, **__: Any) -> None:
        self._jconf, self._conf = None, {}

    def stop(_: Any) -> None:
        _renew(run)

    context._conf = SparkConf(loadDefaults=False)
    new_conf(context._conf)
    return [
        (SparkSession.Builder, {"getOrCreate": lambda self: start(self._options)}),
        (SparkSession, {"__init__": new_session, "stop": stop}),
        (SparkSession, {"getActiveSession": classmethod(lambda _: run.session)}),
        (SparkSession, {"newSession": lambda _: run.unsupported("a second session")}),
        (SparkConf, {"__init__": new_conf}),
        (SparkContext, {"__init__": new_context, "stop": stop, "setLogLevel": lambda *_: None}),
        (SparkContext, {"getOrCreate": classmethod(lambda cls, conf=None: cls(conf=conf))}),
        (SparkContext, {"getConf": lambda _: SparkConf().setAll([*(run.defaults | run.settings).items()])}),
        (SparkContext, {"setCheckpointDir": lambda *_: None, "applicationId": "dry-run"}),
    ]


def _settings(run: Run) -> list[tuple[Any, dict[str, Any]]]:
    def get(_: Any, key: str, *default: Any, **named: Any) -> Any:
        if key in run.settings or key in run.defaults:
            return run.setting(key)
        return (
            next(iter([*default, *named.values()])) if default or named else run.session._jsparkSession.conf().get(key)
        )

    def unset(_: Any, key: str) -> None:
        run.settings.pop(key, None)
        _apply(run, key, run.defaults.get(key))

    def add_file(_: Any, path: str, recursive: bool = False) -> None:
        is_own = run.project.owns(path) and Path(path).is_file()
        configure(run, f"upriver.file.{Path(path).name}", digest(Path(path).read_bytes() if is_own else path))

    def set_hadoop(key: str, value: Any) -> None:
        configure(run, f"spark.hadoop.{key}", value)

    hadoop = SimpleNamespace(get=lambda key: run.setting(f"spark.hadoop.{key}") or None)
    vars(hadoop).update(dict.fromkeys(("set", "setBoolean", "setInt", "setLong"), set_hadoop))
    return [
        (RuntimeConfig, {"set": lambda _, key, value: configure(run, key, value), "get": get, "unset": unset}),
        (SparkContext, {"addFile": add_file, "addPyFile": add_file, "addArchive": add_file}),
        (run.session._jsc, {"hadoopConfiguration": lambda: hadoop}),
    ]


def _storage(run: Run) -> list[tuple[Any, dict[str, Any]]]:
    def new_reader(self: Any, spark: Any) -> None:
        self._spark, self._jreader = spark, readers.Reader(run)

    def new_writer(self: Any, frame: Any) -> None:
        self._df, self._spark, self._jwrite = frame, run.session, writers.Writer(run, frame)

    def new_table_writer(self: Any, frame: Any, table: str) -> None:
        self._df, self._spark, self._jwriter = frame, run.session, writers.TableWriter(run, frame, table)

    def new_catalog(self: Any, spark: Any) -> None:
        self._sparkSession, self._sc, self._jcatalog = spark, spark._sc, readers.Catalog(run)

    def sql(self: Any, sqlQuery: str, args: Any = None, **values: Any) -> Any:
        formatter = SQLStringFormatter(self)
        try:
            text = formatter.format(sqlQuery, **values) if values else sqlQuery
            return statements.execute(run, text, args, partial(readers.read_named, run))
        finally:
            formatter.clear()

    def merge_into(frame: Any, table: str, condition: Any) -> merges.MergeInto:
        parts = tables.parts_of(run, table)
        target = merges.Target(run, tables.in_catalog(run, parts), readers.read_named(run, parts, {}))
        return merges.MergeInto(target, frame, condition)

    stream = property(lambda _: run.unsupported("streams"))
    kept = dict.fromkeys(
        ("cache", "persist", "unpersist", "checkpoint", "localCheckpoint"), lambda self, *_, **__: self
    )
    return [
        (DataFrameReader, {"__init__": new_reader}),
        (DataFrameWriter, {"__init__": new_writer}),
        (DataFrameWriterV2, {"__init__": new_table_writer}),
        (Catalog, {"__init__": new_catalog}),
        (SparkSession, {"sql": sql, "table": lambda _, tableName: readers.read_table(run, tableName, {})}),
        (SparkSession, {"readStream": stream, "streams": stream}),
        (jvm.FRAME, {**kept, "writeStream": stream, **({"mergeInto": merge_into} if jvm.IS_SPARK_4 else {})}),
    ]


def _functions(run: Run, fingerprints: Fingerprints) -> list[tuple[Any, dict[str, Any]]]:
    create = UserDefinedFunction._create_judf
    create_table_function = UserDefinedTableFunction._create_judtf

    def create_marked(self: Any, function: Any) -> Any:
        """This is when PySpark would pickle the function, with the values that it refers to now."""
        marked = copy.copy(self)
        marked._name += plans.CODE_MARK.format(fingerprints.of_code(function))
        return create(marked, len)

    def create_marked_table_function(self: Any, function: Any) -> Any:
        if self.returnType is None:
            run.unsupported("a table function with `analyze`, which Spark would run")
        marked = copy.copy(self)
        marked._name += plans.CODE_MARK.format(fingerprints.of_code(function))
        return create_table_function(marked, object)

    def broadcast(_: Any, value: Any) -> Broadcast:
        return Broadcast(copy.deepcopy(value))

    return [
        (UserDefinedFunction, {"_create_judf": create_marked}),
        (UserDefinedTableFunction, {"_create_judtf": create_marked_table_function}),
        (SparkContext, {"broadcast": broadcast}),
    ]


class Broadcast:
    def __init__(self, value: Any) -> None:
        self.value = value

    def unpersist(self, blocking: bool = False) -> None:
        pass

    destroy = unpersist
