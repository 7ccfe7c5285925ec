"""Spark's expressions as SQL-like text. It is for people to read, and not meant to be run.

Binary literals and the keys of `aes_encrypt` and `aes_decrypt` are written `?`. The conditions of an edge that chooses
rows are the optimiser's, so they include the `IS NOT NULL` that it infers.
"""

import re
from functools import lru_cache

from msgspec import Struct

from model.spark_plan.nodes import Node, constant_of, kind_of, name_of, short_name, type_of

# Inlining can double a text at every step, so each step is cut to this length.
LONGEST = 400
OR, AND, NOT, COMPARISON, SUM, PRODUCT, ATOM = range(7)


class Text(Struct, frozen=True, gc=False):
    """`binding` is how tightly the outermost operator holds, which decides on parentheses around it."""

    sql: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        return self.sql if self.binding >= binding else f"({self.sql})"


INFIX = {
    "Or": ("OR", OR),
    "And": ("AND", AND),
    "EqualTo": ("=", COMPARISON),
    "EqualNullSafe": ("<=>", COMPARISON),
    "LessThan": ("<", COMPARISON),
    "LessThanOrEqual": ("<=", COMPARISON),
    "GreaterThan": (">", COMPARISON),
    "GreaterThanOrEqual": (">=", COMPARISON),
    "Like": ("LIKE", COMPARISON),
    "RLike": ("RLIKE", COMPARISON),
    "Add": ("+", SUM),
    "Subtract": ("-", SUM),
    "Multiply": ("*", PRODUCT),
    "Divide": ("/", PRODUCT),
    "IntegralDivide": ("DIV", PRODUCT),
    "Remainder": ("%", PRODUCT),
}
# A template, how tightly its operand must bind, and how tightly the result does.
UNARY = {
    "Not": ("NOT {}", ATOM, NOT),
    "UnaryMinus": ("-{}", ATOM, PRODUCT),
    "IsNull": ("{} IS NULL", SUM, COMPARISON),
    "IsNotNull": ("{} IS NOT NULL", SUM, COMPARISON),
} | dict.fromkeys(("Cast", "AnsiCast", "TryCast", "UpCast"), ("CAST({} AS {type})", OR, ATOM))
FUNCTIONS = {
    "ArrayAggregate": "aggregate",
    "ArrayExists": "exists",
    "ArrayFilter": "filter",
    "ArrayTransform": "transform",
    "Average": "avg",
    "CreateArray": "array",
    "CreateMap": "map",
    "CreateNamedStruct": "named_struct",
    "DateFormatClass": "date_format",
    "HyperLogLogPlusPlus": "approx_count_distinct",
    "Murmur3Hash": "hash",
    "NaNvl": "nanvl",
    "PosExplode": "posexplode",
    "RegExpExtract": "regexp_extract",
    "RegExpReplace": "regexp_replace",
    "StringTrimLeft": "ltrim",
    "StringTrimRight": "rtrim",
    "XxHash64": "xxhash64",
}
# Spark adds these for its own purposes; the value is that of the first child.
WRAPPERS = frozenset({
    "AssertNotNull", "CheckOverflow", "CheckOverflowInSum", "CheckOverflowInTableInsert", "MakeDecimal",
    "KnownFloatingPointNormalized", "KnownNotContainsNull", "NamedArgumentExpression", "NormalizeNaNAndZero",
    "PromotePrecision", "UnscaledValue",
})  # fmt: skip
# Their arguments are a seed that changes with each run, or a repeat of the window's order.
WITHOUT_ARGUMENTS = frozenset({"Rand", "Randn", "Uuid", "Rank", "DenseRank", "PercentRank"})
USER_FUNCTIONS = frozenset({
    "PythonUDF", "PythonUDAF", "PythonUDTF", "ScalaUDF", "ScalaUDAF", "ScalaAggregator", "HiveSimpleUDF",
    "HiveGenericUDF", "HiveGenericUDTF", "HiveUDAFFunction",
})  # fmt: skip

# Spark gives every window a frame. These, and that of a single row, are the ones that people leave unsaid.
_OPEN_ENDS = ("current_row", "unbounded_following")
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_COPY_NUMBER = re.compile(r"gid = (\d+)(?: AND |$)")
_DATE_OR_ID = re.compile(r"\d{4}-\d\d-\d\d|(?<!\d)(19|20)\d\d[01]\d[0-3]\d|^1\d{9}(\d{3})?$|[0-9a-f]{8}-[0-9a-f]{4}-")


def written(kind: str, node: Node, arguments: list[Text]) -> Text:
    text = _written(kind, node, arguments)
    return text if len(text.sql) <= LONGEST else Text(cut(text.sql), text.binding)


def cut(sql: str) -> str:
    return sql if len(sql) <= LONGEST else sql[: LONGEST - 1] + "…"


def listed(texts: list[Text]) -> str:
    return cut(", ".join(text.sql for text in texts))


def one_of(choices: list[Text]) -> Text:
    different = list(dict.fromkeys(choice for choice in choices if choice.sql != "NULL")) or [Text("NULL")]
    return different[0] if len(different) == 1 else Text(cut(f"one_of({listed(different)})"))


def literal(node: Node) -> Text:
    value, data_type = node.get("value"), type_of(node.get("dataType")) or ""
    if value is None:
        return Text("NULL")
    if data_type == "binary" or data_type in ("object", "udt"):
        return Text("?")  # Spark prints these as an address in memory.
    if data_type.startswith(("string", "date", "timestamp", "interval")):
        return Text(cut("'" + str(value).replace("'", "''") + "'"))
    return Text(cut(str(value)))


