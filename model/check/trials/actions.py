"""A trial as a sequence of actions, each with all that decides what it does, and with what its events do not show."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from model import spark_plan
from model.datasets import mapping as mappings
from model.datasets.mapping import Field, Table
from model.datasets.names import Name
from model.datasets.table_names import dialect_of
from model.events.facets import value_of
from model.producers.spark import OVERWRITE_MODE
from model.runs.needs import Need
from model.runs.run import Run
from model.sql.commands import HARMLESS_SETTING


class Line(Struct, frozen=True):
    """A place in a script, with its `text` or with a `message` about it."""

    file: str | None = None
    line: int | None = None
    text: str = ""
    message: str = ""
    # The column that it fails for.
    unresolved: str | None = None

    @property
    def place(self) -> str | None:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


class Scanned(NamedTuple):
    """What a leaf of a plan reads. `how` tells apart two reads of the same tables."""

    tables: tuple[Name, ...]
    how: str


@dataclass(eq=False)
class Action:
    """A write of its `target`, a read that leaves the lineage, or another statement, which has only its `code`."""

    kind: Literal["write", "read", "statement"]
    run: Run
    # The script, the application or the job that it is part of.
    program: str
    application: str
    target: Name | None = None
    code: str | None = None
    mapping: mappings.Mapping | None = None
    needs: Sequence[Need] = ()
    plan: spark_plan.Plan | None = None
    scans: Mapping[str, Scanned] = field(default_factory=dict)
    # By table, and by column in lower case.
    types: dict[Name, dict[str, str | None]] = field(default_factory=dict)
    how: dict[str, str] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    # Whether it replaces all the rows and columns of its table, and whether it does so by making the table anew.
    is_whole: bool = False
    creates: bool = False
    # The sizes of its inputs, and the rows and bytes that it wrote.
    sizes: Mapping[Name, int | None] = field(default_factory=dict)
    rows: int | None = None
    size: int | None = None
    # What could differ although its events do not.
    unseen: list[str] = field(default_factory=list)
    at: Line = field(default_factory=Line)
    changed: Sequence[Line] = ()

    @property
    def is_sql(self) -> bool:
        return self.kind == "write" and self.code is not None

    @property
    def job(self) -> Name:
        return self.run.job or Name("", self.program)

    @property
    def place(self) -> str:
        return self.at.place or self.program

    @property
    def dialect(self) -> str | None:
        facet, tables = value_of(self.run.job_facets, "sql"), (*self.run.outputs, *self.run.inputs)
        return "spark" if self.run.integration == "SPARK" else dialect_of(facet and facet.dialect, map(Table, tables))

    @property
    def columns(self) -> list[str]:
        """Those that it writes, or reads."""
        if self.plan and self.kind == "read":
            return [column.name for column in self.plan.root.columns]
        return [each.name for each in self.plan.written] if self.plan and self.plan.written else list(self._schema)

    def declared(self, column: str) -> Field:
        return self._schema.get(column) or Field(column)

    @cached_property
    def _schema(self) -> dict[str, Field]:
        return {each.name: each for each in self.mapping.schema} if self.mapping else {}

    def doubts_beside(self, earlier: "Action") -> list[str]:
        """Why it may do otherwise than its twin in the base. The mode of overwrites is part of `how`."""
        names = sorted((self.settings.keys() | earlier.settings.keys()) - {OVERWRITE_MODE})
        changed = (name for name in names if str(self.settings.get(name)) != str(earlier.settings.get(name)))
        settings = (
            f"the setting {name} has changed, and is not known to leave results alone; review it yourself"
            for name in changed
            if not HARMLESS_SETTING.fullmatch(name)
        )
        return list(dict.fromkeys([*earlier.unseen, *self.unseen, *settings]))

    @property
    def sources(self) -> set[Name]:
        scanned = (table for each in self.scans.values() for table in each.tables)
        return {*scanned, *(name for name, _ in (self.mapping.sources if self.mapping else ()))}


@dataclass
class Trial:
    actions: list[Action] = field(default_factory=list)
    programs: set[str] = field(default_factory=set)
    doubts: list[str] = field(default_factory=list)
    failures: dict[str, Line] = field(default_factory=dict)
    # The programs whose listener hides what they read to the driver.
    hiding: set[str] = field(default_factory=set)

    def writes(self, table: Name | None) -> list[Action]:
        return [action for action in self.actions if action.kind == "write" and action.target == table]

    def is_all_sql(self, table: Name | None) -> bool:
        """Where this holds of the base, the change's SQL for the table is left to the review of scripts."""
        return all(action.is_sql for action in self.writes(table))

    def written_before(self, action: Action, programs: Collection[str]) -> Counter[Name | None]:
        earlier = (each for each in self.actions[: self.actions.index(action)] if each.program in programs)
        return Counter(each.target for each in earlier if each.kind == "write")

    @property
    def targets(self) -> list[Name]:
        return list(dict.fromkeys(action.target for action in self.actions if action.kind == "write" and action.target))
