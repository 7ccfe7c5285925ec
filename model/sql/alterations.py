"""What the actions of an ALTER do to a table's columns."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlglot import exp

from model.sql.syntax import given, left_over

# These change no row, now or in a later write, though that may fail.
_HARMLESS = (exp.AlterDistStyle, exp.AlterIndex, exp.AlterSortKey, exp.DropPrimaryKey, exp.RenameIndex)
_HARMLESS_CONSTRAINTS = (
    *(exp.CheckColumnConstraint, exp.CommentColumnConstraint, exp.EncodeColumnConstraint, exp.NotNullColumnConstraint),
    *(exp.PrimaryKeyColumnConstraint, exp.UniqueColumnConstraint),
)
_KEYS = (exp.ExcludeColumnConstraint, exp.PrimaryKey, exp.PrimaryKeyColumnConstraint, exp.UniqueColumnConstraint)


class ColumnChange(NamedTuple):
    """An added column has no `old` name, and a dropped one no `new`. A struct's member has a dotted name."""

    old: str | None
    new: str | None
    type: exp.DataType | None = None
    # What else gives it other values, as `USING cents / 100` or a default does.
    computed: str | None = None


def column_changes(action: exp.Expr) -> list[ColumnChange] | None:
    """None for an action that may change the table's rows."""
    match action:
        case exp.ColumnDef() | exp.Schema():
            columns = action.expressions if isinstance(action, exp.Schema) else [action]
            added = [ColumnChange(None, _name(column.this), column.args.get("kind")) for column in columns]
            return None if any(map(_upsets_writers, columns)) else added
        case exp.Drop():
            if "COLUMN" not in (action.kind or ""):
                return [] if action.kind in ("CONSTRAINT", "INDEX", "KEY") else None
            listed = [name for entry in given(action, "tables") for name in entry.expressions or [entry]]
            return [ColumnChange(_name(name), None) for name in listed]
        case exp.RenameColumn():
            return [ColumnChange(_name(action.this), _name(action.args["to"]))]
        case exp.AlterColumn():
            name, using = _name(action.this), action.args.get("using")
            is_itself = using and _name(using.this if isinstance(using, exp.Cast) else using).lower() == name.lower()
            harmless = ("allow_null", "drop") if "allow_null" in left_over(action) else ()
            others = left_over(
                action, "this", "dtype", "rename_to", "comment", "exists", *harmless, "using" * bool(is_itself)
            )
            new = _name(action.args.get("rename_to") or action.this)
            return [ColumnChange(name, new, action.args.get("dtype"), (using or action).sql() if others else None)]
        case exp.ModifyColumn():
            new, old = action.this, action.args.get("rename_from") or action.this.this
            return [ColumnChange(_name(old), _name(new.this), new.kind, constraints_of(new))]
    is_plain_constraint = isinstance(action, exp.AddConstraint) and not writes_by_itself(action)
    return [] if isinstance(action, _HARMLESS) or is_plain_constraint else None


def keys_in(node: exp.Expr) -> list[str]:
    """What a CREATE or an action says of unique keys. They decide which rows an upsert replaces or leaves out."""
    if isinstance(node, exp.Drop | exp.DropPrimaryKey):
        return [] if "COLUMN" in node.text("kind") else [node.sql(comments=False)]
    found = ((key.find_ancestor(exp.ColumnDef), key.sql(comments=False)) for key in node.find_all(*_KEYS))
    return [f"{column.name.lower()} {key}" if column else key for column, key in found]


def _upsets_writers(column: exp.Expr) -> bool:
    """FIRST and AFTER move the columns that others fill by their places, and NOT NULL needs a value."""
    is_required = any(not each.args.get("allow_null") for each in column.find_all(exp.NotNullColumnConstraint))
    return bool(column.args.get("position")) or (is_required and not constraints_of(column))


def constraints_of(column: exp.Expr) -> str | None:
    """Those that may give a column values, as a default does."""
    counted = (c for c in given(column, "constraints") if not isinstance(c.args.get("kind"), _HARMLESS_CONSTRAINTS))
    return " ".join(each.sql(comments=False) for each in counted) or None


def writes_by_itself(constraint: exp.Expr) -> bool:
    """As `ON DELETE CASCADE` and a default do."""
    has_options = any(node.args.get(role) for node in constraint.walk() for role in ("options", "delete", "update"))
    return has_options or bool(constraint.find(exp.DefaultColumnConstraint))


def altered(columns: Sequence[str], changes: Iterable[ColumnChange]) -> list[str]:
    names: list[str | None] = list(columns)
    for old, new, _, _ in changes:
        if old is None:
            names += [new] if "." not in (new or "") else []
        else:
            names = [new if name and name.lower() == old.lower() != (new or "").lower() else name for name in names]
    return list(dict.fromkeys(filter(None, names)))


def _name(node: exp.Expr) -> str:
    return ".".join(part.name for part in node.parts) if isinstance(node, exp.Column | exp.Dot) else node.name
