"""Catalyst's functions as calls of the algebra: what each is named, and how its arguments reach its result."""

import re
from collections.abc import Callable, Container, Sequence
from functools import partial

from msgspec.structs import replace

from model.plan import algebra as plan
from model.plan.algebra import KEYS, PICK, VALUES, Call, Expression, Literal, Member, Record, Step, Trait
from model.spark_plan import text
from model.spark_plan.nodes import Node, constant_of, fields_of, short_name, type_of, unread

Steps = tuple[Step, ...]
Arguments = tuple[Expression, ...]


def each(value: plan.T, kinds: str) -> dict[str, plan.T]:
    return dict.fromkeys(kinds.split(), value)


# The names that identity knows. Spark orders NaN too, so its comparisons are never those of floats.
OPERATORS = {
    "And": "and", "Or": "or", "Not": "not", "IsNull": "is null", "EqualTo": "=", "EqualNullSafe": "same",
    "LessThan": "<", "LessThanOrEqual": "<=", "In": "in", "If": "if", "Coalesce": "coalesce", "Add": "+",
    "Subtract": "-", "Multiply": "*", "Average": "avg", "Max": "max", "Min": "min", "Sum": "sum",
    "InSubquery": "in query",
}  # fmt: skip
SUBQUERIES = frozenset({"ScalarSubquery", "ListQuery", "Exists", "LateralSubquery"})
# The fields that are turned into the algebra, or only repeat the node's children.
READ: dict[str, Container[str]] = {
    "Alias": {"name"},
    "AttributeReference": {"name", "dataType"},
    "OuterReference": {"e"},
    "Literal": {"value", "dataType"},
    "NamedLambdaVariable": {"name", "dataType"},
    "Cast": {"dataType", "timeZoneId"},
    "In": {"value", "list"},
    "If": {"predicate", "trueValue", "falseValue"},
    "CaseWhen": {"branches", "elseValue"},
    "CommonExpressionRef": {"dataType", "id"},
    "CommonExpressionDef": {"id"},
    "With": {"defs"},
    "UnaryMinus": {"failOnError"},
    "InSubquery": {"values"},
    "Uuid": {"randomSeed"},
    "Shuffle": {"randomSeed"},
    "GetStructField": {"name", "ordinal"},
    "AggregateExpression": {"aggregateFunction", "filter", "isDistinct", "mode"},
    "WindowExpression": {"windowFunction", "windowSpec"},
    "WindowSpecDefinition": {"partitionSpec", "orderSpec", "frameSpecification"},
    **dict.fromkeys(SUBQUERIES, ("plan", "joinCond", "outerAttrs", "numCols")),
}
# These only tell the optimiser or the writer something of their child.
TRANSPARENT = frozenset({"Alias", "Empty2Null", "KnownNotNull", "KnownNullable"})
MASKS = frozenset({"Count", "Crc32", "HiveHash", "Mask", "Md5", "Murmur3Hash", "Sha1", "Sha2", "XxHash64"})
# Beside these, a function is volatile if it says so, is not Spark's own, or takes no argument.
VOLATILE = frozenset({"Rand", "Randn", "RandStr", "Shuffle", "Uniform", "Uuid", "CallMethodViaReflection"})
COMMUTATIVE = frozenset({
    "BoolAnd", "BoolOr", "Corr", "Count", "CountIf", "CovPopulation", "CovSample", "HyperLogLogPlusPlus", "Median",
    "Percentile", "StddevPop", "StddevSamp", "VariancePop", "VarianceSamp",
})  # fmt: skip
TYPES = {"string": "TEXT", "integer": "INT", "long": "BIGINT", "short": "SMALLINT", "byte": "TINYINT"}
# Spark prints values of these as people write them. A time without a zone, for one, it prints as a number.
PLAIN_TYPES = (*TYPES, "boolean", "date", "timestamp", "decimal", "double")
UNUSED = "unused variable"

