"""Which values land in which columns of a target: for INSERT, UPDATE, MERGE and DELETE."""

from collections.abc import Iterable, Iterator, Sequence

from sqlglot import exp

from model.plan import algebra as plan
from model.plan.algebra import Call, Expression, Literal, Unknown, marker, passing
from model.sql.changes import dynamic_partition, partition_clause
from model.sql.queries import Queries
from model.sql.scope import Field, FromItem, Rest, Row, Rows, Scope, Slot, one_row
from model.sql.syntax import columns_after, entries, given, left_over, members_of, table_in

_FILLS_LEADING_COLUMNS = frozenset({"postgres", "redshift"})
_OF_ANY_WRITE = ("this", "with_", "hint", "returning")
_OF_AN_INSERT = ("expression", "source", "by_name", "overwrite", "partition", "conflict")


def inserted(insert: exp.Expr, rows: Rows, schema: Sequence[str], queries: Queries, outer: Scope) -> Rows:
    fixed = [part for part in partition_clause(insert) if isinstance(part, exp.EQ)]
    static = [Field(part.this.name, _constant(part.expression, queries, outer)) for part in fixed]
    dynamic, row = dynamic_partition(insert), rows.row
    listed = [column.name for column in columns_after(insert.this)] or insert.this.alias_column_names
    partition = {name.lower() for name in (*(each.name for each in static), *dynamic)}
    names = listed or [name for name in schema if name.lower() not in partition]
    names = [*names, *(name for name in dynamic if name.lower() not in map(str.lower, listed))] if names else []
    if not listed and not row.rests and len(names) != len(row.slots):
        # Too few values fill the leading columns where that is allowed. Otherwise the known schema is out of date.
        is_short = len(row.slots) < len(names) and queries.dialect in _FILLS_LEADING_COLUMNS
        names = names[: len(row.slots)] if is_short else []
    slots = list(row.slots)
    if names and not insert.args.get("by_name"):
        slots = [*map(Field, names, row.by_position(len(names))), *[Rest(Unknown("*", row.values))] * bool(row.rests)]
    elif not insert.args.get("by_name"):
        rows = rows.reshaped("the columns, taken by position", keeps_rows=bool(dynamic))
        if isinstance(insert.expression, exp.Values):
            slots = [Rest(Unknown("*", row.values))] if insert.expression.find(exp.Query) else []
        elif dynamic and not Row(last := row.slots[-len(dynamic) :]).rests:
            slots[-len(dynamic) :] = map(Field, dynamic, Row(last).by_position(len(dynamic)))
    return rows.under((*slots, *static))


def _constant(node: exp.Expr, queries: Queries, scope: Scope) -> Expression:
    return Literal(node.sql()) if node.find(exp.Column) else queries.expressions.value(node, scope)


def with_options(insert: exp.Expr, rows: Rows, table: Rows, queries: Queries, outer: Scope) -> Rows:
    """What ON CONFLICT assigns, and whatever else decides what becomes of the rows, as REPLACE WHERE does."""
    target = table_in(insert.this)
    scope = outer.inner(FromItem((target.alias_or_name,), table.row))
    scope.tables.append(FromItem(("excluded",), rows.row))
    expressions, conflict = queries.expressions, insert.args.get("conflict")
    others = expressions.others(insert, scope, *_OF_ANY_WRITE, *_OF_AN_INSERT)
    others += expressions.others(target, scope, "this", "db", "catalog", "alias", "partition", "hints")
    if not (others or conflict or dynamic_partition(insert)):
        return rows
    others += expressions.others(conflict, scope, "expressions", "where") if conflict else ()
    manner = marker(ascii(dynamic_partition(insert)), *others)
    tests = expressions.values((where.this for where in given(conflict, "where")), scope) if conflict else ()
    assigned = list(_assigned(entries(insert, "conflict"), queries, scope))
    both = plan.Join(rows.plan, table.plan, "left") if others or conflict else rows.plan
    shown = conflict or next((insert.args[role] for role in left_over(insert, "this", "expression", "with_")), None)
    slots = [*rows.row.slots, *(each.holding(passing("on conflict", each.value)) for each in assigned)]
    written = expressions.written(shown) if isinstance(shown, exp.Expr) else "the kind of INSERT"
    return Rows(both, Row(tuple(slots))).behind("insert", manner, *tests, written=written, keeps_rows=both is rows.plan)


def updated(tree: exp.Expr, target: exp.Expr, queries: Queries, outer: Scope) -> Rows:
    """UPDATE and DELETE, with the tables that they join."""
    scope, rows = outer.inner(), one_row()
    for table in tables_of(tree):
        # T-SQL and MySQL name the target twice: alone, and among the joined tables.
        if table is not tree.this or target is table or tree.this.args.get("joins"):
            rows = Rows(plan.Join(rows.plan, queries.joins.read(table, scope).plan))
    rows = queries.filtered(tree, rows, scope, "where")
    first, *others = targets_of(tree)
    owners = {table.alias_or_name.lower(): table for table in others}
    mine = [entry for entry in tree.expressions if owners.get(entry.this.text("table").lower(), first) is target]
    consumed = (*_OF_ANY_WRITE, "expressions", "from_", "using", "where", "tables")
    # Tells the table that changes from its other uses in the statement.
    own = scope.table([target.alias_or_name]) or Row()
    changed = marker("row of", *([own.unreported] if own.unreported else own.values))
    arguments = (changed, *queries.expressions.others(tree, scope, *consumed))
    rows = rows.behind(tree.key, *arguments, written=queries.expressions.written(tree))
    return rows.under(_assigned(mine, queries, scope))


