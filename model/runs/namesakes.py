"""Which table a short name in a run's SQL means, where it fits several that the run lists.

It is the one that the SQL does not also spell out, or else the one that the column lineage names. In the latter case
the others were not read.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from model import sql
from model.datasets.mapping import Table
from model.datasets.names import Name
from model.datasets.table_names import table_among


class Meaning(NamedTuple):
    table: Name
    # Airflow looks a short name up in every schema, and lists each match as an input.
    not_read: frozenset[Name] = frozenset()


def has_namesakes(tables: Collection[Name]) -> bool:
    return len({_last_part(table) for table in tables}) < len(tables)


def meanings(
    script: Sequence[sql.Statement], inputs: Sequence[Table], outputs: Sequence[Table], traced: Collection[Name]
) -> dict[Name, Meaning]:
    """By the name as it was typed. `traced` are the tables that the run's column lineage names."""
    read, written = {name for s in script for name in s.sources}, {s.target for s in script if s.target}
    unplaced = [name for name in read | written if not name.namespace]
    found = {}
    for typed in unplaced:
        parts, candidates = tuple(typed.name.split(".")), outputs if typed in written else inputs
        fitting = {table.name for table in candidates if table_among([table], parts).name.namespace}
        # Whoever spells one of them out means another by the short name.
        likely = fitting - read - written or fitting
        likely = likely.intersection(traced) or likely if typed not in written else likely
        if len(likely) == 1 and sum(_last_part(name) == _last_part(typed) for name in unplaced) == 1:
            is_proven = typed not in written and likely <= set(traced) and all(s.is_whole for s in script)
            found[typed] = Meaning(min(likely), frozenset(fitting - likely - read if is_proven else ()))
    return found


def _last_part(table: Name) -> str:
    return table.name.rpartition(".")[2].lower()
