"""The statements that make, alter and drop tables."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from msgspec.structs import replace
from sqlglot import exp

from model.datasets.mapping import Table
from model.datasets.partitions import Coverage
from model.plan.algebra import NULL, Literal, Unknown, passing
from model.sql.alterations import altered, column_changes, does_more
from model.sql.changes import change_of
from model.sql.constraints import keys_in
from model.sql.effects import Effect, Reader, Rule
from model.sql.functions import type_name
from model.sql.scope import Field, Rest, Rows, Scope, Slot, one_row
from model.sql.statement import Change, Statement
from model.sql.storage import Columns, declared_columns, location_of, option, partitioned_by, paths, storage_of
from model.sql.syntax import given, left_over, properties, table_in
from model.sql.tables import NO_ROWS, NotFollowedError, at_location, is_marked_temporary

# In these, a table stays in its schema when it is renamed.
_RENAMES_IN_PLACE = frozenset({"bigquery", "duckdb", "postgres", "redshift"})


def select(query: exp.Expr, reader: Reader, scope: Scope, target: Table | None) -> Iterator[Effect]:
    """It only reads, unless it has an INTO or is a model with a `target`."""
    rows, first = reader.queries.read(query, scope), query
    while isinstance(first, exp.SetOperation):
        first = first.this
    into = first.args.get("into") or exp.Into()
    if isinstance(into.this, exp.Table) and isinstance(into.this.this, exp.Identifier):
        yield from _define(into.this, rows, "create", ["TABLE"], reader, is_temporary=bool(into.args.get("temporary")))
        return
    rows = rows.under(_numbered(rows.row.slots)) if reader.dialect == "duckdb" else rows
    effect = reader.effect(target and Table(target.name), rows, "overwrite" if target else "unknown", "select")
    if target:
        reader.tables.define(target, effect.lineage.columns, partial=bool(rows.row.rests))
    yield effect.but(defines_table=not rows.row.rests) if target else effect


def _numbered(slots: Iterable[Slot]) -> Iterator[Slot]:
    """DuckDB stores a second column `a` as `a_1`, where other databases refuse it."""
    taken = set[str]()
    for slot in slots:
        if isinstance(slot, Field) and slot.name.lower() in taken:
            names = (f"{slot.name}_{number}" for number in count(1))
            slot = replace(slot, name=next(name for name in names if name.lower() not in taken))
        taken.add(slot.name.lower())
        yield slot


def _create(create: exp.Expr, reader: Reader, scope: Scope) -> Iterator[Effect]:
    kind, declared = _followed_kind(create, "DICTIONARY", "STAGE"), declared_columns(create.this)
    table, storage = table_in(create.this), list(storage_of(create, reader.dialect))
    is_temporary = bool(properties(create, exp.TemporaryProperty, exp.VolatileProperty))
    if not (rows := _filling(create, declared, reader, scope)):
        yield from _declare(create, declared, storage, reader, is_temporary=is_temporary) if kind != "STAGE" else ()
    elif into := properties(create, exp.ToTableProperty):
        # ClickHouse's materialized view is a standing insert into another table, whose columns it fills by name.
        yield reader.effect(reader.tables.table(into[0].this), rows, "append", "create")
    else:
        yield from _define(table, rows, change_of(create), storage, reader, is_temporary=is_temporary)


def _followed_kind(statement: exp.Expr, *others: str) -> str:
    if (kind := statement.text("kind").upper()) not in ("TABLE", "VIEW", *others):
        raise NotFollowedError
    return kind


def _filling(create: exp.Expr, declared: Columns, reader: Reader, scope: Scope) -> Rows | None:
    """The rows that it is made with. A stage stands for a folder, and one of ClickHouse's dictionaries for a table."""
    tables, kind = reader.tables, create.text("kind").upper()
    if kind == "STAGE" and (urls := paths(option(create, "url"))):
        tables.stages[tables.table(create.this).name] = urls[0].rstrip("/")
        return tables.scan(at_location(urls[0]))
    if kind == "DICTIONARY":
        is_local = any(each.text("kind").upper() == "CLICKHOUSE" for each in create.find_all(exp.DictProperty))
        if not (is_local and (source := paths(option(create, "table")))):
            raise NotFollowedError("what it reads is not known")
        whole = tables.scan(tables.named((*paths(option(create, "db")), *source)))
        return whole.under(map(whole.row.column, declared))
    if not (query := create.expression or (create.args.get("clone") or exp.Clone()).this):
        return None
    rows = reader.queries.read(query, scope).renamed(list(declared))
    rows = rows.under(_typed(slot, declared, reader.dialect) for slot in rows.row.slots)
    is_empty = any(each.args.get("no") for each in properties(create, exp.WithDataProperty))
    return rows.behind("WITH NO DATA") if is_empty else rows


