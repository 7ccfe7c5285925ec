"""What the root of a plan says of the rows that its write replaces.

Spark leaves a write's options and static partitions out of the plan's JSON, so the root seldom settles it alone.
"""

from functools import reduce
from typing import Literal, NamedTuple

import msgspec
from msgspec import Raw, Struct

from model.datasets.partitions import Limit, Selection, compared
from model.errors import InvalidError
from model.plan import algebra as plan
from model.spark_plan.calls import each
from model.spark_plan.nodes import Node, fold, kind_of, name_of, name_parts, type_of
from model.spark_plan.text import INFIX

# `by mode`: as `partitionOverwriteMode` says. `dynamic`: the partitions that get rows. `matching`: what a condition
# picks. `by options`: all, unless an option such as Delta's `replaceWhere` says otherwise.
Replaces = Literal["all", "by mode", "dynamic", "matching", "by options", "nothing", "unknown"]

# These change rows in place, so they read the very table that they write.
ROW_LEVEL_WRITES = ("ReplaceData", "ReplaceIcebergData", "WriteDelta", "WriteIcebergDelta")
WRITES: dict[str, Replaces] = {
    **each("by mode", "InsertIntoHadoopFsRelationCommand"),
    **each("dynamic", "InsertIntoHiveTable OverwritePartitionsDynamic DeltaDynamicPartitionOverwriteCommand"),
    **each("matching", "OverwriteByExpression"),
    **each("by options", "SaveIntoDataSourceCommand ReplaceTableAsSelect"),
    **each("nothing", "AppendData"),
    **each("all", "InsertIntoDataSourceCommand InsertIntoDataSourceDirCommand InsertIntoHiveDirCommand"),
    **each("all", "CreateTableAsSelect CreateDataSourceTableAsSelectCommand CreateHiveTableAsSelectCommand"),
    **each("all", "OptimizedCreateHiveTableAsSelectCommand"),
    **each("unknown", "WriteToDataSourceV2 WriteToMicroBatchDataSource WriteToMicroBatchDataSourceV1"),
    **dict.fromkeys(ROW_LEVEL_WRITES, "unknown"),
}
_PLAIN_TYPES = ("string", "date", "byte", "short", "integer", "long", "boolean")


class Target(NamedTuple):
    """`partitioned_by` is None where the plan does not show whether the table has partitions."""

    replaces: Replaces = "unknown"
    partitioned_by: tuple[str, ...] | None = None
    condition: Selection = Selection()


class _Facet(Struct):
    plan: list[Raw]


def target_of(facet: bytes) -> Target:
    """From the `spark.logicalPlan` facet, in whatever shape it is."""
    try:
        return _target(msgspec.json.decode(msgspec.json.decode(facet, type=_Facet).plan[0]))
    except (InvalidError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError):
        return Target()


def _target(root: Node) -> Target:
    replaces = WRITES.get(kind_of(root), "unknown")
    if replaces == "matching":
        picked = fold(root["deleteExpr"], _term)
        if isinstance(picked, plan.Literal) and picked.text == "true":
            return Target("by options")
        return Target("matching", condition=picked if isinstance(picked, Selection) else Selection())
    table = root.get("catalogTable") or root.get("table")
    if isinstance(table, dict) and "partitionColumnNames" in table:
        columns = name_parts(table["partitionColumnNames"])
        # Spark keeps to Hive's way for Hive's tables, whatever the mode.
        if replaces == "by mode" and table.get("provider") == "hive":
            replaces = "dynamic"
        # An external table that is made anew finds the files of its old partitions.
        if replaces == "all" and table["tableType"]["name"] != "MANAGED":
            return Target()
    elif root.get("partitionColumns") is not None:
        columns = tuple(name_of(column[0]) for column in root["partitionColumns"])
    else:
        return Target(replaces)
    return Target(replaces if columns else "all", tuple(column.lower() for column in columns))


_Term = Selection | plan.Attribute | plan.Literal | None


def _term(node: Node, parts: list[_Term]) -> _Term:
    """A write's condition must be known exactly, where for a filter a bound is enough. All else is None."""
    kind, is_plain = kind_of(node), type_of(node.get("dataType")) in _PLAIN_TYPES
    texts = tuple(part.text for part in parts if isinstance(part, plan.Literal))
    match kind, parts:
        case "AttributeReference", []:
            return plan.Attribute(node["name"])
        case "Literal", [] if is_plain and node.get("value") is not None:
            return plan.Literal(str(node["value"]))
        case "Cast", [plan.Literal() as constant] if is_plain:
            return constant
        case "In", [plan.Attribute(name), *listed] if 0 < len(texts) == len(listed):
            return Selection(limits=(Limit(name.lower(), texts),), exact=True)
        case (("And" | "Or"), _):
            sides = (part if isinstance(part, Selection) else Selection() for part in parts)
            return reduce(Selection.both if kind == "And" else Selection.either, sides)
        case _, [plan.Attribute(name), plan.Literal(text)] if kind in INFIX:
            limit = compared(name, INFIX[kind][0].replace("<=>", "="), text)
            return Selection(limits=(limit,), exact=True) if limit else None
    return None
