"""Which values land in which columns of a target: for INSERT, UPDATE, MERGE and DELETE."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from model.sql.changes import dynamic_partition, static_partition
from model.sql.queries import Queries
from model.sql.relations import AMBIGUOUS, FILTER, JOIN, LITERAL, Field, Relation, Rest, Slot, blend
from model.sql.scope import Scope, Source

_FILLS_LEADING_COLUMNS = frozenset({"postgres", "redshift"})


def inserted(insert: exp.Expr, rows: Relation, schema: Sequence[str], dialect: str) -> Relation:
    static, dynamic = static_partition(insert), dynamic_partition(insert)
    listed = [column.name for column in insert.this.expressions] if isinstance(insert.this, exp.Schema) else []
    listed = listed or insert.this.alias_column_names
    partition = {name.lower() for name in (*static, *dynamic)}
    named = {name.lower() for name in listed}
    names = listed or [name for name in schema if name.lower() not in partition]
    names = [*names, *(name for name in dynamic if name.lower() not in named)] if names else []
    if not listed and not rows.rests and len(names) != len(rows.slots):
        # Too few values fill the leading columns where that is allowed. Otherwise the known schema is out of date.
        is_short = len(rows.slots) < len(names) and dialect in _FILLS_LEADING_COLUMNS
        names = names[: len(rows.slots)] if is_short else []
    slots = list(rows.slots)
    if names and not insert.args.get("by_name"):
        slots = list(map(Field, names, rows.by_position(len(names))))
        slots += [Rest(besides=AMBIGUOUS)] if rows.rests else []
    elif isinstance(insert.expression, exp.Values):
        slots = [Rest(besides=AMBIGUOUS)] if any(column.value.traces for column in rows.fields) else []
    elif dynamic and not insert.args.get("by_name"):
        last = slots[-len(dynamic) :]
        if all(isinstance(slot, Field) for slot in last):
            slots[-len(dynamic) :] = map(Field, dynamic, Relation(tuple(last)).by_position(len(dynamic)))
    return rows.with_slots([*slots, *(Field(name, LITERAL) for name in static)])


def upserted(insert: exp.Expr, rows: Relation, target: Source, queries: Queries, outer: Scope) -> Relation:
    """Adds what ON CONFLICT DO UPDATE assigns."""
    conflict = insert.args.get("conflict")
    if not conflict or not conflict.expressions:
        return rows
    scope = _scope_with(target, outer)
    scope.tables.append(Source(("excluded",), rows))
    scope.depend_on(rows)
    queries.filter(conflict, scope, "where")
    return scope.result([*rows.slots, *_assigned(conflict.expressions, queries, scope)])


def updated(tree: exp.Expr, target: exp.Expr, queries: Queries, outer: Scope) -> Relation:
    """UPDATE and DELETE, with the tables that they join."""
    scope = Scope(outer)
    for table in tables_of(tree):
        # T-SQL and MySQL name the target twice: alone, and among the joined tables.
        if table is not tree.this or target is table or tree.this.args.get("joins"):
            queries.add_table(table, scope)
    queries.filter(tree, scope, "where")
    first, *others = targets_of(tree)
    owners = {table.alias_or_name.lower(): table for table in others}
    mine = [entry for entry in tree.expressions if owners.get(entry.this.text("table").lower(), first) is target]
    return scope.result(list(_assigned(mine, queries, scope)))


def targets_of(tree: exp.Expr) -> list[exp.Expr]:
    """MySQL can assign to the joined tables too."""
    first, assigned = _target_of(tree), {entry.this.text("table").lower() for entry in tree.expressions}
    joined = (join.this for join in tables_of(tree)[0].args.get("joins") or ())
    return [
        first,
        *(table for table in joined if table is not first and table.alias_or_name.lower() in assigned - {""}),
    ]


def _target_of(tree: exp.Expr) -> exp.Expr:
    """The table that an UPDATE or DELETE changes, which it may name by an alias that its FROM clause gives."""
    named: exp.Expr = (tree.args.get("tables") or [tree.this])[0]
    if named.alias:
        return named
    for item in tables_of(tree):
        for table in (item, *(join.this for join in item.args.get("joins") or ())):
            is_same = table.alias.lower() == named.name.lower() or (not table.alias and table.sql() == named.sql())
            if table is not named and isinstance(table, exp.Table) and is_same:
                return table
    return named


def merged(merge: exp.Expr, schema: Sequence[str], queries: Queries, outer: Scope) -> Relation:
    both = Scope(outer)
    queries.add_table(merge.this, both)
    queries.add_table(merge.args["using"], both)
    target, source = both.tables[0], both.tables[-1]
    if condition := merge.args.get("on"):
        queries.expressions.influence(condition, both, JOIN)
    for key in merge.args.get("using_cond") or ():
        both.influence |= blend(side.relation.column(key.name).value for side in (target, source)).as_influence(JOIN)
    slots: list[Slot] = []
    for when in merge.args["whens"].expressions:
        # A row without a match exists on one side only.
        scope = both if when.args.get("matched") else _scope_with(target if when.args.get("source") else source, outer)
        if condition := when.args.get("condition"):
            queries.expressions.influence(condition, scope, FILTER)
        queries.filter(when.args["then"], scope, "where")
        slots += _merge_action(when.args["then"], source.relation, schema, queries, scope)
        both.depend_on(scope.result([]))
    return both.result(slots)


def _merge_action(
    action: exp.Expr, source: Relation, schema: Sequence[str], queries: Queries, scope: Scope
) -> Sequence[Slot]:
    if not isinstance(action, exp.Insert | exp.Update):
        return []
    if isinstance(action, exp.Update) and any(isinstance(entry, exp.EQ) for entry in action.expressions):
        return list(_assigned(action.expressions, queries, scope))
    if isinstance(action, exp.Insert) and action.expression:
        names = [column.name for column in members_of(action.this)] if action.this else schema
        values = [queries.expressions.value(value, scope) for value in members_of(action.expression)]
        return list(map(Field, names, values)) if names else [Rest(besides=AMBIGUOUS)]
    if isinstance(action.this, exp.Var) and schema:  # INSERT ROW
        return list(map(Field, schema, source.by_position(len(schema))))
    copied = [Field(name, source.column(name).value) for name in schema if source.known(name) or source.rests]
    return copied or source.slots


def _assigned(assignments: Sequence[exp.Expr], queries: Queries, scope: Scope) -> Iterator[Field]:
    for assignment in assignments:
        names, right = [_assigned_column(left, scope) for left in members_of(assignment.this)], assignment.expression
        if len(names) > 1 and isinstance(right, exp.Query):
            rows = queries.read(right, scope)
            scope.depend_on(rows)
            yield from map(Field, names, rows.by_position(len(names)))
        else:
            values = members_of(right) if len(names) > 1 else [right]
            yield from map(Field, names, (queries.expressions.value(value, scope) for value in values))


def _assigned_column(left: exp.Expr, scope: Scope) -> str:
    """`t.address`, `address.city` and `address[1]` all assign to `address`."""
    column = left.find(exp.Column)
    parts = [part.name for part in column.parts] if column else [left.name]
    return next((parts[split] for split in range(len(parts) - 1, 0, -1) if scope.table(parts[:split])), parts[0])


def tables_of(tree: exp.Expr) -> list[exp.Expr]:
    clause = tree.args.get("from_")
    first = tree.this or tree.args["tables"][0]  # DELETE may lack its FROM.
    return [table for table in (first, clause and clause.this, *(tree.args.get("using") or ())) if table]


def _scope_with(source: Source, outer: Scope) -> Scope:
    scope = Scope(outer)
    scope.add(source)
    return scope


def members_of(node: exp.Expr) -> list[exp.Expr]:
    return list(node.expressions) if isinstance(node, exp.Tuple) else [node]
