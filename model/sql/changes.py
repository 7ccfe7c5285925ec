"""How a statement changes its target, as far as its syntax says."""

from typing import Literal

from sqlglot import exp

from model.sql.statement import Change, Kind
from model.sql.syntax import entries, given, table_in

_KINDS: dict[type[exp.Expr], Kind] = {
    exp.Insert: "insert",
    exp.Merge: "merge",
    exp.Update: "update",
    exp.Delete: "delete",
    exp.TruncateTable: "truncate",
}


def kind_of(tree: exp.Expr) -> Kind:
    if isinstance(tree, exp.Insert) and _replaces_some_rows(tree):
        return "merge"
    return _KINDS[type(tree)]


def change_of(tree: exp.Expr) -> Change:
    if isinstance(tree, exp.Create):
        return "overwrite" if tree.args.get("replace") else "create"
    if isinstance(tree, exp.TruncateTable):
        return "append" if dynamic_partition(tree) else "overwrite"
    if not isinstance(tree, exp.Insert | exp.LoadData) or _replaces_some_rows(tree):
        return "unknown"
    # Which partitions a dynamic overwrite replaces depends on the data, so no earlier write is known to be gone.
    return "overwrite" if tree.args.get("overwrite") and not dynamic_partition(tree) else "append"


def mode_of(tree: exp.Expr) -> Literal["append", "overwrite"] | None:
    if isinstance(tree, exp.MultitableInserts) and len(tree.expressions) == 1:
        tree = tree.expressions[0]
    if isinstance(tree, exp.Create) and (tree.kind not in ("TABLE", "VIEW") or tree.find(exp.TemporaryProperty)):
        return None
    match change_of(tree):
        case "overwrite":
            return "append" if static_partition(tree) else "overwrite"
        case "append":
            return "append"
    return None


def static_partition(tree: exp.Expr) -> dict[str, str]:
    return {
        part.this.name: part.expression.name or part.expression.sql()
        for part in partition_clause(tree)
        if isinstance(part, exp.EQ)
    }


def dynamic_partition(tree: exp.Expr) -> list[str]:
    return [part.name for part in partition_clause(tree) if not isinstance(part, exp.EQ)]


def partition_clause(tree: exp.Expr) -> list[exp.Expr]:
    is_of_table = not tree.args.get("partition") and isinstance(table_in(tree.this), exp.Table)
    return entries(table_in(tree.this) if is_of_table else tree, "partition")


def _replaces_some_rows(insert: exp.Expr) -> bool:
    is_replace = str(insert.args.get("alternative")).upper() == "REPLACE"
    return is_replace or bool(entries(insert, "conflict") or given(insert, "where", "using"))
