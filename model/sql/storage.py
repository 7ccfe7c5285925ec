"""What CREATE, COPY and their kin say of where and how rows are kept."""

from collections.abc import Iterator

from sqlglot import exp

from model.datasets.names import Name
from model.sql.commands import HARMLESS_PROPERTY
from model.sql.constraints import constraints_of, is_harmless
from model.sql.lexing import has_placeholder
from model.sql.syntax import columns_after, entries, left_over, members_of, properties
from model.sql.tables import at_location

# These decide who sees a table, how fast it is read or how long it is kept, and nothing about its rows.
_HARMLESS = (
    *(exp.Cluster, exp.ClusterProperty, exp.CopyGrantsProperty, exp.DistKeyProperty, exp.DistStyleProperty),
    *(exp.SchemaCommentProperty, exp.SecureProperty, exp.SortKeyProperty, exp.TransientProperty, exp.UnloggedProperty),
)
_OF_A_CREATE = (
    *("this", "kind", "expression", "clone", "properties", "with_"),
    *("replace", "exists", "indexes", "no_schema_binding"),
)
_COLUMNS = (exp.ColumnDef, exp.Identifier, exp.Column)
UNLESS_THERE = "IF NOT EXISTS"

Columns = dict[str, exp.DataType | None]


def storage_of(create: exp.Expr, dialect: str) -> Iterator[str]:
    """Each thing that a CREATE says besides its query and its columns' names and types, unless it is harmless."""
    yield create.text("kind").upper()
    yield from [UNLESS_THERE] if create.args.get("exists") else ()
    listed = columns_after(create.this)
    for column in listed:
        if isinstance(column, exp.ColumnDef) and (constraints := constraints_of(column, dialect)):
            yield f"{column.name.lower()} {constraints}"
    others = [entry for entry in listed if not (isinstance(entry, _COLUMNS) or is_harmless(entry, dialect))]
    for each in (*entries(create, "properties"), *others):
        if not (isinstance(each, _HARMLESS) or (type(each) is exp.Property and HARMLESS_PROPERTY.fullmatch(each.name))):
            yield each.sql(dialect, comments=False) or each.sql(comments=False) or repr(each)
    for role in left_over(create, *_OF_A_CREATE):
        yield f"{role} {create.args[role]}"


def option(statement: exp.Expr, *names: str) -> exp.Expr | None:
    """The value of `name = value`, wherever in the statement's options it stands."""
    nodes = statement.walk(prune=lambda node: isinstance(node, exp.Query))
    pairs = (node for node in nodes if isinstance(node, exp.Property | exp.DictSubProperty))
    return next((pair.args.get("value") for pair in pairs if pair.name.lower() in names), None)


def paths(value: exp.Expr | None) -> list[str]:
    return [each.name for each in value.find_all(exp.Literal) if each.is_string] if value else []


def declared_columns(target: exp.Expr) -> Columns:
    return {entry.name: entry.args.get("kind") for entry in columns_after(target) if isinstance(entry, _COLUMNS)}


def partitioned_by(create: exp.Expr) -> tuple[str, ...]:
    """Only plain columns, since a partition by `days(at)` is not named after the values of `at`."""
    clauses = (each.this for each in properties(create, exp.PartitionedByProperty))
    keys = (key for each in clauses for key in columns_after(each) or members_of(each))
    return tuple(key.name.lower() for key in keys if isinstance(key, _COLUMNS))


def location_of(create: exp.Expr) -> Name | None:
    stated = next((each.this for each in properties(create, exp.LocationProperty)), None)
    found = [*paths(stated), *paths(option(create, "path", "location", "external_location"))]
    return at_location(found[0]).name if found and "/" in found[0] and not has_placeholder(found[0]) else None
