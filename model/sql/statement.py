"""What SQL analysis answers with."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from model.datasets.mapping import Field, Flow, Gap, Mapping, Reason, Table, Use
from model.datasets.names import Name
from model.datasets.partitions import Coverage

Change = Literal["append", "overwrite", "create", "drop", "unknown"]
# An upsert is a `merge`. A statement of kind `other` was not followed, and is a gap on the tables that it names.
Kind = Literal["select", "insert", "merge", "update", "delete", "truncate", "create", "alter", "drop", "other"]

# From the unquoted parts of a table's name to the table, whose columns are empty if they are not known.
FindTable = Callable[[tuple[str, ...]], Table]


class Statement(Struct, frozen=True):
    """One write, or without a `target` one read. SQL that writes several tables gives one for each.

    `columns` are top-level names. At either end of a flow, a struct's member has a dotted name: `address.city`.
    """

    target: Name | None
    change: Change
    partitions: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    sources: tuple[Name, ...] = ()
    flows: tuple[Flow, ...] = ()
    gaps: tuple[Gap, ...] = ()
    text: str = ""
    # Whether `columns` are the target's whole schema from here on.
    defines_table: bool = False
    kind: Kind = "other"
    # What was not understood or not looked into. Unless it is empty, the script may read or write more than is said.
    unfollowed: tuple[str, ...] = ()
    # For each `*` that could not be expanded: a table whose other columns pass through, but for these in lower case.
    stars: tuple[tuple[Name, frozenset[str]], ...] = ()
    # Whether those columns have other sources too, as in a UNION.
    stars_are_mixed: bool = False
    # Where the data names some columns and all of those are made alike: the flows into any one of them.
    into_unnamed: tuple[Flow, ...] = ()
    # The columns of stored tables that it names, whether or not they reach the result.
    named: frozenset[tuple[Name, str]] = frozenset()
    # The names, in lower case, that it has for columns of no table in particular.
    unplaced: frozenset[str] = frozenset()
    # The names, in lower case, that it gives to NULL, and those of its columns that it gives no name.
    nulls: frozenset[str] = frozenset()
    unnamed: frozenset[str] = frozenset()
    # What it needs of each stored table that it reads.
    uses: tuple[Use, ...] = ()
    coverage: Coverage = Coverage()
    # Whether it replaces the partitions that its rows fall into. Its `change` is `append`, as those are not known.
    dynamic_overwrite: bool = False
    # Whether it defines a view that holds no rows of its own.
    is_view: bool = False
    # The folder that it puts its table in, which is another name for that table.
    location: Name | None = None
    # Whether it fills a table of unknown schema by position, so that its `columns` are only those of its select list.
    guesses_columns: bool = False

    @property
    def is_whole(self) -> bool:
        return not self.unfollowed

    def not_yet_run(self) -> "Statement":
        """A definition says what may flow. Until it is run, nothing has been overwritten."""
        change: Change = "append" if self.change == "append" else "unknown"
        return replace(self, change=change, partitions=(), defines_table=False, dynamic_overwrite=False)

    def mapping(self, target: Name) -> Mapping:
        return Mapping(
            target,
            tuple((source, "sql") for source in self.sources),
            self.flows,
            self.gaps,
            tuple(map(Field, self.columns)),
            Reason.AMBIGUOUS if self.flows or self.gaps else None,
            guesses_columns=self.guesses_columns,
        )
