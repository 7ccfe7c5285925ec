"""Lineage from SQL text, without running it.

SQLGlot and the OpenLineage client each take a good part of a second to import, so they are loaded on first use.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from model.datasets.names import Name
from model.errors import InvalidError
from model.sql.statement import FindTable, Statement

__all__ = ["PRODUCER", "Statement", "analyse", "as_events", "plain_mode"]

PRODUCER = "urn:upriver:sql"

_UNDOES = re.compile(r"(?:ROLLBACK|ABORT)(?: WORK| TRANSACTION)?$")
_MAY_WRITE = re.compile(r"\b(?:insert|replace|truncate|overwrite)\b", re.IGNORECASE)


def analyse(sql: str, dialect: str | None, find_table: FindTable) -> list[Statement]:
    """What each statement of a script reads and writes. Raises `InvalidError` for SQL that cannot be understood."""
    from model.sql.parsing import explaining_failures, parse
    from model.sql.script import Script

    with explaining_failures():
        script = Script(dialect, find_table)
        statements: list[Statement] = []
        committed = 0
        for parsed in parse(sql, dialect):
            statements += [effect.statement for effect in script.run(parsed) if effect.statement]
            if parsed.role == "transaction":
                committed = len(statements)
            elif parsed.role == "control" and _UNDOES.match(parsed.words) and not parsed.surroundings.is_procedural:
                statements[committed:] = [
                    each.not_yet_run() for each in statements[committed:] if each.change != "drop"
                ]
        return statements + script.last_needs(statements)


def plain_mode(sql: str, dialect: str | None) -> Literal["append", "overwrite"] | None:
    """The mode of SQL that is one statement and plainly appends or overwrites."""
    if not _MAY_WRITE.search(sql):
        return None
    from model.sql.changes import mode_of
    from model.sql.parsing import explaining_failures, parse

    try:
        with explaining_failures():
            match [parsed for parsed in parse(sql, dialect) if parsed.role in ("data", "unfollowed")]:
                case [only] if only.tree and not only.surroundings.is_procedural:
                    return mode_of(only.tree)
            return None
    except InvalidError:
        return None


def as_events(
    statements: Sequence[Statement], job: Name, time: datetime, dialect: str | None, script: str
) -> list[dict[str, Any]]:
    """The OpenLineage events of one run of a script."""
    from model.sql.events import script_events

    return script_events(statements, job, time, dialect, script)
