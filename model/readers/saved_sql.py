"""What the SQL that people save in a dashboard tool needs: a whole query, or an expression over one table."""

import re
from collections.abc import Collection
from typing import NamedTuple

from model.datasets.mapping import Table
from model.datasets.names import Name
from model.errors import InvalidError
from model.events.findings import StatedUse
from model.readers.boards import Needs, united
from model.readers.connections import Connection
from model.sql import Statement, analyse

# It stands where a template puts text that is not known.
UNKNOWN = "\u01c2\u01c2"
_OWN = "upriver_own_table"
_AFTER_FROM = re.compile(r"\b(?:from|join)\s++(?!lateral\b)([\w$.-]++)(?!\s*\()", re.IGNORECASE)
_NO_TABLE = re.compile(r"\b(?:extract\s*\(\s*\w+|distinct)\s+from\b", re.IGNORECASE)
_NAMES_A_CTE = re.compile(r"\b(\w++)\s++as\s*+\(", re.IGNORECASE)


class Sql(NamedTuple):
    """With a `doubt`, the `text` is only a guess at what a template makes of the `template`."""

    text: str
    template: str = ""
    doubt: str | None = None


def tables_of_query(sql: Sql, connection: Connection) -> Needs:
    """Lineage tells the columns, so this has only the doubts."""
    return {table: StatedUse(doubt=use.doubt) for table, use in _needs(sql, sql.text, None, connection).items()}


def needs_of_expression(sql: Sql, table: Table, alias: str, connection: Connection) -> Needs:
    """A subquery may need other tables too."""
    from sqlglot import exp

    quoted = exp.to_identifier(alias, quoted=True).sql(connection.dialect)
    needs = _needs(sql, f"select ({sql.text}\n) as result from {_OWN} as {quoted}", table, connection)
    if len(needs) == 1:
        return needs
    # A bare name in a subquery is the outer table's, unless the inner one has such a column.
    inner = [(other, name.lower()) for other, use in needs.items() if other != table.name for name in use.columns]
    unsure = {name for other, name in inner if name not in connection.columns_of(other)}
    words = _words(sql.text) - {name for _, name in inner} | unsure
    return united([needs, {table.name: StatedUse(tuple(c for c in table.columns if c.lower() in words))}])


def _needs(sql: Sql, query: str, own: Table | None, connection: Connection) -> Needs:
    def find(parts: tuple[str, ...]) -> Table:
        return own if own and parts[-1] == _OWN else Table(connection.typed(parts))

    statements: list[Statement] = []
    try:
        statements = analyse(query, connection.dialect, find)
    except InvalidError:
        doubt = sql.doubt or "SQL in it is not understood"
    else:
        is_whole = statements and all(statement.is_whole for statement in statements)
        doubt = sql.doubt or ("" if is_whole else "SQL in it is not understood")
    uses = [use for statement in statements for use in statement.uses if UNKNOWN not in use.table.name]
    found = [
        {
            use.table: StatedUse(
                tuple(column for column in use.columns if UNKNOWN not in column),
                doubt or ("SQL in it takes whole rows" if own and use.possibly_all else None),
            )
        }
        for use in uses
    ]
    guessed = _tables_maybe_in(sql, connection) if doubt else ()
    return united([*found, dict.fromkeys((*guessed, *([own.name] if own else ())), StatedUse(doubt=doubt or None))])


def _tables_maybe_in(sql: Sql, connection: Connection) -> Collection[Name]:
    """Those after FROM, and every known one that it mentions. A name that a template makes may be any that fits."""
    text = _NO_TABLE.sub("", re.sub(r'["`\[\]]', "", sql.text))
    ctes = {name.lower() for name in _NAMES_A_CTE.findall(text)}
    found = connection.called(_words(f"{text} {sql.template}")) if _AFTER_FROM.search(text) else set()
    for typed in _AFTER_FROM.findall(text):
        if UNKNOWN in typed:
            pieces = typed.rpartition(".")[2].split(UNKNOWN)
            found |= connection.like(re.compile(".*".join(map(re.escape, pieces)), re.IGNORECASE))
        elif typed.lower() not in ctes:
            found.add(connection.typed(typed.split(".")))
    return found


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
