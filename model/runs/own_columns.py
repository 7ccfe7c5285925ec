"""The columns that an INSERT, UPDATE, DELETE or MERGE needs of the table that it changes."""

import re
from collections.abc import Iterator, Sequence

from model.datasets.names import Name
from model.sql import Statement

_CHANGES_ROWS = ("delete", "insert", "merge", "update")
_NOT_IN_THE_LINEAGE = re.compile(r"\b(?:on\s+conflict|returning)\b", re.IGNORECASE)
_RETURNS_ALL = re.compile(r"(?:\breturning|[,.])\s*\*", re.IGNORECASE)


def own_columns(table: Name, statements: Sequence[Statement], known: Sequence[str]) -> Iterator[str]:
    """Those that an INSERT lists are only written, and the check asks a table's writers for them."""
    for statement in (each for each in statements if each.kind in _CHANGES_ROWS):
        text = statement.text.lower()
        yield from (column for use in statement.uses if use.table == table for column in use.columns)
        yield from (c for c in statement.columns if statement.kind != "insert" or not _names(text, c))
        if last := _NOT_IN_THE_LINEAGE.search(text):
            tail = text[last.start() :]
            yield from (column for column in known if _RETURNS_ALL.search(tail) or _names(tail, column))


def _names(text: str, column: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(column.lower())}(?!\w)", text))
