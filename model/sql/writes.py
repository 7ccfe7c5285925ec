"""The statements that change a table's rows."""

from collections.abc import Iterator

from msgspec.structs import replace
from sqlglot import exp

from model.plan import algebra as plan
from model.plan.algebra import NULL, marker
from model.sql.changes import change_of, dynamic_partition, kind_of, static_partition
from model.sql.effects import Effect, Reader, Rule
from model.sql.rows import inserted, merged, targets_of, updated, with_options
from model.sql.scope import Field, FromItem, Rest, Rows, Scope, one_row, stacked
from model.sql.storage import declared_columns, option, paths
from model.sql.syntax import entries, left_over, table_in
from model.sql.tables import NotFollowedError, at_location

# In these, an UPDATE or DELETE of a CTE changes the table that it selects from.
_EDITS_CTES = frozenset({"fabric", "tsql"})


def _insert(insert: exp.Expr, reader: Reader, scope: Scope, rows: Rows | None = None) -> Iterator[Effect]:
    rows, table = rows or _rows_for(insert, reader, scope), table_in(insert.this)
    if isinstance(table, exp.Directory):
        rows = rows.reshaped(f"{table.sql()} {insert.args.get('stored')}")
        yield reader.effect(at_location(table.name), rows, change_of(insert), "insert")
    else:
        present = reader.present(table)
        rows = inserted(insert, rows, present.row.schema, reader.queries, scope)
        rows = with_options(insert, rows, present, reader.queries, scope)
        is_named = isinstance(insert.this, exp.Schema) or insert.this.alias_column_names or insert.args.get("by_name")
        is_guessed = not (is_named or present.row.schema)
        for effect in _change(table, rows, insert, reader):
            yield effect.but(guesses_columns=True) if is_guessed and effect.statement else effect


def _rows_for(insert: exp.Expr, reader: Reader, scope: Scope) -> Rows:
    query = insert.expression or insert.args.get("source")
    return reader.queries.read(query, scope) if query else one_row()


def _insert_many(tree: exp.Expr, reader: Reader, outer: Scope) -> Iterator[Effect]:
    """Hive's `FROM source INSERT … INSERT …`, and INSERT ALL or FIRST."""
    queries, source = reader.queries, tree.args["source"]
    for place, branch in enumerate(tree.expressions):
        if isinstance(branch, exp.ConditionalInsert):
            rows = queries.read(source, outer)
            scope = outer.inner(FromItem((), rows.row))
            values = _rows_for(branch.this, reader, scope) if branch.this.expression else Rows(plan.OneRow(), rows.row)
            chosen = _chosen(tree, place, rows, reader, scope)
            yield from _insert(branch.this, reader, scope, Rows(plan.Join(chosen.plan, values.plan), values.row))
        else:
            rows = queries.joins.joined(queries.joins.read(source, scope := outer.inner()), branch.expression, scope)
            yield from _insert(branch, reader, scope, queries.select(branch.expression, scope, rows))


def _chosen(tree: exp.Expr, place: int, rows: Rows, reader: Reader, scope: Scope) -> Rows:
    """Under FIRST, and in an ELSE, the conditions of the earlier branches choose the rows too."""
    branches, kind = tree.expressions[: place + 1], tree.text("kind").upper()
    conditions = (each.expression or exp.Boolean(this=bool(each.args.get("else_"))) for each in branches)
    tests = reader.expressions.values(conditions, scope)
    return rows.behind(f"INSERT {kind}", *(tests if kind == "FIRST" or not branches[-1].expression else tests[-1:]))


def _update(tree: exp.Expr, reader: Reader, scope: Scope) -> Iterator[Effect]:
    for target in targets_of(tree):
        rows = updated(tree, target, reader.queries, scope)
        if reader.dialect in _EDITS_CTES and not target.text("db") and target.name.lower() in scope.ctes:
            target, rows = _behind_cte(target, rows, reader, scope)
        yield from _change(target, rows, tree, reader)


def _behind_cte(target: exp.Expr, rows: Rows, reader: Reader, scope: Scope) -> tuple[exp.Expr, Rows]:
    """The table, and the assignments under its own column names."""
    ctes, name = entries(target.root(), "with_"), target.name.lower()
    tables = [table for cte in ctes if cte.alias.lower() == name for table in cte.find_all(exp.Table)]
    if len(tables) != 1 or tables[0].name.lower() in scope.ctes:
        raise NotFollowedError("the table behind its CTE cannot be told")
    cte, assigned = scope.ctes[name], rows.row.fields
    traced = reader.tracer.columns(plan.Query(cte.plan, tuple(cte.row.column(each.name).value for each in assigned)))
    pairs = zip(assigned, traced, strict=True)
    return tables[0], rows.under(Field(trace.column, each.value) for each, value in pairs for trace in value.traces)


