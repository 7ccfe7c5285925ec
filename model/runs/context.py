"""What interpreting one run may ask about the world beyond it."""

from collections.abc import Hashable, Iterable
from typing import Protocol

from model.cache import Memo
from model.datasets.known_columns import KnownColumns
from model.datasets.mapping import Keyed, Table
from model.datasets.names import Name
from model.runs.clues import Clue


class RunContext(KnownColumns, Protocol):
    """Whoever answers must interpret the run again when an answer changes."""

    # To be emptied whenever a name comes to mean another dataset.
    mappings: Memo[Hashable, Keyed]

    def resolve(self, name: Name) -> Name: ...

    def columns(self, dataset: Name) -> tuple[str, ...]: ...

    def catalog_tables(self, last_part: str) -> list[Table]:
        """The tables of Spark's catalogs, anywhere in the store, whose names end so."""

    def tables_called(self, last_part: str) -> list[Table]:
        """The same of all tables that an event names."""

    def exists(self, name: Name) -> bool: ...

    def read_around(self, started: int, ended: int) -> list[Name]:
        """The inputs of the streaming siblings that were running at `started`, and of those that staged data since."""

    def children_clues(self, leaves: Iterable[str]) -> dict[str, Clue]: ...

    def sibling_clues(self, leaves: Iterable[str]) -> dict[str, Clue]: ...
