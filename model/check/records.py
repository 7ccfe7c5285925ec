"""What the check is asked, what it needs to know of the recorded lineage, and what it finds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from model.datasets.mapping import Flow, Mapping, Table
from model.datasets.names import Name, Node
from model.dbt.settings import Settings
from model.output.check import ChangeKind, DoubtKind
from model.sql import Statement


class Model(NamedTuple):
    """A table of a dbt project, with its compiled code if it has any."""

    table: Table
    code: str | None
    is_python: bool = False


class Proposal(NamedTuple):
    """Scripts, or a project's models with each after those that it reads. `target` is that of a bare SELECT."""

    dialect: str | None
    scripts: Sequence[str] = ()
    target: Table | None = None
    models: Sequence[Model] = ()
    # The tables of models that the project no longer has.
    deleted: Sequence[Name] = ()
    # With the columns that their files have now.
    seeds: Sequence[Table] = ()
    # The id of the dbt command that compiled the models.
    invocation: str | None = None
    settings: Sequence[tuple[Name, Settings]] = ()


class Writer(NamedTuple):
    """One job's standing writes of a table. `code` is the SQL of its latest run, if that sent any."""

    jobs: tuple[Name | None, ...]
    integration: str | None
    code: tuple[str, ...]
    dialect: str | None
    sources: tuple[Table, ...]
    flows: tuple[Flow, ...]


class Records(Protocol):
    def find_table(self, parts: tuple[str, ...]) -> Table: ...

    def table(self, name: Name) -> Table | None:
        """None unless an event names it."""

    def type_of(self, name: Name, column: str) -> str | None: ...

    def writers(self, name: Name) -> list[Writer]:
        """Latest first."""

    def readers(self, name: Name) -> list[Name]:
        """The tables that it feeds."""

    def columns_read(self, name: Name) -> list[str]: ...

    def settings(self, names: Collection[Name]) -> dict[Name, Settings]:
        """Those of dbt, for the tables that an event names."""


class Difference(NamedTuple):
    """Without a column, it is the table that goes, or its rows that change."""

    node: Node
    kind: ChangeKind
    before: str | None = None
    after: str | None = None

    @property
    def is_removal(self) -> bool:
        return self.kind in ("dropped", "renamed")


class Uncertainty(NamedTuple):
    """One that is `if_used` counts only if something uses the place that it is at."""

    kind: DoubtKind
    reason: str
    at: Node | None = None
    may_break: bool = True
    if_used: bool = False


class Rewrite(NamedTuple):
    """How a table would be made, in place of what these jobs now write."""

    replaces: tuple[Name | None, ...]
    mappings: list[Mapping]


@dataclass
class Findings:
    differences: list[Difference] = field(default_factory=list)
    doubts: list[Uncertainty] = field(default_factory=list)
    added: list[Node] = field(default_factory=list)
    # For a column or a table that goes, the jobs whose SQL stays as it is and still writes it by name.
    writers: dict[Node, list[Name]] = field(default_factory=dict)
    rewrites: dict[Name, Rewrite] = field(default_factory=dict)
    statements: list[Statement] = field(default_factory=list)
