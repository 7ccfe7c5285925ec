"""PIVOT, UNPIVOT and MATCH_RECOGNIZE. Their lineage is worked out, and for identity each equals only itself."""

from collections.abc import Sequence
from itertools import cycle

from sqlglot import exp

from model.plan import algebra as plan
from model.plan.algebra import CONDITIONAL, IDENTITY, Call, Expression, Literal, Trait, Unknown, marker
from model.sql.expressions import Expressions
from model.sql.scope import Field, FromItem, Rest, Row, Rows, Scope, Slot
from model.sql.syntax import entries, given, members_of


def pivoted(pivot: exp.Expr, rows: Rows, expressions: Expressions, scope: Scope) -> Rows:
    """The table is in scope."""
    fields = given(pivot, "fields")
    queries = (each for field in fields for each in field.iter_expressions() if isinstance(each, exp.Query))
    rows = _behind(pivot, rows, expressions, *expressions.values(queries, scope))
    if not fields:
        return rows.selecting([Rest(Unknown("PIVOT"))])
    kept = rows.row.without(_columns_in(*pivot.expressions, *fields))
    if pivot.args.get("unpivot"):
        listed = [members_of(each.unalias().unnest()) for each in fields[0].expressions]
        names = [name.name for entry in pivot.expressions for name in members_of(entry.unnest())]
        *values, label = _folded(names, list(zip(*listed, strict=False)), fields[0].this.name, expressions, scope)
        folded = [*values, label] if pivot.args.get("value_columns_first") else [label, *values]
        return rows.selecting([*kept.slots, *folded])
    spread = _spread(pivot.expressions, [field.this for field in fields], expressions, scope)
    is_listed = not any(field.find(exp.PivotAny, exp.Query) for field in fields)
    names = [name.name for name in given(pivot, "columns")] if is_listed else []
    return _grouped(rows, kept, names, spread)


def pivot_statement(pivot: exp.Expr, rows: Rows, expressions: Expressions, scope: Scope) -> Rows:
    """DuckDB's `PIVOT t ON key USING aggregate`, and `UNPIVOT t ON columns`. The table is in scope."""
    rows, keys, aggregates = _behind(pivot, rows, expressions), pivot.expressions, given(pivot, "using")
    kept = rows.row.without(_columns_in(*keys, *aggregates))
    if pivot.args.get("unpivot"):
        into, columns = pivot.args.get("into"), [entry.unalias() for entry in keys]
        label, *names = [name.name for name in (into.this, *into.expressions)] if into else ["name", "value"]
        if len(names) != 1 or not all(isinstance(column, exp.Column) for column in columns):
            return rows.selecting([Rest(Unknown("UNPIVOT"))])
        return rows.selecting([*kept.slots, *_folded(names, [columns], label, expressions, scope)[::-1]])
    if group := pivot.args.get("group"):
        kept = Row(tuple(expressions.field(key, scope) for key in group.expressions))
    chosen = [key.this if isinstance(key, exp.In) else key for key in keys]
    spread = _spread(aggregates or [exp.Count(this=exp.Star())], chosen, expressions, scope)
    if len(spread) > 1:  # Each column has one of the aggregates, and only its name tells which.
        return _grouped(rows, kept, [], [Unknown("PIVOT", tuple(spread))])
    listed = keys[0].expressions if len(keys) == 1 and isinstance(keys[0], exp.In) else []
    is_named = all(isinstance(each, exp.Literal) for each in listed) and not any(each.alias for each in aggregates)
    return _grouped(rows, kept, [each.name for each in listed if is_named], spread)


def matched(node: exp.Expr, rows: Rows, expressions: Expressions, scope: Scope) -> Rows:
    """MATCH_RECOGNIZE, in which each variable of the pattern is a name for the table."""
    definitions = given(node, "define")
    scope.tables += [FromItem((definition.alias,), scope.row) for definition in definitions]
    keys = [expressions.field(key, scope) for key in given(node, "partition_by")]
    steering = expressions.values((each.this for each in (*definitions, *entries(node, "order"))), scope)
    rows = _behind(node, rows, expressions, *(key.value for key in keys), *steering)
    measures = [expressions.field(measure.this, scope) for measure in given(node, "measures")]
    return rows.selecting([*(scope.row.slots if "ALL" in node.text("rows").upper() else keys), *measures])


def _behind(node: exp.Expr, rows: Rows, expressions: Expressions, *arguments: Expression) -> Rows:
    """The names of columns become data here, so all that is written counts, and so do the table's own."""
    own = {role: value for role, value in node.copy().args.items() if role not in ("this", "alias", "joins", "with_")}
    whole = marker("", Literal(type(node)(**own).sql(expressions.dialect, comments=False)), rows.row.record)
    return rows.behind(node.key, whole, *arguments, written=expressions.written(node))


def _spread(
    aggregates: Sequence[exp.Expr], keys: Sequence[exp.Expr], expressions: Expressions, scope: Scope
) -> list[Expression]:
    """For each aggregate, a value. The keys only pick its column."""
    chosen = expressions.values(keys, scope)
    steps = ((IDENTITY,), *[(CONDITIONAL,)] * len(chosen))
    return [Call("pivot", (expressions.value(each.unalias(), scope), *chosen), steps) for each in aggregates]


def _grouped(rows: Rows, kept: Row, names: Sequence[str], values: Sequence[Expression]) -> Rows:
    named: list[Slot] = [Field(name, plan.passing(f"for {name}", value)) for name, value in zip(names, cycle(values))]
    unnamed = Rest(Call("for each", tuple(values), ((IDENTITY,),) * len(values)))
    return Rows(plan.Aggregate(rows.plan, kept.values)).selecting([*kept.slots, *(named or [unnamed])])


def _folded(
    names: Sequence[str], groups: Sequence[Sequence[exp.Expr]], label: str, expressions: Expressions, scope: Scope
) -> list[Field]:
    """Columns that each take turns among several, and one of labels. A null makes no row."""
    values = [
        Field(name, Call("unpivot", expressions.values(group, scope), traits=Trait.SET))
        for name, group in zip(names, groups, strict=False)
    ]
    return [*values, Field(label, marker("label", *(each.value for each in values)))]


def _columns_in(*parts: exp.Expr) -> list[str]:
    return [column.name for part in parts for column in part.find_all(exp.Column)]
