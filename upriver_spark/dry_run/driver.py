"""What comes to the driver, and what goes from it into a DataFrame."""

from __future__ import annotations

from collections import Counter
from typing import Any

from pyspark import Accumulator
from pyspark.sql import DataFrame, GroupedData, Row, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from upriver_spark.dry_run import jvm, made_up, plans, tables
from upriver_spark.dry_run.fingerprints import Fingerprints
from upriver_spark.dry_run.run import Run
from upriver_spark.dry_run.sources import Sources


class Driver:
    """`variants` are the other made-up values to use, for reads by their key."""

    def __init__(self, run: Run, fingerprints: Fingerprints, sources: Sources, variants: dict[str, str]) -> None:
        self.run, self.fingerprints, self._sources, self._variants = run, fingerprints, sources, variants
        self._seen: Counter[str] = Counter()

    def read(self, frame: DataFrame, how: str) -> tuple[int, str, bool]:
        """Tells the read. Gives its number among its kind, the values to make up, and whether it has just one row."""
        run, lines = self.run, self.run.stack()
        if self._sources.only_logs(lines):
            return 0, made_up.USUAL, False
        told = tables.described(run, frame)
        run.tell("read", **told, how={"by": how})
        run.made_up.update(lines[:1])
        kind = f"{how} {[each.dataType.simpleString() for each in frame.schema]}"
        self._seen[kind] += 1
        run.pipe.send(add="made_up", item=(key := f"{kind} {self._seen[kind]}"))
        is_total = told["plan"][0]["class"].endswith(".Aggregate") and not told["plan"][0]["groupingExpressions"]
        is_limited = told["plan"][0]["class"].endswith("Limit") and _limit(frame) == 1
        return self._seen[kind] - 1, self._variants.get(key, made_up.USUAL), is_total or is_limited

    def collect(self, frame: DataFrame, how: str = "collect") -> list[Row]:
        ordinal, variant, is_single = self.read(frame, how)
        return made_up.rows(frame.schema, 1 if is_single else made_up.ROWS, ordinal, variant)

    def count(self, frame: DataFrame) -> int:
        ordinal, variant, _ = self.read(frame.groupBy().count(), "count")
        return made_up.number(ordinal, variant)

    def to_pandas(self, frame: DataFrame) -> Any:
        import pandas  # type: ignore[import-untyped]

        return pandas.DataFrame.from_records(self.collect(frame, "toPandas"), columns=frame.columns)

    def to_arrow(self, frame: DataFrame) -> Any:
        import pyarrow  # type: ignore[import-untyped]

        return pyarrow.Table.from_pandas(self.to_pandas(frame))

    def local(self, rows: list[Any], schema: Any, recipe: Any) -> DataFrame:
        """Its leaf has the fingerprint of the data, or of the code that makes it."""
        session = self.run.session
        if not isinstance(schema, T.DataType):
            names, schema = schema or [], session._inferSchemaFromList(rows, names=schema and list(schema))
            schema = T.StructType(
                [
                    T.StructField(names[n] if n < len(names) else each.name, each.dataType)
                    for n, each in enumerate(schema)
                ]
            )
        elif not isinstance(schema, T.StructType):
            schema = T.StructType().add("value", schema)
        return plans.leaf(session, schema, upriver_code=self.fingerprints.of_code([recipe, schema.simpleString()]))

    def install(self) -> None:
        run, pivot = self.run, GroupedData.pivot

        def quantiles(frame: DataFrame, col: Any, probabilities: list[float], relativeError: float) -> Any:
            names = [col] if isinstance(col, str) else col
            row = self.collect(
                frame.select(*(F.col(name).cast("double") for name in names)),
                f"quantiles {probabilities} {relativeError}",
            )
            found = [
                [value * (1 + share) for share in probabilities] for value in (row[0] if row else [0.0] * len(names))
            ]
            return found[0] if isinstance(col, str) else found

        def statistic(function: Any) -> Any:
            return lambda frame, col1, col2, method=None: (
                self.collect(frame.agg(function(col1, col2))) or [Row(value=0.0)]
            )[0][0]

        def known_pivot(groups: GroupedData, pivot_col: str, values: Any = None) -> GroupedData:
            if values is None:
                run.stop(f"the columns of this pivot depend on the data; give `pivot` the values of {pivot_col}")
            return pivot(groups, pivot_col, values)

        def accumulated(_: Any) -> Any:
            run.unsupported("the value of an accumulator")

        def created(_: Any, data: Any, schema: Any, *__: Any) -> DataFrame:
            return self.local(rows := list(data), schema, rows)

        # `first`, `head` and `take` are built on `collect`.
        for name, method in {
            "collect": lambda frame: self.collect(frame),
            "tail": lambda frame, num: self.collect(frame, f"tail {num}")[:num],
            "toLocalIterator": lambda frame, prefetchPartitions=False: iter(self.collect(frame)),
            "count": lambda frame: self.count(frame),
            "isEmpty": lambda frame: not self.count(frame),
            "toPandas": lambda frame: self.to_pandas(frame),
            "toArrow": lambda frame: self.to_arrow(frame),
            "approxQuantile": quantiles,
            "corr": statistic(F.corr),
            "cov": statistic(F.covar_samp),
            "show": lambda *_, **__: None,
            "explain": lambda *_, **__: None,
        }.items():
            setattr(jvm.FRAME, name, method)
        GroupedData.pivot = known_pivot  # type: ignore[method-assign, assignment]
        Accumulator.value = property(accumulated)  # type: ignore[method-assign, assignment]
        SparkSession._create_dataframe = created  # type: ignore[method-assign, assignment]


def _limit(frame: DataFrame) -> int:
    return int(jvm.plan_of(frame).limitExpr().eval(None))