def lasting_literal(node: Node, text: Text) -> Text:
    """A literal unless it looks like a run's own date or id: Spark folds `current_date()` into one, for example."""
    is_time = (type_of(node.get("dataType")) or "").startswith(("date", "timestamp"))
    value = node.get("value")
    return Text("?") if value is not None and (is_time or _DATE_OR_ID.search(str(value))) else text


def user_function(node: Node) -> str | None:
    if (kind := kind_of(node)) not in USER_FUNCTIONS:
        return None
    return str(node.get("name") or node.get("udfName") or node.get("udafName") or node.get("aggregatorName") or kind)


def _written(kind: str, node: Node, arguments: list[Text]) -> Text:
    if kind in INFIX:
        operator, binding = INFIX[kind]
        left, right = arguments
        return Text(f"{left.within(binding)} {operator} {right.within(binding + (binding > AND))}", binding)
    if kind in UNARY and len(arguments) == 1:
        template, inside, binding = UNARY[kind]
        return Text(template.format(arguments[0].within(inside), type=type_of(node.get("dataType"))), binding)
    return _operation(kind, node, arguments) or _clause(kind, node, arguments) or _call(kind, node, arguments)


def _operation(kind: str, node: Node, arguments: list[Text]) -> Text | None:
    match kind, arguments:
        case "In" | "InSet", [operand, *choices]:
            return Text(f"{operand.within(SUM)} IN ({listed(choices) or '…'})", COMPARISON)
        case "InSubquery", [*operands, query]:
            return Text(f"{listed(operands)} IN {query.sql}", COMPARISON)
        case "GetStructField" | "GetArrayStructFields", [struct]:
            return Text(f"{struct.within(ATOM)}.{node.get('name') or node['ordinal']}")
        case "GetArrayItem" | "GetMapValue", [collection, key]:
            return Text(f"{collection.within(ATOM)}[{key.sql}]")
        case "TypedNullLiteral", _:
            return Text("NULL")
    return None


def _clause(kind: str, node: Node, arguments: list[Text]) -> Text | None:
    match kind, arguments:
        case "CaseWhen", _:
            pairs = zip(arguments[::2], arguments[1::2], strict=False)
            otherwise = f" ELSE {arguments[-1].sql}" if len(arguments) % 2 else ""
            return Text(f"CASE {' '.join(f'WHEN {when.sql} THEN {then.sql}' for when, then in pairs)}{otherwise} END")
        case "AggregateExpression", [function, *conditions]:
            return _aggregate(function.sql, listed(conditions), distinct=bool(node.get("isDistinct")))
        case "SortOrder", [key, *_]:
            return Text(key.sql + (" DESC" if constant_of(node.get("direction")) == "Descending" else ""))
        case "WindowExpression", [function, window]:
            return Text(f"{function.sql} OVER ({window.sql})")
        case "WindowSpecDefinition", [*keys, frame]:
            split = len(node.get("partitionSpec") or ())
            clauses = (("PARTITION BY", keys[:split]), ("ORDER BY", keys[split:]))
            return Text(" ".join([*(f"{words} {listed(keys)}" for words, keys in clauses if keys), frame.sql]).strip())
        case "SpecifiedWindowFrame", [lower, upper]:
            unit, ends = constant_of(node.get("frameType")), [end.sql.removesuffix("()") for end in (lower, upper)]
            is_implied = ends[0] == ends[1] or (ends[0] == "unbounded_preceding" and ends[1] in _OPEN_ENDS)
            return Text(
                "" if is_implied else f"{'ROWS' if unit == 'RowFrame' else 'RANGE'} BETWEEN {' AND '.join(ends)}"
            )
        case "LambdaFunction", [body, *parameters]:
            return Text(f"{listed(parameters) if len(parameters) == 1 else f'({listed(parameters)})'} -> {body.sql}")
        case "NamedLambdaVariable", _:
            return Text(re.sub(r"_\d+$", "", name_of(node)))  # PySpark numbers them through the session.
    return None


def _aggregate(call: str, condition: str, *, distinct: bool) -> Text:
    # Spark rewrites several DISTINCTs into filters on `gid`, and numbers them differently from run to run.
    if copy := _COPY_NUMBER.match(condition):
        condition, distinct = condition[copy.end() :], copy[1] != "0"
        if not distinct and call.startswith("first("):
            call = call.removeprefix("first(").removesuffix(")")
    call = call.replace("(", "(DISTINCT ", 1) if distinct else call
    return Text(f"{call} FILTER (WHERE {condition})" if condition else call)


def _call(kind: str, node: Node, arguments: list[Text]) -> Text:
    called = node.get("functionName") if kind in ("StaticInvoke", "Invoke") else None
    if called in ("encode", "decode", "exec", "evaluate"):
        called = short_name(node.get("staticObject") or called)
    name = user_function(node) or FUNCTIONS.get(kind) or snake_case(called or kind.removeprefix("String"))
    if name.startswith(("aes_", "try_aes_")):
        arguments = [*arguments[:1], Text("?")]  # The key must not end up on a page.
    inside = "" if kind in WITHOUT_ARGUMENTS else listed(arguments)
    return Text(f"{name}({'*' if (kind, inside) == ('Count', '1') else inside})")


@lru_cache(maxsize=2048)
def snake_case(name: str) -> str:
    return _WORD_START.sub("_", name).lower()
