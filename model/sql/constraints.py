"""A constraint is harmless where all that it can do is make a write fail."""

from sqlglot import exp

from model.sql.rewriting import HIVE_FAMILY
from model.sql.syntax import given

# Elsewhere a key may merge rows or number them, and NOT NULL may store a zero.
_ONLY_REFUSE = HIVE_FAMILY | {
    *("", "athena", "bigquery", "duckdb", "fabric", "mysql", "oracle", "postgres", "presto", "redshift", "snowflake"),
    *("teradata", "trino", "tsql"),
}
_REMARKS = (exp.CommentColumnConstraint, exp.EncodeColumnConstraint, exp.IndexColumnConstraint)
_KEYS = (exp.ExcludeColumnConstraint, exp.PrimaryKey, exp.PrimaryKeyColumnConstraint, exp.UniqueColumnConstraint)
_TESTS = (exp.Check, exp.CheckColumnConstraint, exp.ForeignKey, exp.NotNullColumnConstraint, exp.Reference)
_PARTS = (exp.AddConstraint, exp.ClusteredColumnConstraint, exp.Constraint, exp.NonClusteredColumnConstraint)


def is_harmless(constraint: exp.Expr, dialect: str) -> bool:
    """`ON DELETE CASCADE`, `ON CONFLICT IGNORE` and a default are not, as they decide on rows by themselves."""
    match constraint:
        case exp.AddConstraint() | exp.Constraint():
            return all(is_harmless(each, dialect) for each in constraint.expressions)
        case exp.Properties():  # Those of T-SQL's index behind a key.
            return not any(
                each.name.lower() == "ignore_dup_key" and each.text("value").upper() != "OFF"
                for each in constraint.expressions
            )
    acts = any(
        node.args.get(role) for node in constraint.walk() for role in ("options", "delete", "update", "on_conflict")
    )
    only_refuses = isinstance(constraint, (*_KEYS, *_TESTS, *_PARTS)) and dialect in _ONLY_REFUSE and not acts
    return only_refuses or isinstance(constraint, _REMARKS)


def is_harmless_to_drop(drop: exp.Expr, dialect: str) -> bool:
    """Only its name is known. In T-SQL, a default is a constraint too."""
    kind = "KEY" if isinstance(drop, exp.DropPrimaryKey) else drop.text("kind")
    kinds = ("INDEX", "KEY") if dialect in ("fabric", "tsql") else ("CONSTRAINT", "INDEX", "KEY")
    return kind in kinds and dialect in _ONLY_REFUSE and not drop.args.get("cascade")


def constraints_of(column: exp.Expr, dialect: str) -> str | None:
    """Those of a column that may decide on its values."""
    counted = (each for each in given(column, "constraints") if not is_harmless(each.args.get("kind") or each, dialect))
    return " ".join(each.sql(comments=False) for each in counted) or None


def keys_in(node: exp.Expr, dialect: str) -> list[str]:
    """What a CREATE or an action says of the constraints by which an upsert replaces rows or leaves them out."""
    if isinstance(node, exp.Drop | exp.DropPrimaryKey):
        return [] if "COLUMN" in node.text("kind") else [node.sql(comments=False)]
    keys = node.find_all(*_KEYS, *(_TESTS if dialect == "mysql" else ()))  # Its INSERT IGNORE gets round any.
    found = ((key.find_ancestor(exp.ColumnDef), key.sql(comments=False)) for key in keys)
    return [f"{column.name.lower()} {key}" if column else key for column, key in found]