def _typed(slot: Slot, declared: Columns, dialect: str) -> Slot:
    kind = declared.get(slot.name)
    return slot.holding(passing("as", slot.value, Literal(type_name(kind, dialect)))) if kind else slot


def _declare(
    create: exp.Expr, declared: Columns, storage: list[str], reader: Reader, *, is_temporary: bool
) -> Iterator[Effect]:
    """A table without rows, whose columns have nothing to explain yet. A temporary one may be a way to read files."""
    node, like, keys = table_in(create.this), create.find(exp.LikeProperty), keys_in(create, reader.dialect)
    declared |= dict.fromkeys(reader.schema(like.this) if like else ())
    for setting in properties(create, exp.PartitionedByProperty):
        declared |= {column.name: column.kind for column in setting.find_all(exp.ColumnDef)}
    if not (is_temporary or is_marked_temporary(node)):
        table = reader.tables.table(node)
        columns = tuple((reader.schema(node) if create.args.get("exists") else ()) or declared)
        reader.tables.define(table, columns)
        statement = Statement(
            table.name, change_of(create), columns=columns, defines_table=bool(columns), kind="create"
        )
        effect = Effect(reader.parsed, statement, storage=reader.with_lost(storage), declared=declared, keys=keys)
        yield effect.but(coverage=Coverage(partitioned_by=partitioned_by(create)), location=location_of(create))
    elif path := paths(option(create, "path")):
        reader.hold(node, reader.tables.scan(replace(at_location(path[0]), columns=tuple(declared))), storage)
    elif properties(create, exp.OptionsProperty) or not declared:
        slots: list[Slot] = [Field(name, Unknown(name)) for name in declared] or [Rest(Unknown("*"))]
        reader.hold(node, one_row().selecting(slots), storage)
    else:
        types = [f"{name.lower()} {type_name(kind, reader.dialect)}" for name, kind in declared.items() if kind]
        reader.hold(node, _empty(declared), [*storage, *types, *keys])


def _empty(columns: Columns) -> Rows:
    return Rows(NO_ROWS).under(Field(name, NULL) for name in columns)


def _define(
    node: exp.Expr, rows: Rows, change: Change, storage: Sequence[str] | None, reader: Reader, *, is_temporary: bool
) -> Iterator[Effect]:
    """Without `storage`, it is an ALTER that gives the table these rows."""
    if is_temporary or is_marked_temporary(node):
        reader.hold(node, rows, storage or ())
        return
    table, tree, spelling = reader.tables.table(node), node.root(), reader.queries.joins.spelling(node)
    effect = reader.effect(Table(table.name), rows, change, "create" if storage else "alter")
    reader.tables.define(table, () if rows.row.rests else effect.lineage.columns)
    keys = keys_in(tree.this, reader.dialect) if isinstance(tree, exp.Create) else ()
    yield effect._replace(storage=storage and [*storage, *filter(None, [spelling])], keys=keys).but(
        defines_table=not rows.row.rests,
        location=location_of(tree),
        is_view=tree.text("kind").upper() == "VIEW" and not properties(tree, exp.MaterializedProperty),
        coverage=replace(effect.lineage.coverage, partitioned_by=partitioned_by(tree)),
    )


def _drop(drop: exp.Expr, reader: Reader, _: Scope) -> Iterator[Effect]:
    _followed_kind(drop)
    # CASCADE takes the views on a table along, which a later CREATE does not bring back.
    others = [f"after DROP {role.upper()}" for role in left_over(drop, "kind", "tables", "exists", "materialized")]
    for table in drop.args["tables"]:
        yield from (effect._replace(storage=others) for effect in _dropped(table, reader))


