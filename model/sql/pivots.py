"""PIVOT and UNPIVOT."""

from itertools import cycle

from sqlglot import exp

from model.sql.expressions import Expressions
from model.sql.relations import (
    AMBIGUOUS,
    CONDITIONAL,
    GROUP_BY,
    LITERAL,
    REPEAT,
    TRANSFORMATION,
    Field,
    Relation,
    Rest,
    Slot,
    all_of,
    blend,
    without,
)
from model.sql.scope import Scope, Source


def pivoted(source: Source, pivot: exp.Expr, expressions: Expressions, outer: Scope) -> Relation:
    scope = Scope(outer)
    scope.add(source)
    if not pivot.args.get("fields"):
        return scope.result([Rest(besides=AMBIGUOUS)])
    kept = without(source.relation.slots, _columns_in(*pivot.expressions, *pivot.args["fields"]))
    if pivot.args.get("unpivot"):
        return _unpivoted(kept, _folded(pivot, expressions, scope), scope)
    scope.influence |= all_of(kept).as_influence(GROUP_BY)
    return scope.result([*kept, *_spread(pivot, expressions, scope)])


def pivot_statement(pivot: exp.Expr, expressions: Expressions, scope: Scope) -> Relation:
    """DuckDB's `PIVOT t ON key USING aggregate`, and `UNPIVOT t ON columns`. The table is in scope."""
    if pivot.args.get("unpivot"):
        return _unpivot_statement(pivot, expressions, scope)
    keys, aggregates = pivot.expressions, pivot.args.get("using") or []
    if group := pivot.args.get("group"):
        kept: list[Slot] = [expressions.field(key, scope) for key in group.expressions]
    else:
        kept = without(scope.row.slots, _columns_in(*keys, *aggregates))
    scope.influence |= all_of(kept).as_influence(GROUP_BY)
    chosen = [expressions.value(key.this if isinstance(key, exp.In) else key, scope, CONDITIONAL) for key in keys]
    values = [expressions.value(aggregate.unalias(), scope) for aggregate in aggregates]
    if len(values) > 1:
        # Each column has one of the aggregates, and only its name tells which.
        return scope.result([*kept, Rest(besides=AMBIGUOUS)])
    value = blend([*values, *chosen])
    listed = keys[0].expressions if len(keys) == 1 and isinstance(keys[0], exp.In) else []
    if listed and all(isinstance(each, exp.Literal) for each in listed) and not any(a.alias for a in aggregates):
        return scope.result([*kept, *(Field(each.name, value) for each in listed)])
    return scope.result([*kept, Rest(besides=value)])


def _unpivot_statement(pivot: exp.Expr, expressions: Expressions, scope: Scope) -> Relation:
    into, columns = pivot.args.get("into"), [entry.unalias() for entry in pivot.expressions]
    label, *names = [name.name for name in (into.this, *into.expressions)] if into else ["name", "value"]
    if len(names) != 1 or not all(isinstance(column, exp.Column) for column in columns):
        return scope.result([Rest(besides=AMBIGUOUS)])
    value = blend(expressions.value(column, scope, TRANSFORMATION) for column in columns)
    kept = without(scope.row.slots, _columns_in(*columns))
    return _unpivoted(kept, [Field(label, LITERAL), Field(names[0], value)], scope)


def _unpivoted(kept: list[Slot], made: list[Slot], scope: Scope) -> Relation:
    """A null makes no row."""
    scope.influence |= all_of(made).as_influence(REPEAT)
    return scope.result([*kept, *made])


def _columns_in(*parts: exp.Expr) -> list[str]:
    return [column.name for part in parts for column in part.find_all(exp.Column)]


def _spread(pivot: exp.Expr, expressions: Expressions, scope: Scope) -> list[Slot]:
    """One column for each value of the key and each aggregate. The key only picks the column."""
    keys = [expressions.value(field.this, scope, CONDITIONAL) for field in pivot.args["fields"]]
    values = [blend([expressions.value(aggregate.unalias(), scope), *keys]) for aggregate in pivot.expressions]
    is_listed = not any(field.find(exp.PivotAny, exp.Query) for field in pivot.args["fields"])
    if is_listed and (names := pivot.args.get("columns")):
        return [Field(name.name, value) for name, value in zip(names, cycle(values))]
    return [Rest(besides=blend(values))]


def _folded(pivot: exp.Expr, expressions: Expressions, scope: Scope) -> list[Slot]:
    """A column of labels, and one or more columns that each take turns among several."""
    listing = pivot.args["fields"][0]
    groups = [_members(entry.this if isinstance(entry, exp.Alias) else entry) for entry in listing.expressions]
    names = [name.name for entry in pivot.expressions for name in _members(entry)]
    values: list[Slot] = [
        Field(name, blend(expressions.value(column, scope, TRANSFORMATION) for column in columns))
        for name, columns in zip(names, zip(*groups, strict=False), strict=False)
    ]
    label = Field(listing.this.name, LITERAL)
    return [*values, label] if pivot.args.get("value_columns_first") else [label, *values]


def _members(node: exp.Expr) -> list[exp.Expr]:
    return list(node.expressions) if isinstance(node, exp.Tuple) else [node.unnest()]