_NUMBER = re.compile(r"-?\d+(\.\d+)?(E[+-]?\d+)?")
_WIDER = {"INT": ("long", "double"), "BIGINT": ("double",), "DECIMAL": ("double",)}
_SAME, _PICKED, _MADE = (plan.IDENTITY,), (PICK,), (plan.TRANSFORMATION,)
_CHOOSES, _IGNORED, _WINDOW = (plan.CONDITIONAL,), Steps(), (plan.WINDOW,)
# The steps of each argument; the last holds for all further ones. Any other function transforms all its arguments.
STEPS: dict[str, tuple[Steps, ...]] = {
    **each((_PICKED, _MADE), "ArrayDistinct ArrayRepeat CollectList CollectSet First Flatten GetArrayItem Last"),
    **each((_PICKED, _MADE), "NthValue Reverse Shuffle Slice ElementAt GetMapValue"),
    **each((_PICKED,), "ArrayUnion Concat CreateArray"),
    **each((_PICKED, _MADE, _PICKED), "Lag Lead"),
    **each(((PICK._replace(compares=True),), _MADE), "ArrayMax ArrayMin Max Min SortArray"),
    **each((_PICKED, _CHOOSES), "ArrayFilter ArraySort MapFilter MaxBy MinBy"),
    **each((_CHOOSES, _PICKED), "If"),
    **each((_CHOOSES, _SAME), "PivotFirst"),
    **each((_PICKED + _CHOOSES,), "Coalesce"),
    **each((_WINDOW,), "Rank DenseRank PercentRank"),
    **each((_CHOOSES,), "Grouping GroupingID"),
    **each((_IGNORED,), "TypedNullLiteral TypeOf"),
    # The arrays of these come in through the variables of their lambda.
    **each((_IGNORED, _PICKED), "ArrayTransform ArrayExists ArrayForAll"),
    **each((_IGNORED, _IGNORED, _PICKED), "ZipWith"),
    **each((_IGNORED, _MADE), "ArrayAggregate"),
    **dict.fromkeys((*text.WRAPPERS, "SortOrder", "DeltaMergeAction"), (_SAME, _IGNORED)),
}
KEEPING = frozenset({"AggregateExpression", *(k for k, it in STEPS.items() if it[0] and it[0][0].keeps_members)})


def at(whole: Expression, position: int) -> Member:
    return Member(whole, str(position), position=position)


def one_of(choices: Sequence[Expression]) -> Expression:
    return choices[0] if len(choices) == 1 else Call("one of", tuple(choices), (_SAME,) * len(choices))


def literal(node: Node) -> Literal:
    value, kind = node.get("value"), type_of(node.get("dataType")) or ""
    if value is None:
        return plan.NULL
    if kind.partition("(")[0] not in PLAIN_TYPES:
        return Literal(unread(node))
    text = str(value).upper() if kind == "boolean" else str(value)
    text = repr(float(text)) if kind == "double" and _NUMBER.fullmatch(text) else text  # It may have been masked.
    return Literal(text, TYPES.get(kind) or kind.upper())


def applied(kind: str, node: Node, arguments: Arguments) -> Expression:
    """The function itself, without the fields that `READ` leaves out."""
    if kind in SPECIAL:
        return SPECIAL[kind](node, *arguments)
    if kind in PACKING and arguments:
        return plan.passing(kind, PACKING[kind](arguments), *arguments)
    if kind == "CreateNamedStruct":
        return Record(tuple([it.text if isinstance(it, Literal) else "" for it in arguments[::2]]), arguments[1::2])
    if kind in ("ElementAt", "GetMapValue"):
        entries = Member(arguments[0], VALUES), Member(arguments[0], KEYS)
        arguments = (Call("entries", entries, (_SAME, _CHOOSES)), *arguments[1:])
    name = "count" if kind == "Count" and len(arguments) == 1 else OPERATORS.get(kind) or node["class"]
    arguments = () if node.get("hideSeed") else arguments  # Spark draws a new one for each run.
    return Call(name, arguments, _steps(kind, node, len(arguments)), _traits(kind, node))


def _steps(kind: str, node: Node, count: int) -> tuple[Steps, ...]:
    if steps := STEPS.get(kind):
        return steps[:count] + steps[-1:] * (count - len(steps))
    masks = kind in MASKS or (kind == "StaticInvoke" and node.get("functionName") in ("mask", "md5", "sha1", "sha2"))
    function = text.user_function(node) if kind in text.USER_FUNCTIONS else None
    return ((Step("TRANSFORMATION", masks, function=function),),) * count if masks or function else ()


def _traits(kind: str, node: Node) -> Trait:
    is_own = node["class"].startswith("org.apache.spark.") and (node["num-children"] or node["class"].endswith("$"))
    says_so = node.get("udfDeterministic") is False or node.get("isDeterministic") is False
    if says_so or not is_own or kind in VOLATILE:
        return Trait.VOLATILE
    return Trait.COMMUTATIVE if kind in COMMUTATIVE else Trait.NONE


def _cast(node: Node, value: Expression) -> Expression:
    """A cast renames members by position, as when a query is inserted into a table."""
    data_type = node.get("dataType")
    if isinstance(value, Literal):
        source = (value.type or "").partition("(")[0]
        # In SQL text, 0.5 is a decimal and 1 an integer, which Spark then widens as Python's numbers need not be.
        if data_type in _WIDER.get(source, ()):
            return literal({"value": value.text, "dataType": data_type})
        # `fillna` takes every number for a double.
        if (source, data_type) == ("DOUBLE", "long") and re.fullmatch(r"\d{1,9}\.0", value.text):
            return Literal(value.text.removesuffix(".0"), "BIGINT")
    name = TYPES.get(data_type) or data_type.upper() if isinstance(data_type, str) else unread({"to": data_type})
    step = PICK._replace(renames=tuple([str(field["name"]) for field in fields_of(data_type)]))
    return Call("cast", (value, Literal(name, node.get("timeZoneId"))), ((step,), _IGNORED))


