"""GROUP BY, with its positions, ALL, ROLLUP, CUBE and GROUPING SETS."""

from collections.abc import Callable, Hashable, Sequence
from itertools import combinations, product
from math import prod

from msgspec.structs import replace
from sqlglot import exp

from model.plan import algebra as plan
from model.plan.algebra import Call, Expression, Trait, Unknown, bottom_up, marker, operands
from model.sql.expressions import Expressions
from model.sql.scope import Field, Row, Rows, Scope
from model.sql.syntax import left_over

MOST_SETS = 64

_Sets = list[tuple[exp.Expr, ...]]


def grouped(
    select: exp.Expr, rows: Rows, listed: Row, expressions: Expressions, scope: Scope
) -> tuple[Rows, Callable[[Expression], Expression]]:
    """The rows after grouping, and what an expression of the select list is there."""
    group = select.args.get("group")
    if not group and not scope.has_aggregates:
        return rows.behind("HAVING") if select.args.get("having") else rows, _itself
    group = group or exp.Group()
    written = expressions.written(group) if group.args else "aggregated"
    sets = _sets(group)
    nodes = dict.fromkeys(key for each in sets or [tuple(_keys_in(group))] for key in each)
    keys = [key_of(node, listed, expressions, scope) for node in nodes]
    if group.args.get("all") and not keys:
        keys = [value for value in listed.values if _is_of_one_row(value)]
    if expressions.dialect == "sqlite" and (extremes := _extremes_beside_columns(listed, keys)):
        rows = rows.behind("the row of an extreme", marker("", *extremes))
    # In T-SQL, `GROUP BY ALL k` keeps the groups that WHERE has emptied.
    plain = ("expressions",) if nodes and group.args.get("all") else ("expressions", "all")
    if len(sets) == 1 and not left_over(group, *plain):
        return Rows(plan.Aggregate(rows.plan, tuple(keys), written=written)), _itself
    # A key is null where a set leaves it out, so it matters whether an expression is a key or is made of keys.
    computed = [key for key in keys if not isinstance(key, plan.Attribute)]
    below = rows.selecting([Field("", key) for key in computed], extends=True)
    after = _replacing(dict(zip(computed, below.row.values, strict=True)))
    places = {node: at for at, node in enumerate(nodes)}
    chosen = tuple(frozenset(map(places.__getitem__, each)) for each in sets) if sets != [()] else ()
    result = Rows(plan.Aggregate(below.plan, tuple(map(after, keys)), chosen, written=written))
    is_distinct = group.args.get("all") is False
    is_whole = sets and not is_distinct and not left_over(group, *plain, "rollup", "cube", "grouping_sets")
    return result if is_whole else result.behind(str(written), marker("", *map(after, keys))), after


def key_of(key: exp.Expr, listed: Row, expressions: Expressions, scope: Scope) -> Expression:
    """An expression, or a position in the select list."""
    if is_all(key):
        return Call("all", listed.values)
    if not (inner := key.unnest() if isinstance(key, exp.Paren) else key).is_int:
        return expressions.value(key, scope)
    leading = listed.slots[: max(0, inner.to_py())]
    is_placed = len(leading) == inner.to_py() > 0 and all(isinstance(slot, Field) for slot in leading)
    value = leading[-1].value if is_placed else Unknown(f"column {inner.name}", (listed.packed,))
    # In some engines, a number in parentheses is a constant.
    return value if inner is key or expressions.dialect in ("duckdb", "postgres") else plan.passing("()", value)


def is_all(key: exp.Expr) -> bool:
    """As in `ORDER BY ALL`."""
    return isinstance(key, exp.Var) and key.name.upper() == "ALL"


def _itself(value: Expression) -> Expression:
    return value


def _keys_in(node: exp.Expr) -> list[exp.Expr]:
    is_list = isinstance(node, exp.Group | exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple)
    return [key for part in node.iter_expressions() for key in _keys_in(part)] if is_list else [node]


def _sets(node: exp.Expr) -> _Sets:
    """Each set of keys that is grouped by. None at all if they are too many to list."""
    parts = list(node.iter_expressions())
    units = [tuple(_keys_in(part)) for part in parts]
    match node:
        case exp.Group():
            # MySQL and Hive put `WITH ROLLUP` or `GROUPING SETS` after a plain list of the keys.
            suffix = next((p for p in parts if isinstance(p, exp.Rollup | exp.Cube) and not p.expressions), None)
            if suffix:
                return _sets(type(suffix)(expressions=[each.copy() for each in node.expressions]))
            factors = list(map(_sets, parts))
            lists_keys_twice = node.expressions and node.args.get("grouping_sets")
            is_listed = prod(map(len, factors)) <= MOST_SETS and not lists_keys_twice
            return [tuple(key for each in sets for key in each) for sets in product(*factors)] if is_listed else []
        case exp.Rollup():
            return [sum(units[:count], ()) for count in range(len(units), -1, -1)]
        case exp.Cube() if 2 ** len(units) <= MOST_SETS:
            return [sum(each, ()) for count in range(len(units), -1, -1) for each in combinations(units, count)]
        case exp.GroupingSets() if all(inner := list(map(_sets, parts))):
            return [each for sets in inner for each in sets]
    return [] if isinstance(node, exp.Cube | exp.GroupingSets) else [tuple(_keys_in(node))]


def _calls(value: Expression) -> list[Call]:
    return [node for node in bottom_up([value], operands) if isinstance(node, Call)]


def _is_of_one_row(value: Expression) -> bool:
    has_column = any(not isinstance(node, Call | plan.Literal) for node in bottom_up([value], operands))
    is_of_many = any(Trait.AGGREGATE in call.traits or call.name == "window" for call in _calls(value))
    return has_column and not is_of_many


def _extremes_beside_columns(listed: Row, keys: Sequence[Expression]) -> list[Expression]:
    """SQLite takes a column that is no key from the row that has the query's `min` or `max`."""
    has_loose = any(value not in keys and not _calls(value) and _is_of_one_row(value) for value in listed.values)
    return [call for value in listed.values if has_loose for call in _calls(value) if call.name in ("min", "max")]


def _head(node: Expression) -> Hashable:
    """What an expression is apart from its operands."""
    if isinstance(node, plan.Literal):
        return node.text, node.type
    return node.name if isinstance(node, Call | plan.Member) else node


def _replacing(changes: dict[Expression, Expression]) -> Callable[[Expression], Expression]:
    """Finds these expressions however often they are written, but not within aggregates."""
    forms: dict[Hashable, int] = {}
    form_of: dict[Expression, int] = {}
    done: dict[Expression, Expression] = {}

    def number(root: Expression) -> int:
        for node in bottom_up([root], operands, form_of):
            form_of[node] = forms.setdefault((_head(node), *map(form_of.__getitem__, operands(node))), len(forms))
        return form_of[root]

    keys = {number(old): new for old, new in changes.items()}

    def below(node: Expression) -> tuple[Expression, ...]:
        is_entered = isinstance(node, Call) and (Trait.AGGREGATE not in node.traits or node.name == "grouping")
        return operands(node) if is_entered or isinstance(node, plan.Record) else ()

    def replaced(root: Expression) -> Expression:
        for node in bottom_up([root], below, done):
            inside = tuple(map(done.__getitem__, below(node)))
            done[node] = keys.get(number(node)) or (replace(node, arguments=inside) if inside else node)
        return done[root]

    return replaced
