"""A DataFrame's analysed plan as JSON, with all that Catalyst's own JSON leaves out."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from py4j.java_gateway import JavaObject  # type: ignore[import-untyped]
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from upriver_spark.dry_run import jvm
from upriver_spark.dry_run.run import digest

Tree = list[dict[str, Any]]

# An alias above a leaf, and a suffix of a function's name, are what survives every step of the analysis.
_LEAF = "upriver_leaf_"
_LEAF_NAME = re.compile(rf"{_LEAF}\d+\.?")
CODE_MARK = "__upriver_{}"
_CODE = re.compile(CODE_MARK.format("([0-9a-f]{20})"))
_RELATION = "org.apache.spark.sql.execution.datasources.LogicalRelation"
# Fields that are null in the JSON and lose nothing: children repeat them, or a fingerprint stands for them.
_NOT_LOST = {"branches", "elseValue", "func", "value", "id", "nonInheritableMetadataKeys", "qualifier", "hints"}
# How Java prints bytes.
_ADDRESS = re.compile("@[0-9a-f]+")
_LAYOUT = {"ResolvedHint", "Repartition", "RepartitionByExpression"}

_leaves: list[dict[str, Any]] = []


def leaf(session: SparkSession, schema: StructType, **marks: Any) -> DataFrame:
    """A relation without rows, whose node in every plan has these marks. Any column may be null, as in a file."""
    _leaves.append(marks)
    java = session._jsparkSession
    empty = java.createDataFrame(jvm.named("java.util.ArrayList")(), java.parseDataType(schema.json()).asNullable())
    return DataFrame(empty, session).alias(f"{_LEAF}{len(_leaves) - 1}")


def plan(frame: DataFrame) -> Tree:
    return _tree(jvm.plan_of(frame))


def plain_name(name: str) -> str:
    return _CODE.sub("", _LEAF_NAME.sub("", name))


def nodes(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and "class" in value:
        yield value
    if isinstance(value, (dict, list)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from nodes(each)


def identity(tree: Tree, with_layout: bool = False) -> str:
    """Is equal for plans that were built by the same steps, in any process."""
    numbers: dict[str, int] = {}
    ignored = () if with_layout else _LAYOUT

    def renumbered(value: Any) -> Any:
        if isinstance(value, list):
            return [renumbered(each) for each in value if not (isinstance(each, dict) and _kind(each) in ignored)]
        if not isinstance(value, dict):
            return value
        if "jvmId" in value:
            return numbers.setdefault(str(value["id"]), len(numbers))
        passing = ("metadata", "desc", "id", "cteId", *["name"] * ("upriver_code" in value))
        return {key: renumbered(each) for key, each in value.items() if key not in passing}

    return digest(renumbered(tree))


def _kind(node: dict[str, Any]) -> str:
    return str(node.get("class")).rpartition(".")[2]


def _tree(root: Any) -> Tree:
    return list(_unmarked(_completed(json.loads(root.toJSON()), lambda: root)))


def _completed(tree: Tree, root: Callable[[], Any]) -> Tree:
    """Asks the JVM for each field that came as null. Only the nodes on the way to one are fetched."""
    waiting = [root]
    for node in tree:
        source = _once(waiting.pop())
        waiting += [_step(source, "children", n) for n in reversed(range(node["num-children"]))]
        for name, value in node.items():
            if name != "desc" and not (value is None and name in _NOT_LOST):
                node[name] = _field(value, _step(source, name))
        if _kind(node) == "Literal" and node["dataType"] != "string" and _ADDRESS.search(node["value"] or ""):
            node["value"] = source().sql()
        # The other modes follow from the settings.
        if node.get("evalMode") in ("ANSI", "LEGACY"):
            node["evalMode"] = None
    return tree


def _field(value: Any, source: Callable[[], Any]) -> Any:
    if value is None:
        return _lost(source())
    if isinstance(value, dict) and "product-class" in value and "jvmId" not in value:
        return {name: _field(each, _step(_present(source), name)) for name, each in value.items()}
    if not (isinstance(value, list) and value):
        return value
    if isinstance(value[0], dict) and "num-children" in value[0]:
        return _completed(value, _present(source))
    whole = _once(_present(source))
    return [_field(each, lambda n=n: whole().toList().apply(n)) for n, each in enumerate(value)]  # type: ignore[misc]


def _lost(value: Any) -> Any:
    if not isinstance(value, JavaObject):
        return value if isinstance(value, (str, int, float, type(None))) else repr(value)
    if jvm.is_a(value, f"{jvm.CATALYST}.trees.TreeNode"):
        return _completed(json.loads(value.toJSON()), lambda: value)
    if jvm.is_a(value, "scala.Option"):
        return _lost(jvm.optional(value))
    if jvm.is_a(value, "scala.collection.Map"):
        return sorted(([_lost(key), _lost(each)] for key, each in jvm.pairs(value)), key=str)
    if jvm.is_a(value, "scala.collection.Seq"):
        return [_lost(each) for each in jvm.items(value)]
    return re.sub(r"#\d+L?", "", value.toString())


def _once(fetch: Callable[[], Any]) -> Callable[[], Any]:
    kept: list[Any] = []

    def once() -> Any:
        if not kept:
            kept.append(fetch())
        return kept[0]

    return once


def _step(source: Callable[[], Any], name: str, position: int | None = None) -> Callable[[], Any]:
    def step() -> Any:
        found = getattr(source(), name)()
        return found if position is None else found.apply(position)

    return step


def _present(source: Callable[[], Any]) -> Callable[[], Any]:
    """The JSON shows an option as its content."""
    return lambda: found.get() if jvm.is_a(found := source(), "scala.Some") else found


def _unmarked(value: Any) -> Any:
    """Moves each mark to a field of its node, and out of all names."""
    if isinstance(value, str):
        return plain_name(value)
    if isinstance(value, dict):
        node = {key: _unmarked(each) for key, each in value.items()}
        if "resultId" in value and (code := _CODE.search(value.get("name") or "")):
            node["upriver_code"] = code[1]
        if _kind(node) == "LocalRelation":
            node["upriver_code"] = digest(node.pop("data", None))
        return node
    if not isinstance(value, list):
        return value
    kept, marks = [], None
    for each in value:
        alias = each["identifier"]["name"] if isinstance(each, dict) and _kind(each) == "SubqueryAlias" else ""
        if alias.startswith(_LEAF):
            marks = _leaves[int(alias[len(_LEAF) :])]
        elif marks is None:
            kept.append(_unmarked(each))
        else:
            kind = _RELATION if "upriver_reads" in marks else each["class"]
            kept.append({"class": kind, "num-children": 0, "output": _unmarked(each["output"]), **marks})
            marks = None
    return kept