def _dropped(node: exp.Expr, reader: Reader) -> Iterator[Effect]:
    if name := reader.tables.temporary_name(node):
        del reader.tables.temporary[name]
    elif reader.parsed.surroundings.is_stored and not is_marked_temporary(node):
        reader.notes.unfollowed["a definition drops nothing until it is run"] = None
    elif not is_marked_temporary(node):
        reader.tables.define(table := reader.tables.table(node), ())
        yield Effect(reader.parsed, Statement(table.name, "drop", kind="drop"))


def _alter(alter: exp.Expr, reader: Reader, scope: Scope) -> Iterator[Effect]:
    _followed_kind(alter)
    for action in [*given(alter, "actions"), *[alter] * does_more(alter)] or [alter]:
        held, table = reader.tables.temporary_name(alter.this), reader.tables.table(alter.this)
        if isinstance(action, exp.Query):
            rows = reader.queries.read(action, scope)
            yield from _define(alter.this, rows, "overwrite", None, reader, is_temporary=bool(held))
        elif isinstance(action, exp.AlterRename | exp.SwapTable):
            yield from _moved(alter.this, action, reader)
        elif held:
            reader.tables.temporary[held] = _with_other_columns(reader.tables.temporary[held], action, reader.dialect)
        elif (changes := column_changes(action, reader.dialect)) is None:
            rows = one_row().behind(reader.parsed.words, written=reader.parsed.text)
            yield reader.effect(table, rows, "unknown", "alter")
        elif (keys := keys_in(action, reader.dialect)) or changes:
            reader.tables.define(table, altered(table.columns, changes), table.partial or not table.columns)
            yield Effect(reader.parsed, altered=(table.name, changes), keys=reader.with_lost(keys))


def _moved(node: exp.Expr, action: exp.Expr, reader: Reader) -> Iterator[Effect]:
    """RENAME TO copies and drops. SWAP WITH copies both ways."""
    other, is_swap = action.this.copy(), isinstance(action, exp.SwapTable)
    if not other.db and not is_swap and reader.dialect in _RENAMES_IN_PLACE:
        other.args |= {part: node.args.get(part) for part in ("db", "catalog")}
    is_temporary, pairs = bool(reader.tables.temporary_name(node)), [(node, other), (other, node)][: 1 + is_swap]
    for old, new, rows in [(old, new, reader.present(old)) for old, new in pairs]:
        for effect in _define(new, rows, "overwrite", None, reader, is_temporary=is_temporary):
            yield effect._replace(renamed_from=reader.tables.table(old).name).but(is_view=False)
    yield from () if is_swap else _dropped(node, reader)


def _with_other_columns(rows: Rows, action: exp.Expr, dialect: str) -> Rows:
    """A temporary table after an ALTER."""
    slots = list(rows.row.slots)
    for old, new, _, _ in column_changes(action, dialect) or ():
        slots = [replace(slot, name=new or "") if slot.name.lower() == (old or "").lower() else slot for slot in slots]
        slots += [] if old else [Field(new or "", NULL)]
    return rows.reshaped(action.sql()).under(slot for slot in slots if slot.name)


def _cache(cache: exp.Expr, reader: Reader, scope: Scope) -> Iterable[Effect]:
    reader.hold(cache.this, reader.queries.read(cache.expression or cache.this, scope), ["TABLE"])
    return ()


def _table_variables(declare: exp.Expr, reader: Reader, _: Scope) -> Iterable[Effect]:
    for item in declare.expressions:
        if isinstance(schema := item.args.get("kind"), exp.Schema):
            reader.hold(exp.Table(this=item.this[0]), _empty(declared_columns(schema)), [reader.parsed.words])
    return ()


def _use(use: exp.Expr, reader: Reader, _: Scope) -> Iterable[Effect]:
    reader.tables.use(use)
    return ()


RULES: dict[type[exp.Expr], Rule] = {
    exp.Create: _create,
    exp.Drop: _drop,
    exp.Alter: _alter,
    exp.Cache: _cache,
    exp.Declare: _table_variables,
    exp.Use: _use,
}
