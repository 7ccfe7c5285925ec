"""Spark's JSON for a tree: a flat pre-order array whose nodes give their class and their number of children.

Operators and expressions share this form. A member that Spark cannot serialise is null.
"""

import re
from collections.abc import Callable, Container
from functools import lru_cache
from typing import Any, TypeVar

from model.errors import InvalidError

Node = dict[str, Any]
Tree = list[Node]
T = TypeVar("T")

# The fields that have no bearing on a result: ids, nullability, qualifiers, statistics, and how Spark runs the query.
HARMLESS = frozenset({
    "class", "num-children", "exprId", "resultId", "_resolved", "isAnalyzed", "analyzedQuery",
    "originalPlanWithPredicates", "nullable", "containsNull", "valueContainsNull", "returnNullable", "qualifier",
    "metadata", "explicitMetadata", "nonInheritableMetadataKeys", "stats", "tableStats", "createTime", "createVersion",
    "lastAccessTime", "owner", "hint", "hints", "buildSide", "codegenStageId", "outputOrdering", "outputPartitioning",
    "sameOrderExpressions", "requiredChildDistributionExpressions", "mutableAggBufferOffset", "inputAggBufferOffset",
    "initialInputBufferOffset",
})  # fmt: skip
# What a dry run adds: to a leaf, the datasets that it reads and how; to the user's code or data, a digest of that.
READ, CODE = "upriver_reads", "upriver_code"
# Spark prints null for what it cannot serialise. These hold nothing that counts, or what a run's facets say too.
_MAY_BE_NULL = HARMLESS | {
    "catalog", "catalogTable", "context", "dataSource", "deltaLog", "deltaTable", "evalMode", "fileFormat", "fileIndex",
    "hiveTmpPath", "id", "identifier", "ignoredProperties", "locationUri", "mode", "originConstraints", "originStats",
    "outputPath", "partition", "properties", "relation", "scan", "serializer", "session", "staticPartitions", "stream",
    "table", "tableSpec", "tahoeFileIndex", "targetFileIndex", "unrequiredChildIndex", "value", "write", "writeOptions",
}  # fmt: skip
_WITH_OPTIONS = re.compile(".*(Relation|Command|HiveTable|WriteFiles)")
_CUT_SHORT = re.compile(r"\.\.\. \d+ more fields\]$")
# Where these hold numbers, they are the positions of the node's children.
_CHILDREN = frozenset({"child", "children", "left", "right", "query"})
_RUN_NUMBER = re.compile(r"#\d+L?|(?<=^_gen_alias)_\d+|(?<=^_common_expr)_\d+")


def fold(tree: Tree, visit: Callable[[Node, list[T]], T], skip_below: Container[str] = ()) -> T:
    """Visits children before their parent, left to right. It does not recurse, as trees can be thousands deep."""
    if not isinstance(tree, list):
        raise InvalidError("the plan holds something else where a tree of nodes should be")
    waiting: list[tuple[Node, list[T]]] = []
    skipping = 0
    for position, node in enumerate(tree, 1):
        if skipping:
            skipping += node["num-children"] - 1
            if skipping:
                continue
            node, children = waiting.pop()
        elif node["num-children"]:
            waiting.append((node, []))
            skipping = node["num-children"] if skip_below and kind_of(node) in skip_below else 0
            continue
        else:
            children = []
        result = visit(node, children)
        while waiting:
            node, children = waiting[-1]
            children.append(result)
            if len(children) != node["num-children"]:
                break
            result = visit(*waiting.pop())
        else:
            if position < len(tree):
                raise InvalidError("the plan has nodes left over after its root")
            return result
    raise InvalidError("the plan ends before its tree does")


def unread(fields: Node, read: Container[str] = (), trees: list[Tree] | None = None) -> str:
    """The fields that are neither read nor harmless, as the end of a name. One that is null, false or empty is absent.

    Trees in them go to `trees`, so that what they refer to counts. Without that list they are spelled out.
    """
    found = []
    for key, value in fields.items():
        if key in HARMLESS or value is None or key in read or value is False or value == []:
            continue
        if key == "name" and CODE in fields:
            continue
        if key not in _CHILDREN or not isinstance(value[0] if isinstance(value, list) else value, int):
            found.append((key, name_of(fields) if key == "name" and "exprId" in fields else value))
    return "".join([f"\t{key}={_spelled(value, trees)}" for key, value in sorted(found)]) if found else ""


def left_out(tree: Tree) -> list[str]:
    """The parts of a plan that Spark could not print, such as a function's code or the values of a long list."""
    found: dict[str, None] = {}
    waiting: list[object] = [tree]
    while waiting:
        if isinstance(node := waiting.pop(), list):
            waiting += node
        elif isinstance(node, dict):
            waiting += (value for key, value in node.items() if key not in (READ, "metadata"))
            if "class" in node and CODE not in node:
                found |= {f"{kind_of(node)}.{key}": None for key in node if _is_lost(node, key)}
    return list(found)


def _is_lost(node: Node, key: str) -> bool:
    if isinstance(value := node[key], str):
        return key not in ("value", "outputColumnNames") and bool(_CUT_SHORT.search(value))
    return (
        value is None and key not in _MAY_BE_NULL and not (key == "options" and _WITH_OPTIONS.fullmatch(node["class"]))
    )


def _spelled(value: object, trees: list[Tree] | None) -> str:
    if isinstance(value, dict):
        if value.get("type") == "struct":
            return repr([(field["name"], _spelled(field["type"], trees)) for field in value["fields"]])
        return f"({value.get('class')} {value.get('num-children')}{unread(value, (), trees)})"
    if not isinstance(value, list):
        return repr(value)
    if trees is not None and value and isinstance(value[0], dict) and "num-children" in value[0]:
        trees.append(value)
        return "…"
    return f"[{','.join([_spelled(each, trees) for each in value])}]"


def kind_of(node: Node) -> str:
    return short_name(node["class"])


@lru_cache(maxsize=2048)
def short_name(class_name: str) -> str:
    return class_name.rstrip("$").rpartition(".")[2].rpartition("$")[2]


def constant_of(member: Node | None) -> str:
    """The name of a Scala object or case class, such as a join type or a sort direction."""
    return short_name(member.get("object") or member.get("product-class") or "") if member else ""


def id_of(expr_id: Node) -> str:
    return f"{expr_id.get('jvmId')}:{expr_id['id']}"


def name_of(node: Node) -> str:
    """Spark builds some names from ids, which would make every run's lineage look new."""
    name: str = node["name"]
    return _RUN_NUMBER.sub("", name) if "#" in name or name[:1] == "_" else name


def type_of(data_type: Node | str | None) -> str | None:
    if isinstance(data_type, str):
        return data_type
    name = data_type.get("type") if isinstance(data_type, dict) else None
    return name if isinstance(name, str) else None


def name_parts(parts: object) -> tuple[str, ...]:
    """Spark writes a list of strings as one string, `[db, table]`."""
    return tuple(parts[1:-1].split(", ")) if isinstance(parts, str) and parts else ()


def fields_of(data_type: Node | str | None) -> list[Node]:
    """The members of a struct, or of the structs in an array."""
    while isinstance(data_type, dict) and "elementType" in data_type:
        data_type = data_type["elementType"]
    return data_type.get("fields") or [] if isinstance(data_type, dict) else []
