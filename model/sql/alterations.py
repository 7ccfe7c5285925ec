"""What the actions of an ALTER do to a table's columns."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlglot import exp

from model.sql.constraints import constraints_of, is_harmless, is_harmless_to_drop
from model.sql.syntax import given, left_over

_OF_AN_ALTER = (
    *("this", "kind", "actions", "options"),
    *("exists", "only", "not_valid", "check", "cascade", "iceberg", "cluster"),
)
_HOW_IT_RUNS = (exp.AlgorithmProperty, exp.LockProperty)
_ONLY_TUNE = (exp.AlterDistStyle, exp.AlterIndex, exp.AlterSortKey, exp.RenameIndex)


class ColumnChange(NamedTuple):
    """An added column has no `old` name, and a dropped one no `new`. A struct's member has a dotted name."""

    old: str | None
    new: str | None
    type: exp.DataType | None = None
    # What else gives it other values, as `USING cents / 100` or a default does.
    computed: str | None = None


def column_changes(action: exp.Expr, dialect: str) -> list[ColumnChange] | None:
    """None for an action that may change the table's rows."""
    match action:
        case exp.ColumnDef() | exp.Schema():
            columns = action.expressions if isinstance(action, exp.Schema) else [action]
            added = [ColumnChange(None, _name(column.this), column.args.get("kind")) for column in columns]
            return None if any(_upsets_writers(column, dialect) for column in columns) else added
        case exp.Drop() | exp.DropPrimaryKey():
            if "COLUMN" not in action.text("kind"):
                return [] if is_harmless_to_drop(action, dialect) else None
            listed = [name for entry in given(action, "tables") for name in entry.expressions or [entry]]
            return [ColumnChange(_name(name), None) for name in listed]
        case exp.RenameColumn():
            return [ColumnChange(_name(action.this), _name(action.args["to"]))]
        case exp.AlterColumn():
            name, using = _name(action.this), action.args.get("using")
            is_cast = isinstance(using, exp.Cast) and using.to == action.args.get("dtype")
            value = using and (using.this if is_cast else using)
            is_itself = isinstance(value, exp.Column) and _name(value).lower() == name.lower()
            harmless = ("allow_null", "drop") if "allow_null" in left_over(action) else ()
            others = left_over(
                action, "this", "dtype", "rename_to", "comment", "exists", *harmless, "using" * bool(is_itself)
            )
            new = _name(action.args.get("rename_to") or action.this)
            return [ColumnChange(name, new, action.args.get("dtype"), (using or action).sql() if others else None)]
        case exp.ModifyColumn():
            new, old = action.this, action.args.get("rename_from") or action.this.this
            return [ColumnChange(_name(old), _name(new.this), new.kind, constraints_of(new, dialect))]
    return [] if isinstance(action, _ONLY_TUNE) or is_harmless(action, dialect) else None


def does_more(alter: exp.Expr) -> bool:
    """Than its actions' changes of columns say, as another ENGINE or a column that moves does."""
    options = (each for each in given(alter, "options") if not isinstance(each, _HOW_IT_RUNS))
    moved = (each for each in alter.find_all(exp.ModifyColumn) if each.this.args.get("position"))
    return any([*options, *moved, *left_over(alter, *_OF_AN_ALTER)])


def _upsets_writers(column: exp.Expr, dialect: str) -> bool:
    """FIRST and AFTER move the columns that others fill by their places, and NOT NULL needs a value."""
    is_required = any(not each.args.get("allow_null") for each in column.find_all(exp.NotNullColumnConstraint))
    return bool(column.args.get("position")) or (is_required and not constraints_of(column, dialect))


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
