"""An RDD is its recipe, which is compared, and a few made-up rows, from which Spark would infer a schema."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Iterator
from typing import Any

from pyspark import SparkContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import DataType, StringType, StructType

from upriver_spark.dry_run import jvm, plans, readers, tables
from upriver_spark.dry_run.driver import Driver
from upriver_spark.dry_run.run import digest


def _groups(rows: list[Any]) -> dict[Any, list[Any]]:
    groups: dict[Any, list[Any]] = {}
    for key, value in rows:
        groups.setdefault(key, []).append(value)
    return groups


def _same(rows: list[Any], *_: Any, **__: Any) -> list[Any]:
    return rows


def _joined(rows: list[Any], other: Rdd, *_: Any, **__: Any) -> list[Any]:
    return [(key, (left, right)) for (key, left), (_, right) in zip(rows, other.rows())]


# Each step on made-up rows. Filters keep all, so that some are left.
_STEPS: dict[str, Callable[..., Any]] = {
    "map": lambda rows, f, *_, **__: map(f, rows),
    "flatMap": lambda rows, f, *_, **__: (each for row in rows for each in f(row)),
    "mapPartitions": lambda rows, f, *_, **__: f(iter(rows)),
    "mapPartitionsWithIndex": lambda rows, f, *_, **__: f(0, iter(rows)),
    "mapValues": lambda rows, f: ((key, f(value)) for key, value in rows),
    "flatMapValues": lambda rows, f: ((key, each) for key, value in rows for each in f(value)),
    "keyBy": lambda rows, f: ((f(row), row) for row in rows),
    "keys": lambda rows: (key for key, _ in rows),
    "values": lambda rows: (value for _, value in rows),
    "groupBy": lambda rows, f, *_, **__: _groups([(f(row), row) for row in rows]).items(),
    "groupByKey": lambda rows, *_, **__: _groups(rows).items(),
    "reduceByKey": lambda rows, f, *_, **__: ((k, functools.reduce(f, v)) for k, v in _groups(rows).items()),
    "foldByKey": lambda rows, zero, f, *_, **__: ((k, f(zero, v)) for k, v in rows),
    "aggregateByKey": lambda rows, zero, f, *_, **__: ((k, f(zero, v)) for k, v in rows),
    "combineByKey": lambda rows, create, *_, **__: ((k, create(v)) for k, v in rows),
    "zipWithIndex": lambda rows: ((row, n) for n, row in enumerate(rows)),
    "zipWithUniqueId": lambda rows: ((row, n) for n, row in enumerate(rows)),
    "union": lambda rows, other: rows + other.rows(),
    **dict.fromkeys(("join", "leftOuterJoin", "rightOuterJoin", "fullOuterJoin"), _joined),
    **dict.fromkeys(("filter", "distinct", "sample", "sortBy", "sortByKey", "subtract", "intersection"), _same),
    **dict.fromkeys(("repartition", "coalesce", "partitionBy"), _same),
}
_ACTIONS: dict[str, Callable[..., Any]] = {
    "collect": lambda rows: rows,
    "toLocalIterator": iter,
    "collectAsMap": dict,
    "take": lambda rows, num: rows[:num],
    "first": lambda rows: rows[0],
    "count": len,
    "isEmpty": lambda rows: not rows,
    "reduce": lambda rows, f: functools.reduce(f, rows),
    "sum": sum,
    "max": max,
    "min": min,
    "mean": lambda rows: sum(rows) / len(rows),
}


class Rdd:
    driver: Driver

    def __init__(self, recipe: Any, rows: Callable[[], Any], frames: list[DataFrame]) -> None:
        self.recipe, self._rows, self._frames = recipe, rows, frames

    def __reduce__(self) -> Any:
        return Rdd, (self.recipe,)

    @classmethod
    def of(cls, frame: DataFrame) -> Rdd:
        return cls(frame.columns, lambda: cls.driver.collect(frame, "rdd"), [frame])

    def rows(self) -> list[Any]:
        return list(self._rows())

    def toDF(self, schema: Any = None, sampleRatio: Any = None) -> DataFrame:
        return self.driver.run.session.createDataFrame(self, schema)  # type: ignore[no-any-return]

    def frame(self, schema: Any) -> DataFrame:
        """With a schema the code need not run. An RDD shows its partitions, which no other comparison heeds."""
        if isinstance(schema, DataType):
            for frame in self._frames:
                self.driver.read(frame, "rdd")
        rows = [] if isinstance(schema, DataType) else self.rows()
        return self.driver.local(rows, schema, [self.recipe, self._partitioning()])

    def _partitioning(self) -> list[str]:
        if not any(word in json.dumps(self.recipe) for word in ("Partition", "zipWith", "sample", "reduce", "ByKey")):
            return []
        return [plans.identity(plans.plan(frame), with_layout=True) for frame in self._frames]

    def cache(self, *_: Any, **__: Any) -> Rdd:
        return self

    persist = unpersist = cache

    def getNumPartitions(self) -> int:
        run = self.driver.run
        run.made_up.update(run.stack()[:1])
        return 2

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in _STEPS and name not in _ACTIONS:
            self.driver.run.unsupported(f"`{name}` of an RDD")
        return functools.partial(self._step if name in _STEPS else self._act, name)

    def _with(self, name: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> list[Any]:
        others = [each.recipe for each in arguments if isinstance(each, Rdd)]
        return [self.recipe, name, others, self.driver.fingerprints.of_code([arguments, options])]

    def _step(self, name: str, *arguments: Any, **options: Any) -> Rdd:
        frames = [frame for each in (self, *arguments) if isinstance(each, Rdd) for frame in each._frames]
        recipe = self._with(name, arguments, options)
        return Rdd(recipe, lambda: _STEPS[name](self.rows(), *arguments, **options), frames)

    def _act(self, name: str, *arguments: Any, **options: Any) -> Any:
        """The code decides the result, whatever it does to the made-up rows."""
        if len(self._frames) == 1 and name in ("count", "isEmpty") and self.recipe == self._frames[0].columns:
            return getattr(self._frames[0], name)()
        recipe = [self._with(name, arguments, options), self._partitioning()]
        self.driver.read(self.driver.local([], StructType().add("value", StringType()), recipe), "rdd code")
        return _ACTIONS[name](self.rows(), *arguments, **options)


def install(driver: Driver) -> None:
    Rdd.driver, run, create = driver, driver.run, SparkSession._create_dataframe

    def parallelize(_: Any, c: Any, numSlices: Any = None) -> Rdd:
        rows = list(c)
        return Rdd(digest([driver.fingerprints.of_code(rows), numSlices]), lambda: rows, [])

    def text_file(_: Any, name: str, *__: Any, **___: Any) -> Rdd:
        found = [tables.at_path(run, path) for path in name.split(",")]
        return Rdd.of(readers.read_files(run, found, "text", {})).map(_first)  # type: ignore[no-any-return]

    def created(session: Any, data: Any, schema: Any, *rest: Any) -> DataFrame:
        return data.frame(schema) if isinstance(data, Rdd) else create(session, data, schema, *rest)

    def for_each(frame: DataFrame, f: Any) -> Iterator[Any]:
        run.unsupported("`foreach` and `foreachPartition`, whose functions have effects of their own")

    jvm.FRAME.rdd = property(Rdd.of)
    jvm.FRAME.foreach = jvm.FRAME.foreachPartition = for_each
    for owner, name, method in (
        (SparkContext, "parallelize", parallelize),
        (SparkContext, "emptyRDD", lambda context: parallelize(context, [])),
        (SparkContext, "textFile", text_file),
        (SparkSession, "_create_dataframe", created),
    ):
        setattr(owner, name, method)


def _first(row: Any) -> Any:
    return row[0]
