"""Ways to read SQLGlot's trees that many rules share."""

from sqlglot import exp

# They belong to the aggregate or window function inside them.
MODIFIERS = (exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)
AROUND_A_CALL = (*MODIFIERS, exp.Window)
_FALSE_COUNTS = frozenset({"allow_null", "cross_apply", "first", "include_nulls", "wait"})


def left_over(node: exp.Expr, *consumed: str) -> list[str]:
    """The roles of a node's other arguments. False is SQLGlot's word for absent, but in a few places."""
    return [role for role, value in node.args.items() if role not in consumed and _is_given(role, value)]


def _is_given(role: str, value: object) -> bool:
    return role in _FALSE_COUNTS if value is False else isinstance(value, exp.Expr) or value not in (None, [])


def given(node: exp.Expr, *roles: str) -> list[exp.Expr]:
    """The arguments in these roles, be each absent, one node or a list."""
    found = filter(None, map(node.args.get, roles))
    return [part for value in found for part in (value if isinstance(value, list) else [value])]


def entries(node: exp.Expr, *clauses: str) -> list[exp.Expr]:
    """What these clauses list, such as the CTEs of a WITH."""
    return [entry for clause in given(node, *clauses) for entry in clause.expressions]


def properties(statement: exp.Expr, *kinds: type[exp.Expr]) -> list[exp.Expr]:
    return [each for each in entries(statement, "properties") if isinstance(each, kinds)]


def members_of(node: exp.Expr) -> list[exp.Expr]:
    return list(node.expressions) if isinstance(node, exp.Tuple) else [node]


def table_in(target: exp.Expr) -> exp.Expr:
    """Without its list of columns."""
    table: exp.Expr = target.this if isinstance(target, exp.Schema) else target
    return table


def columns_after(target: exp.Expr) -> list[exp.Expr]:
    """What is listed in parentheses after a table's name."""
    return target.expressions if isinstance(target, exp.Schema) else []
