"""One form for expressions that SQL has several ways to write. Each rewrite holds for nulls too.

A rewrite takes an operator's inputs, which are in their form already, and gives None where it has nothing to change.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import lru_cache, reduce
from itertools import combinations, groupby

from model.plan.terms import Term

NULL = Term("literal", (), "NULL")
TRUE, FALSE = (Term("literal", (), text, "BOOLEAN") for text in ("TRUE", "FALSE"))
ZERO, ONE = (Term("literal", (), text, "INT") for text in "01")

_INTEGERS = frozenset({"TINYINT", "SMALLINT", "INT", "BIGINT"})
_COMPARISONS = {"=": operator.eq, "<": operator.lt, "<=": operator.le}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_NEVER_NULL = frozenset({"is null", "is true", "same", "exists"})
_TESTS = _NEVER_NULL | {*_COMPARISONS, "float <", "float <=", "and", "or", "not", "truth", "all equal"}
AGGREGATES = frozenset({"avg", "count", "max", "min", "sum"})
# Comparing each condition with each other one is worth it only for so many.
_MOST_COMPARED = 24


def call(name: str, *inputs: Term) -> Term:
    if name in ("=", "<", "<=", "same", "is null"):  # Widening a number does not change how it compares.
        inputs = tuple(each.inputs[0] if each.operator == "widened" else each for each in inputs)
    rewritten = REWRITES[name](name, *inputs) if name in REWRITES else None
    return rewritten or Term(name, inputs, "", "BOOLEAN" if name in _TESTS else None)


def rebuilt(term: Term, inputs: list[Term]) -> Term:
    return call(term.operator, *inputs) if term.operator in REWRITES else term.over(inputs)


def family(kind: str | None) -> str | None:
    """Where values of a family are equal, one can stand for the other. That is not so of 1.0 and 1.00."""
    if kind in _INTEGERS:
        return "integer"
    if kind and kind.startswith(("TEXT", "VARCHAR")):
        return "text"
    return kind if kind in ("BOOLEAN", "DATE") else None


def is_exact(kind: str | None) -> bool:
    """Whether it is known to be no float, struct or array."""
    return bool(family(kind)) or (kind or "").startswith("DECIMAL")


def number(term: Term) -> Decimal | None:
    return Decimal(term.text) if term.operator == "literal" and term.type in ("INT", "DECIMAL") else None


def is_constant(term: Term) -> bool:
    """Whether it is a value that is known, and is not null."""
    return term.operator == "literal" and term.type is not None


@lru_cache(maxsize=4096)
def condition(term: Term) -> Term:
    """Where null counts as false, as it does in WHERE."""
    match term.operator, term.inputs:
        case "literal", _ if term == NULL:
            return FALSE
        case "is true", [inner]:
            return condition(inner)
        case "not", [Term(operator="is true", inputs=[Term(operator="=") as test])] if _are_comparable(*test.inputs):
            return condition(call("or", call("not", test), *(call("is null", each) for each in test.inputs)))
        case "same", [left, right] if _are_comparable(left, right):
            return call("or", call("=", left, right), call("and", call("is null", left), call("is null", right)))
        case "coalesce", [first, last] if last == FALSE:
            return condition(first)
        case "if", [test, then, otherwise] if otherwise in (FALSE, NULL):
            return condition(call("and", test, then))
        case "if", [test, then, otherwise] if then in (TRUE, test):
            return condition(call("or", test, otherwise))
        case "if", [test, then, otherwise] if then in (FALSE, NULL):
            return condition(call("and", call("not", call("is true", test)), otherwise))
        case "and" | "or", inputs:
            joined = call(term.operator, *map(condition, inputs))
            return _without_implied(joined) if joined.operator == term.operator else joined
    return call("truth", term)


def _are_comparable(*values: Term) -> bool:
    """Whether comparing them is null only if one is. That is not so of structs, nor in Spark of 'a' and a number."""
    is_alike = all(is_exact(each.type) for each in values) and len({family(v.type) == "text" for v in values}) == 1
    return is_alike or any(is_constant(each) and "TEXT" in (each.type or "") for each in values)


def conjuncts(term: Term) -> Sequence[Term]:
    return term.inputs if term.operator == "and" else () if term == TRUE else (term,)


def _without_implied(term: Term) -> Term:
    """`a > 7 AND a > 5` is `a > 7`, and `a > 7 AND a < 5` is never true."""
    kept, is_and = sorted(term.inputs, key=lambda part: part.shape), term.operator == "and"
    for part in kept if len(kept) <= _MOST_COMPARED else ():
        others, opposite = [other for other in kept if other is not part], call("not", part)
        if is_and and any(implies(other, opposite) for other in others):
            return FALSE
        bound = None if is_and else _as_bound(part)
        if bound and _are_comparable(bound[0], ONE) and any(_is_within(opposite, o) for o in others):
            return condition(call("or", call("not", call("is null", bound[0])), *others))
        if any(implies(other, part) if is_and else implies(part, other) for other in others):
            kept = others
    return call(term.operator, *kept)


@lru_cache(maxsize=4096)
def implies(known: Term, wanted: Term) -> bool:
    if known == wanted or max(len(known.inputs), len(wanted.inputs)) > _MOST_COMPARED:
        return known == wanted
    if known.operator == "or":
        return all(implies(part, wanted) for part in known.inputs)
    if wanted.operator in ("and", "or"):
        return (all if wanted.operator == "and" else any)(implies(known, part) for part in wanted.inputs)
    if known.operator == "and":
        return any(implies(part, wanted) for part in known.inputs)
    if wanted.operator == "not" and wanted.inputs[0].operator == "is null":
        test = known.inputs[0] if known.operator == "not" else known
        return test.operator in _COMPARISONS and wanted.inputs[0].inputs[0] in test.inputs
    if known.operator == "=" and wanted.operator == "not" and wanted.inputs[0].operator == "=":
        shared, apart = {*known.inputs} & {*wanted.inputs[0].inputs}, {*known.inputs} ^ {*wanted.inputs[0].inputs}
        if shared and len(apart) == 2 and all(family(each.type) == "text" for each in shared | apart):
            return call("=", *apart) == FALSE
    return _is_within(known, wanted)


def _is_within(known: Term, wanted: Term) -> bool:
    """Of two comparisons of one value with numbers, it is enough to try points around and between those."""
    first, second = _as_bound(known), _as_bound(wanted)
    if not (first and second) or first[0] != second[0]:
        return False
    low, high = sorted((first[1], second[1]))
    return all(second[2](point) for point in (low - 1, low, (low + high) / 2, high, high + 1) if first[2](point))


def _as_bound(term: Term) -> tuple[Term, Decimal, Callable[[Decimal], bool]] | None:
    test = term.inputs[0] if term.operator == "not" else term
    if not (holds := _COMPARISONS.get(test.operator)):
        return None
    (left, right), expected = test.inputs, test is term
    if (high := number(right)) is not None:
        return left, high, lambda point: holds(point, high) == expected
    if (low := number(left)) is not None:
        return right, low, lambda point: holds(low, point) == expected
    return None


def _truth(_: str, value: Term) -> Term | None:
    """Some engines take any number for a condition, and `5 AND 5` is not 5."""
    return value if value.type == "BOOLEAN" or value == NULL else None


def _connected(name: str, *inputs: Term) -> Term:
    neutral, decisive, dual = (TRUE, FALSE, "or") if name == "and" else (FALSE, TRUE, "and")
    flat = {call("truth", part) for each in inputs for part in _operands(each, name)} - {neutral}
    if decisive in flat or len(flat) < 2:
        return decisive if decisive in flat else next(iter(flat), neutral)
    # `a AND b OR a AND c` is `a AND (b OR c)`.
    if name == "or" and (common := set.intersection(*(set(_operands(each, dual)) for each in flat))):
        return call(dual, *common, call(name, *(call(dual, *set(_operands(each, dual)) - common) for each in flat)))
    return Term(name, (each for each in flat if each.operator != dual or flat.isdisjoint(each.inputs)), "", "BOOLEAN")


def _operands(term: Term, name: str) -> Sequence[Term]:
    return term.inputs if term.operator == name else (term,)


@lru_cache(maxsize=4096)
def _pushed_inwards(name: str, value: Term) -> Term | None:
    value = call("truth", value)
    match value.operator, value.inputs:
        case "not", [inner]:
            return inner
        case "and" | "or", inputs:
            return call("or" if value.operator == "and" else "and", *(call(name, each) for each in inputs))
        case "<" | "<=", [left, right]:
            return call("<=" if value.operator == "<" else "<", right, left)
    return {TRUE: FALSE, FALSE: TRUE, NULL: NULL}.get(value) or Term(name, [value], "", "BOOLEAN")


def _compared(name: str, left: Term, right: Term) -> Term | None:
    if NULL in (left, right):
        return NULL
    low, high = number(left), number(right)
    if low is not None and high is not None:
        return TRUE if _COMPARISONS[name](low, high) else FALSE
    if name == "=" and is_constant(left) and is_constant(right) and left.type == right.type:
        return TRUE if left == right else FALSE if family(left.type) else None
    if name == "<" and family(left.type) == family(right.type) == "integer" and (low, high) != (None, None):
        return call("<=", left, call("-", right, ONE)) if low is None else call("<=", call("+", left, ONE), right)
    for value, other in ((left, right), (right, left)):
        if name == "=" and value.type == "BOOLEAN" and other in (TRUE, FALSE):
            return value if other == TRUE else call("not", value)
        # `CASE WHEN a THEN 1 ELSE 0 END = 1`
        if value.operator == "if" and is_constant(other) and value.type == other.type and _is_of_constants(value):
            pairs = ((each, other) if value is left else (other, each) for each in value.inputs[1:])
            return call("if", value.inputs[0], *(call(name, *pair) for pair in pairs))
    return None


def _is_of_constants(choice: Term) -> bool:
    """Whether it is a short CASE that chooses among constants."""
    for _ in range(_MOST_COMPARED):
        if choice.operator == "if" and (is_constant(choice.inputs[1]) or choice.inputs[1] == NULL):
            choice = choice.inputs[2]
    return is_constant(choice) or choice == NULL


def _without_nan(name: str, left: Term, right: Term) -> Term | None:
    """Where every comparison with NaN is false, `NOT a < b` is `b <= a` only for other types than floats."""
    has_no_float = (is_exact(left.type) and is_exact(right.type)) or "TEXT" in (left.type, right.type)
    return call(name.removeprefix("float "), left, right) if has_no_float else None


def _null_test(name: str, value: Term) -> Term | None:
    if value.operator == "if" and _is_of_constants(value):
        return call("if", value.inputs[0], *(call(name, each) for each in value.inputs[1:]))
    if value.operator == "coalesce":
        return call("and", *(call(name, each) for each in value.inputs))
    return TRUE if value == NULL else FALSE if is_constant(value) or value.operator in _NEVER_NULL else None


def _truth_test(name: str, value: Term) -> Term:
    if _is_never_null(value := call("truth", value)):
        return value
    return test if _is_never_null(test := condition(value)) else Term(name, [test], "", "BOOLEAN")


def _is_never_null(test: Term) -> bool:
    if test.operator in ("and", "or", "not"):
        return all(map(_is_never_null, test.inputs))
    return is_constant(test) or test.operator in _NEVER_NULL


def _null_safe(_: str, left: Term, right: Term) -> Term | None:
    if NULL in (left, right):
        return call("is null", right if left == NULL else left)
    return call("is true", call("=", left, right)) if is_constant(left) or is_constant(right) else None


def _listed(_: str, value: Term, *choices: Term) -> Term | None:
    """A list of mixed types is first brought to a common one, which single comparisons are not."""
    kinds = {"number" if number(each) is not None else each.type for each in choices if is_constant(each)}
    return call("or", *(call("=", value, each) for each in choices)) if len(kinds) < 2 else None


def _as_ifs(_: str, *inputs: Term) -> Term:
    """Neighbours with one value are one branch, and the order does not count where at most one can be taken."""
    pairs = list(zip(inputs[:-1:2], inputs[1::2], strict=True))
    tests = (condition(test) for test, _ in pairs)
    is_apart = len(pairs) <= _MOST_COMPARED and all(implies(a, call("not", b)) for a, b in combinations(tests, 2))
    if is_apart and common_type([*inputs[1::2], inputs[-1]]):
        pairs.sort(key=lambda pair: pair[1].shape)
    merged = [(call("or", *(test for test, _ in run)), then) for then, run in groupby(pairs, key=lambda pair: pair[1])]
    return reduce(lambda otherwise, pair: call("if", *pair, otherwise), reversed(merged), inputs[-1])


def _chosen(name: str, test: Term, then: Term, otherwise: Term) -> Term:
    """A branch that is never taken still has a say in the type of the result."""
    if test.operator == "not" and test.inputs[0].operator in _NEVER_NULL:
        return call(name, test.inputs[0], otherwise, then)
    test, kind = condition(test), common_type([then, otherwise])
    if then == otherwise or (test == TRUE and (kind or otherwise == NULL)):
        return then
    if test == FALSE and (kind or then == NULL):
        return otherwise
    if test.operator == "is null" and test.inputs[0] == otherwise:
        return call("coalesce", otherwise, then)
    if {then, otherwise} == {TRUE, FALSE}:
        return call("is true", test) if then == TRUE else call("not", call("is true", test))
    return Term(name, (test, then, otherwise), "", kind)


def common_type(values: Iterable[Term]) -> str | None:
    kinds = {value.type for value in values if value != NULL}
    return kinds.pop() if len(kinds) == 1 else None


def _flattened(name: str, *inputs: Term) -> Term:
    flat = list(dict.fromkeys(part for each in inputs for part in _operands(each, name) if part != NULL))
    if len(flat) < 2 or (is_constant(flat[0]) and common_type(flat)):
        return flat[0] if flat else NULL
    if flat[0].type == "BOOLEAN" and flat[1:] == [FALSE]:
        return call("is true", flat[0])
    return Term(name, flat, "", common_type(flat))


def _folded(name: str, left: Term, right: Term) -> Term:
    """Engines differ on what happens beyond 32 bits."""
    kind = common_type([left, right]) if {left.type, right.type} <= {"INT", None} else None
    if kind and is_constant(left) and is_constant(right):
        result = _ARITHMETIC[name](int(left.text), int(right.text))
        if abs(result) < 2**31:
            return Term("literal", (), str(result), kind)
    return NULL if kind and NULL in (left, right) else Term(name, (left, right), "", kind)


def _needless_cast(name: str, value: Term, kind: Term) -> Term:
    return value if value.type == kind.text and family(kind.text) else Term(name, (value, kind), "", kind.text)


def _filtered(_: str, function: Term, test: Term) -> Term | None:
    """`sum(a) FILTER (WHERE b)` is `sum(CASE WHEN b THEN a END)`."""
    if function.operator not in AGGREGATES:
        return None
    (value,) = function.inputs
    if value.operator == "distinct":
        return call(function.operator, call("distinct", call("if", test, value.inputs[0], NULL)))
    return call(function.operator, call("if", test, value, NULL))


def _count(name: str, value: Term) -> Term | None:
    """Only whether a value is null counts."""
    if value.operator == "if" and is_constant(value.inputs[1]) and value.inputs[2] == NULL:
        return Term(name, [call("if", value.inputs[0], ONE, NULL)])
    return Term(name, [ONE]) if is_constant(value) else None


def counted(value: Term) -> Term:
    """What a row adds to `count(value)`."""
    return call("if", call("is null", value), ZERO, ONE)


def _extreme(name: str, value: Term) -> Term:
    inner = value.inputs[0] if value.operator == "distinct" else value
    return Term(name, [inner], "", inner.type)


def _without_collation(_: str, value: Term) -> Term | None:
    return value if value.type and "INT" in value.type else None


def _matched(name: str, row: Term, value: Term) -> Term:
    """A value from the side of an outer join that may have no row."""
    return value if row == TRUE else Term(name, (row, value), "", value.type)


REWRITES: dict[str, Callable[..., Term | None]] = {
    "truth": _truth,
    "not": _pushed_inwards,
    "is null": _null_test,
    "is true": _truth_test,
    "same": _null_safe,
    "in": _listed,
    "case": _as_ifs,
    "if": _chosen,
    "coalesce": _flattened,
    "cast": _needless_cast,
    "filter": _filtered,
    "count": _count,
    "matched": _matched,
    "collated": _without_collation,
    **dict.fromkeys(("and", "or"), _connected),
    **dict.fromkeys(_COMPARISONS, _compared),
    **dict.fromkeys(("float <", "float <="), _without_nan),
    **dict.fromkeys(_ARITHMETIC, _folded),
    **dict.fromkeys(("max", "min"), _extreme),
}
# The names of calls that have a meaning. `same` is the `=` for which nulls are equal, `case` ends in its ELSE, `cast`
# takes a literal that names a type, and the aggregates take one value, which may be `distinct`.
OPERATORS = frozenset({*REWRITES, *AGGREGATES, "distinct", "set", "row_number"})
