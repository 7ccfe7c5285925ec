"""Scala's values as Python's, and the few calls that differ between Spark 3.5 and 4."""

from __future__ import annotations

import json
from functools import cache
from importlib import import_module
from typing import Any

import pyspark
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

IS_SPARK_4 = int(pyspark.__version__.partition(".")[0]) >= 4
# Since Spark 4, `DataFrame` only declares the methods.
FRAME: Any = import_module("pyspark.sql.classic.dataframe").DataFrame if IS_SPARK_4 else DataFrame
CATALYST = "org.apache.spark.sql.catalyst"


def named(name: str) -> Any:
    return getattr(pyspark.SparkContext._jvm, name)


def items(collection: Any) -> list[Any]:
    rest, found = collection.iterator(), []
    while rest.hasNext():
        found.append(rest.next())
    return found


def pairs(mapping: Any) -> list[tuple[Any, Any]]:
    return [(each._1(), each._2()) for each in items(mapping)]


def optional(option: Any) -> Any:
    return option.get() if option.isDefined() else None


def sequence(values: list[Any]) -> Any:
    return named("PythonUtils").toSeq(values)


def scala_map(entries: list[tuple[Any, Any]]) -> Any:
    return named("PythonUtils").toScalaMap(dict(entries))


def frame_of(session: SparkSession, plan: Any) -> DataFrame:
    dataset = named("org.apache.spark.sql.classic.Dataset" if IS_SPARK_4 else "org.apache.spark.sql.Dataset")
    return DataFrame(dataset.ofRows(session._jsparkSession, plan), session)


def analysed(session: SparkSession, plan: Any) -> Any:
    without_commands = named("org.apache.spark.sql.execution.CommandExecutionMode").SKIP()
    return session._jsparkSession.sessionState().executePlan(plan, without_commands).analyzed()


def plan_of(frame: DataFrame) -> Any:
    return frame._jdf.queryExecution().analyzed()


def column_of(expression: Any) -> Column:
    if IS_SPARK_4:
        return Column(named("org.apache.spark.sql.classic.ExpressionUtils").column(expression))
    return Column(named("org.apache.spark.sql.Column")(expression))


def with_arguments(session: SparkSession, plan: Any, arguments: dict[str, Any] | list[Any]) -> Any:
    """The parameters of `spark.sql`, by name or by position."""
    columns: list[Any] = [
        F.lit(each)._jc for each in (arguments.values() if isinstance(arguments, dict) else arguments)
    ]
    values = [session._jsparkSession.expression(each) if IS_SPARK_4 else each.expr() for each in columns]
    if isinstance(arguments, dict):
        given = (sequence([*arguments]), sequence(values)) if IS_SPARK_4 else (scala_map([*zip(arguments, values)]),)
        return named(f"{CATALYST}.analysis.NameParameterizedQuery")(plan, *given)
    gateway: Any = pyspark.SparkContext._gateway
    array = gateway.new_array(named(f"{CATALYST}.expressions.Expression"), len(values))
    for place, value in enumerate(values):
        array[place] = value
    return named(f"{CATALYST}.analysis.PosParameterizedQuery")(plan, sequence(values) if IS_SPARK_4 else array)


def parser(session: SparkSession) -> Any:
    return session._jsparkSession.sessionState().sqlParser()


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def struct_of(schema: Any) -> StructType:
    return StructType.fromJson(json.loads(schema.json()))


@cache
def _class(name: str) -> Any:
    return named(name)._java_lang_class


def is_a(value: Any, kind: str) -> bool:
    return bool(_class(kind).isInstance(value))


def field_names(node: Any) -> list[str]:
    """Scala 2.12 has no `productElementNames`."""
    return items(named(f"{CATALYST}.ScalaReflection").getConstructorParameterNames(node.getClass()))