def targets_of(tree: exp.Expr) -> list[exp.Expr]:
    """MySQL can assign to the joined tables too, and delete from several."""
    first, *named = (_behind_alias(tree, table) for table in tree.args.get("tables") or [tree.this])
    assigned = {entry.this.text("table").lower() for entry in tree.expressions} - {""}
    joined = (join.this for join in given(tables_of(tree)[0], "joins"))
    return [first, *named, *(t for t in joined if t is not first and t.alias_or_name.lower() in assigned)]


def _behind_alias(tree: exp.Expr, named: exp.Expr) -> exp.Expr:
    """An UPDATE or DELETE may name its table by an alias that its FROM clause gives."""
    for item in [] if named.alias else tables_of(tree):
        for table in (item, *(join.this for join in given(item, "joins"))):
            is_other = table is not named and isinstance(table, exp.Table)
            if is_other and (table.alias.lower() == named.name.lower() if table.alias else table.sql() == named.sql()):
                return table
    return named


def merged(merge: exp.Expr, schema: Sequence[str], queries: Queries, outer: Scope) -> Rows:
    both, expressions = outer.inner(), queries.expressions
    sides = [queries.joins.read(side, both) for side in (merge.this, merge.args["using"])]
    target, source = both.tables[0], both.tables[-1]
    on, keys = expressions.values(given(merge, "on"), both), given(merge, "using_cond")
    on += tuple(Call("=", tuple(side.row.column(key.name).value for side in (target, source))) for key in keys)
    rows = Rows(plan.Join(sides[0].plan, sides[1].plan, "merge", on, written="MERGE"))
    slots: list[Slot] = []
    for place, when in enumerate(merge.args["whens"].expressions):
        # A row without a match exists on one side only.
        scope = both if when.args.get("matched") else outer.inner(target if when.args.get("source") else source)
        action = when.args["then"]
        manner = expressions.others(when, scope, "then", "condition")
        manner += (Literal(action.name.upper() if isinstance(action, exp.Var) else action.key),)
        manner += expressions.others(action, scope, "this", "expression", "expressions", "where")
        tests = expressions.values([*given(when, "condition"), *given(action, "where")], scope)
        rows = rows.behind("when", *tests, *manner, written=expressions.written(when))
        made = _merge_action(action, source.row, schema, queries, scope)
        slots += [slot.holding(passing(f"when {place}", slot.value)) for slot in made]
    others = expressions.others(merge, both, *_OF_ANY_WRITE, "using", "on", "using_cond", "whens")
    return (rows.behind("merge", *others) if others else rows).under(slots)


def _merge_action(
    action: exp.Expr, source: Row, schema: Sequence[str], queries: Queries, scope: Scope
) -> Sequence[Slot]:
    if not isinstance(action, exp.Insert | exp.Update):
        return []
    if isinstance(action, exp.Update) and any(isinstance(entry, exp.EQ) for entry in action.expressions):
        return list(_assigned(action.expressions, queries, scope))
    if isinstance(action, exp.Insert) and action.expression:
        names = [column.name for column in members_of(action.this)] if action.this else schema
        values = queries.expressions.values(members_of(action.expression), scope)
        return list(map(Field, names, values)) if names else [Rest(Unknown("*", (Call("row", values),)))]
    if isinstance(action.this, exp.Var) and schema:  # INSERT ROW
        return list(map(Field, schema, source.by_position(len(schema))))
    source = source.without(each.name for star in action.find_all(exp.Star) for each in given(star, "except_"))
    copied = [Field(name, source.column(name).value) for name in schema if source.candidates(name)]
    return copied or source.slots


def _assigned(assignments: Sequence[exp.Expr], queries: Queries, scope: Scope) -> Iterator[Field]:
    earlier: dict[str, Expression] = {}
    for assignment in assignments:
        lefts, right = members_of(assignment.this), assignment.expression
        if len(lefts) > 1 and isinstance(right, exp.Query):
            rows = queries.read(right, scope)
            values: Iterable[Expression] = (
                plan.Subquery(plan.Query(rows.plan, (each,))) for each in rows.row.by_position(len(lefts))
            )
        else:
            values = (queries.expressions.value(each, scope) for each in (members_of(right) if lefts[1:] else [right]))
        # MySQL assigns from left to right, so a column may already have its new value.
        read = (column.name.lower() for column in right.find_all(exp.Column)) if queries.dialect == "mysql" else ()
        new = [earlier[name] for name in read if name in earlier]
        for left, value in zip(lefts, values, strict=False):
            yield (field := _assignment(left, Call("after", (value, *new)) if new else value, queries, scope))
            earlier[field.name.lower()] = field.value


def _assignment(left: exp.Expr, value: Expression, queries: Queries, scope: Scope) -> Field:
    """`t.address`, `address.city` and `address[1]` all assign to `address`."""
    column = left.find(exp.Column)
    parts = [part.name for part in column.parts] if column else [left.name]
    name, *members = next((parts[at:] for at in range(len(parts) - 1, 0, -1) if scope.table(parts[:at])), parts)
    index = () if column in (None, left) else (queries.expressions.value(left, scope),)
    return Field(name, passing(f"into {members}", value, *index) if members or index else value)


def tables_of(tree: exp.Expr) -> list[exp.Expr]:
    first = tree.this or tree.args["tables"][0]  # DELETE may lack its FROM.
    return [first, *(clause.this for clause in given(tree, "from_")), *given(tree, "using")]