def _case(_: Node, *parts: Expression) -> Call:
    is_null = isinstance(last := parts[-1], Call) and last.name == "cast" and last.arguments[0] is plan.NULL
    arguments = (*parts, plan.NULL) if len(parts) % 2 == 0 else (*parts[:-1], plan.NULL) if is_null else parts
    return Call("case", arguments, (_CHOOSES, _PICKED) * (len(parts) // 2) + (_PICKED,))


def _aggregate(node: Node, function: Expression, *conditions: Expression) -> Call:
    call = function if isinstance(function, Call) else plan.passing("aggregate", function)
    if node.get("isDistinct"):
        call = replace(call, arguments=tuple([plan.passing("distinct", each) for each in call.arguments]))
    if conditions:
        call = Call("filter", (call, *conditions), (_SAME, _CHOOSES))
    if (mode := constant_of(node.get("mode"))) not in ("", "Complete"):
        call = plan.passing(mode, call)
    outer = Step("AGGREGATION", keeps_members=True)
    steps = tuple([tuple(map(outer.after, inner)) for inner in call.steps or [_MADE] * len(call.arguments)])
    return replace(call, steps=steps, traits=call.traits | Trait.AGGREGATE)


def _window(_: Node, function: Expression, window: Expression) -> Call:
    if isinstance(function, Call):
        function = replace(function, traits=function.traits & ~Trait.AGGREGATE)
    parts = window.arguments if isinstance(window, Call) and window.name == "over" else (window,)
    return Call("window" if parts[2:] else "over", (function, *parts), (_SAME, *[_WINDOW] * len(parts)), Trait.WINDOW)


def _over(node: Node, *parts: Expression) -> Call:
    split = len(node.get("partitionSpec") or ())
    keys, order, frame = parts[:split], parts[split:-1], parts[-1]
    ends = [each.name for each in plan.operands(frame) if isinstance(each, Call)]
    is_whole = [short_name(end) for end in ends] == ["UnboundedPreceding", "UnboundedFollowing"]
    return Call("over", (Call("set", keys), Call("order", order), Call("frame") if is_whole and not order else frame))


def _lambda(_: Node, body: Expression, *variables: Expression) -> Call:
    """An array whose elements the body does not use still decides how often it runs."""
    steps = (_CHOOSES if isinstance(each, Call) and each.name == UNUSED else _IGNORED for each in variables)
    return Call("lambda", (body, *variables), (_SAME, *steps))


def _negated(node: Node, value: Expression) -> Expression:
    if isinstance(value, Literal) and value.type == "INT" and value.text.isdigit():
        return Literal(str(-int(value.text)), "INT")
    return Call(node["class"], (value,))


def _swapped(name: str, _: Node, left: Expression, right: Expression) -> Call:
    return Call(name, (right, left))


SPECIAL: dict[str, Callable[..., Expression]] = {
    "Cast": _cast,
    "CaseWhen": _case,
    "AggregateExpression": _aggregate,
    "WindowExpression": _window,
    "WindowSpecDefinition": _over,
    "LambdaFunction": _lambda,
    "UnaryMinus": _negated,
    "GreaterThan": partial(_swapped, "<"),
    "GreaterThanOrEqual": partial(_swapped, "<="),
    "IsNotNull": lambda _, value: Call("not", (Call("is null", (value,)),)),
    "GetStructField": lambda node, whole: at(whole, int(node["ordinal"])),
    "GetArrayStructFields": lambda node, whole: plan.passing("each", at(whole, int(node["ordinal"]))),
}
# What these build or take apart. An array of structs counts as one struct.
PACKING: dict[str, Callable[[Arguments], Expression]] = {
    "ArraysZip": lambda arrays: Record(("",) * len(arrays), arrays),
    "CreateMap": lambda pairs: Record((KEYS, VALUES), (one_of(pairs[::2]), one_of(pairs[1::2]))),
    "MapFromArrays": lambda arrays: Record((KEYS, VALUES), arrays),
    "MapFromEntries": lambda entries: Record((KEYS, VALUES), (at(entries[0], 0), at(entries[0], 1))),
    "MapEntries": lambda whole: Record(("", ""), (at(whole[0], 0), at(whole[0], 1))),
    "MapKeys": lambda whole: at(whole[0], 0),
    "MapValues": lambda whole: at(whole[0], 1),
}