def _merge(tree: exp.Expr, reader: Reader, scope: Scope) -> Iterator[Effect]:
    return _change(tree.this, merged(tree, reader.schema(tree.this), reader.queries, scope), tree, reader)


def _truncate(tree: exp.Expr, reader: Reader, scope: Scope) -> Iterator[Effect]:
    if tree.args.get("is_database") or tree.text("option").upper() == "CASCADE":
        raise NotFollowedError("which tables it empties is not known")
    for table in tree.expressions:
        others = reader.expressions.others(tree, scope, "expressions", "exists")
        others += reader.expressions.others(table, scope, "this", "db", "catalog")
        yield from _change(table, one_row().behind("TRUNCATE", marker("", *others)), tree, reader)


def _copy(tree: exp.Expr, reader: Reader, scope: Scope) -> Iterator[Effect]:
    """COPY, LOAD DATA and EXPORT DATA, between tables and files. All their options count."""
    named = tree.args.get("inpath") or option(tree, "uri", "uris")
    files = tree.args["files"] if isinstance(tree, exp.Copy) else [*map(exp.Literal.string, paths(named))]
    if not files:
        raise NotFollowedError("its files are not known")
    is_load = tree.args.get("kind") or isinstance(tree, exp.LoadData)
    target, origins = (tree.this, files) if is_load else (files[0], [tree.this])
    sides = [_copied(origin, reader, scope) for origin in origins]
    rows = stacked("union", sides, by_name=True, all=True) if sides[1:] else sides[0]
    options = [tree.args[role] for role in left_over(tree, "this", "credentials") if role != "files" or named]
    rows = rows.behind(repr(options), marker("", rows.row.record), written=reader.parsed.text)
    if (place := reader.tables.files(target)) or isinstance(target, exp.Identifier):  # The latter is STDOUT.
        rows = rows.behind(target.name)  # All the folders of a stage are one dataset.
        yield reader.effect(place, rows, "unknown", "insert" if place else "select")
    else:
        manner = {role: tree.args.get(role) for role in ("overwrite", "partition")}
        insert = exp.Insert(this=target.copy(), by_name=bool(rows.row.rests), **manner)
        rows = inserted(insert, rows, reader.schema(table_in(target)), reader.queries, scope)
        yield from _change(table_in(target), rows.behind(ascii(list(declared_columns(target)))), insert, reader)


def _copied(origin: exp.Expr, reader: Reader, scope: Scope) -> Rows:
    if place := reader.tables.files(origin):
        return reader.tables.scan(place, origin.name)
    if isinstance(origin, exp.Identifier):
        if origin.name.upper() != "STDIN":
            raise NotFollowedError(f"what {origin.name[:60]} reads is not known")
        return one_row(Rest(NULL))
    rows, listed = reader.queries.read(table_in(origin), scope), declared_columns(origin)
    return rows.under(map(rows.row.column, listed)) if listed else rows


def _change(table: exp.Expr, rows: Rows, tree: exp.Expr, reader: Reader) -> Iterator[Effect]:
    change, fixed, dynamic, tables = change_of(tree), static_partition(tree), dynamic_partition(tree), reader.tables
    if name := tables.temporary_name(table):
        tables.change_temporary(name, rows, kind_of(tree), is_replaced=change == "overwrite" and not fixed)
        return
    target, spelling = tables.table(table), reader.queries.joins.spelling(table)
    effect = reader.effect(target, rows.behind(spelling) if spelling else rows, change, kind_of(tree))
    statement = effect.lineage
    # A statement that changes rows in place reads its target only if it uses the target's columns.
    if (change == "unknown" or tree.args.get("conflict")) and all(f.source != target.name for f in statement.flows):
        sources = tuple(source for source in statement.sources if source != target.name)
        effect = effect.but(sources=sources, uses=tuple(u for u in statement.uses if u.columns or u.table in sources))
    if isinstance(tree, exp.Insert) and statement.columns and (target.partial or not target.columns):
        tables.define(target, list(dict.fromkeys((*target.columns, *statement.columns))), partial=True)
    folders = "/".join(f"{column}={value.replace('/', '%2F')}" for column, value in fixed.items())
    yield effect.but(
        partitions=(folders,) if folders else (),
        coverage=replace(statement.coverage, partitioned_by=tuple(name.lower() for name in (*fixed, *dynamic))),
        dynamic_overwrite=bool(dynamic and tree.args.get("overwrite")),
    )


RULES: dict[type[exp.Expr], Rule] = {
    exp.Insert: _insert,
    exp.MultitableInserts: _insert_many,
    exp.Update: _update,
    exp.Delete: _update,
    exp.Merge: _merge,
    exp.TruncateTable: _truncate,
    **dict.fromkeys((exp.Copy, exp.LoadData, exp.Export), _copy),
}
