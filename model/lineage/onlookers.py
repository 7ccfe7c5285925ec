"""Jobs that read a table and write nothing, as a report does. No edge leads to them, yet a change may break them."""

import re
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp

from model.datasets.names import Name, Node
from model.errors import InvalidError
from model.sql.lexing import mentions
from model.sql.parsing import explaining_failures, parse

# What reads a temporary view has lineage of its own.
_DEFINES = re.compile(r"\s*(?:create|cache)\b", re.IGNORECASE)


class Onlooker(NamedTuple):
    """It `prepares` if its Spark application goes on to write from the table. Spark reports inferring a schema so."""

    job: Name
    sql: str | None
    dialect: str | None = None
    prepares: bool = False

    def uses(self, node: Node) -> bool | None:
        """Whether it uses a column's values, or any rows of a table. None if that cannot be told."""
        table, column = node
        if _DEFINES.match(self.sql) if self.sql else self.prepares:
            return False
        if column is None:
            return True
        if not self.sql:
            return None
        if mentions(self.sql, column.partition(".")[0]):
            return True
        # Through a view, the column may go by any name.
        is_direct = mentions(self.sql, re.split(r"[./]", table.name)[-1])
        return _takes_unnamed_columns(self.sql, self.dialect) if is_direct else None


@lru_cache(maxsize=64)
def _takes_unnamed_columns(sql: str, dialect: str | None) -> bool | None:
    try:
        with explaining_failures():
            trees = [parsed.tree for parsed in parse(sql, dialect)]
    except InvalidError:
        return None
    nodes = [node for tree in trees if tree for node in tree.walk()]
    if any(isinstance(node, exp.Star) and not isinstance(node.parent, exp.Count) for node in nodes):
        return True
    tables = {node.alias_or_name.lower() for node in nodes if isinstance(node, exp.Table)}
    return None if not (tables and all(trees)) or any(_may_take_any(node, tables) for node in nodes) else False


def _may_take_any(node: exp.Expr, tables: set[str]) -> bool:
    match node:
        case exp.Table():  # Outside a SELECT, or with other names for its columns.
            return not node.parent_select or bool(node.alias_column_names)
        case exp.Column():  # A whole row, as in `to_json(t)`.
            return not node.table and node.name.lower() in tables
        case exp.Join():
            return node.method == "NATURAL"
    return isinstance(node, exp.Columns | exp.PositionalColumn)
