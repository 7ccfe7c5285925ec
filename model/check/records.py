"""What the check is asked, what it needs to know of the recorded lineage, and what it finds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from model.datasets.conventions import letters
from model.datasets.mapping import Flow, Mapping, Table
from model.datasets.names import Name, Node
from model.dbt.settings import Settings
from model.lineage.uses import RecordedUse
from model.output.check import ChangeKind, DoubtKind
from model.sql.statement import FindTable, Statement

if TYPE_CHECKING:
    from model.sql.parsing import Parsed


class Model(NamedTuple):
    """A table of a dbt project, with its compiled code if it has any."""

    table: Table
    code: str | None
    is_python: bool = False


class Scripts(NamedTuple):
    """The statements of those that parse, and why the others do not. Tables are named as the SQL names them."""

    parsed: "Sequence[Sequence[Parsed]]" = ()
    errors: Sequence[str] = ()
    named: Sequence[tuple[str, ...]] = ()
    written: Sequence[tuple[str, ...]] = ()
    texts: Sequence[str] = ()


class Proposal(NamedTuple):
    """Scripts, or a project's models with each after those that it reads. `target` is that of a bare SELECT."""

    dialect: str | None
    scripts: Scripts = Scripts()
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
    # Of a dbt model: the command that built it and when, and the verbs of what it ran besides dbt's own statements.
    invocation: str | None = None
    span: range = range(0)
    other_verbs: tuple[str, ...] = ()


class Recorded(Struct, frozen=True):
    """A table that an event names. Beyond its `types`, it is described only as far as the proposal may bear on it."""

    table: Table
    # By the names of its columns, in lower case.
    types: dict[str, str | None] = {}
    # Latest first.
    writers: Sequence[Writer] = ()
    # The tables that it feeds, and the columns that they read. Those are worked out only for the few that change.
    readers: Sequence[Name] = ()
    columns_read: Callable[[], Iterable[str]] = tuple
    settings: Settings = {}
    # It and the tables that it feeds have each been written since, if they ever were.
    last_run: int | None = None
    # Whether its latest write only added rows.
    is_appended_to: Callable[[], bool] = bool


class Records(NamedTuple):
    """All that the check knows of the recorded lineage. It is fetched beforehand, and `find_table` only looks in it."""

    tables: dict[Name, Recorded]
    find_table: FindTable


class Difference(NamedTuple):
    """Without a column, it is the table that goes, or its rows that change."""

    node: Node
    kind: ChangeKind
    before: str | None = None
    after: str | None = None
    # The place in a script, as `jobs/clean.py:12`.
    line: str | None = None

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


Finding = Difference | Uncertainty


class Rewrite(NamedTuple):
    """How a table would be made, in place of what these jobs now write."""

    replaces: tuple[Name | None, ...]
    mappings: list[Mapping]
    # What writes it, if nothing has so far.
    job: Name | None = None


@dataclass
class ProposedUses:
    """What the jobs of a trial read, in place of what they are recorded to."""

    # By the `letters` of a job's name and by table, the columns that its code read before the change.
    superseded: dict[tuple[str, Name], set[str]] = field(default_factory=dict)
    added: dict[Name, list[RecordedUse]] = field(default_factory=dict)
    # By the run that reads, the tables that its job writes afterwards.
    written_after: dict[str, list[tuple[Name, Name]]] = field(default_factory=dict)

    def among(self, table: Name, recorded: Iterable[RecordedUse]) -> list[RecordedUse]:
        """A use of other columns comes from code that the trial did not reach, and stays."""

        def stays(use: RecordedUse) -> bool:
            known = None if use.unnamed else self.superseded.get((letters(use.owner.name), table))
            return known is None or any(column.partition(".")[0].lower() not in known for column in use.columns)

        return [*filter(stays, recorded), *self.added.get(table, ())]


@dataclass
class Findings:
    differences: list[Difference] = field(default_factory=list)
    doubts: list[Uncertainty] = field(default_factory=list)
    added: list[Node] = field(default_factory=list)
    # For a column or a table that goes, the jobs whose SQL stays as it is and still writes it by name.
    writers: dict[Node, list[Name]] = field(default_factory=dict)
    rewrites: dict[Name, Rewrite] = field(default_factory=dict)
    statements: list[Statement] = field(default_factory=list)
    uses: ProposedUses = field(default_factory=ProposedUses)
    # What could differ without leaving any sign, so that a doubt would stand on every change. Each comes once.
    unseen: dict[str, None] = field(default_factory=dict)
