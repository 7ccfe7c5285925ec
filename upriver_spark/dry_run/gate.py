"""Every call into the JVM passes here. Only those that are known to build or describe a plan get through."""

from __future__ import annotations

import sys
import threading
from typing import Any

from py4j.java_gateway import JavaClass, JavaMember, JavaObject  # type: ignore[import-untyped]
from pyspark import SparkContext

from upriver_spark.dry_run import jvm
from upriver_spark.dry_run.run import Run

# Modules that only make expressions, types and errors.
_HARMLESS_MODULES = (
    "py4j.",
    "upriver_spark.dry_run.",
    "pyspark.errors.",
    "pyspark.sql.avro.functions",
    "pyspark.sql.classic.column",
    "pyspark.sql.classic.window",
    "pyspark.sql.column",
    "pyspark.sql.functions",
    "pyspark.sql.sql_formatter",
    "pyspark.sql.types",
    "pyspark.sql.utils",
    "pyspark.sql.window",
)
_OF_FRAMES = """
    agg alias apply as avg coalesce col colRegex count createGlobalTempView createOrReplaceGlobalTempView
    createOrReplaceTempView createTempView crossJoin cube describe distinct drop dropDuplicates except exceptAll exists
    expr fill filter flatMapCoGroupsInArrow flatMapCoGroupsInPandas flatMapGroupsInArrow flatMapGroupsInPandas fromJson
    groupBy groupingSets hint intersect intersectAll isLocal isStreaming join joinAsOf json lateralJoin limit mapInArrow
    mapInPandas max mean min na offset pivot randomSplit repartition repartitionByRange replace rollup sample sampleBy
    scalar schema select selectExpr sort sortWithinPartitions stat sum to toDF toString treeString union unionByName
    unpivotWithSeq withColumn withColumnRenamed withColumns withColumnsRenamed withMetadata withWatermark
"""
_OF_FUNCTIONS = """
    SimplePythonFunction UserDefinedPythonFunction apply builder expr fromUDFExpr getBroadcastThreshold id
    registerPython resultId udf
"""
_HARMLESS = {
    "pyspark.sql.classic.dataframe": _OF_FRAMES,
    "pyspark.sql.dataframe": _OF_FRAMES,
    "pyspark.sql.group": _OF_FRAMES,
    "pyspark.sql.pandas.group_ops": _OF_FRAMES,
    "pyspark.sql.pandas.map_ops": _OF_FRAMES,
    "pyspark.sql.udf": _OF_FUNCTIONS,
    "pyspark.sql.udtf": f"{_OF_FUNCTIONS} UserDefinedPythonTableFunction udtf",
    "pyspark.rdd": "getBroadcastThreshold",
    "pyspark.core.rdd": "getBroadcastThreshold",
    "pyspark.sql.readwriter": "Properties setProperty json",
    "pyspark.sql.session": "conf getActiveSession isDefined range sessionState setActiveSession version",
    "pyspark.context": "defaultParallelism sc setJobDescription setJobGroup setLocalProperty version",
    "pyspark.core.context": "defaultParallelism sc setJobDescription setJobGroup setLocalProperty version",
}
_ANYWHERE = "parseDataType toArray toList toScalaMap toSeq ddlToJson"
# A job's own calls, which are for its log.
_OF_LOGS = "getLogger getRootLogger setLevel debug info warn error"


def install(run: Run) -> None:
    client, lock = SparkContext._gateway._gateway_client, threading.RLock()  # type: ignore[union-attr]
    send = client.send_command

    def send_in_turn(*arguments: Any, **options: Any) -> Any:
        """No other connection can be opened later, and the JVM keeps the active session by connection."""
        with lock:
            return send(*arguments, **options)

    client.send_command = send_in_turn
    client.garbage_collect_object = lambda *_, **__: None
    harmless = {module: {*names.split(), *_ANYWHERE.split()} for module, names in _HARMLESS.items()}
    elsewhere = {*_ANYWHERE.split(), *_OF_LOGS.split()}

    def guarded(call: Any, name_of: Any) -> Any:
        def guard(self: Any, *arguments: Any) -> Any:
            module, name = sys._getframe(1).f_globals.get("__name__", ""), name_of(self)
            if not (module.startswith(_HARMLESS_MODULES) or name in harmless.get(module, elsewhere)):
                is_setting = module.startswith("pyspark.") and not arguments and _reads_setting(self)
                if not is_setting:
                    run.unsupported(f"the call of `{name}` in the JVM")
            return call(self, *arguments)

        return guard

    JavaMember.__call__ = guarded(JavaMember.__call__, lambda member: member.name)
    JavaClass.__call__ = guarded(JavaClass.__call__, lambda kind: kind._fqn.rpartition(".")[2])


def _reads_setting(member: Any) -> bool:
    owner = vars(member).get("container")
    return isinstance(owner, JavaObject) and jvm.is_a(owner, "org.apache.spark.sql.internal.SQLConf")
