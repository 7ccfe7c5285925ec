"""Plays statements on paper, and keeps a draft of each table as they would leave it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec.structs import replace
from sqlglot import exp

from model.check.expressions import note_format_spellings
from model.check.formulas import Column, Definition, Formula, Rows, Star, opaque
from model.check.queries import Queries
from model.check.writes import definition_of
from model.datasets.mapping import Table
from model.datasets.names import Name, is_path
from model.sql.alterations import ColumnChange, column_changes
from model.sql.lexing import mentions
from model.sql.parsing import Parsed
from model.sql.script import Script
from model.sql.statement import FindTable, Statement
from model.sql.tables import NotFollowedError, is_marked_temporary

# A `model` is a bare SELECT, or what fills a table that was just made. It may be kept in any way.
Mode = Literal["model", "replace", "append", "merge", "update", "delete", "truncate"]


class Write(NamedTuple):
    mode: Mode
    definition: Definition
    statement: Statement
    # The same without the filters that read the table itself, if it has any: a dbt model's first build lacks those.
    from_scratch: Definition | None = None
    # The columns that it names, and that earlier statements have taken from their tables.
    dangling: frozenset[tuple[Name, str]] = frozenset()
    has_variables: bool = False

    @property
    def makes_table(self) -> bool:
        return self.mode == "model" or self.statement.kind == "create"

    def names(self, column: str) -> bool:
        """Whether it fills a column by name."""
        return column.lower() in self.definition.by_name and mentions(self.statement.text, column)


@dataclass
class Draft:
    writes: list[Write] = field(default_factory=list)
    # Whether it was made anew, so that it has only the columns that the statements give it.
    is_rebuilt: bool = False
    is_dropped: bool = False
    renamed_to: Name | None = None
    # Whether it only serves the script, which reads it again, or keeps an old table under its name.
    is_scratch: bool = False
    declared: dict[str, exp.DataType | None] | None = None
    altered: list[ColumnChange] = field(default_factory=list)


class Drafts:
    def __init__(self, dialect: str | None, find_table: FindTable, is_recorded: Callable[[Name], bool]) -> None:
        self.script, self._is_recorded = Script(dialect, find_table), is_recorded
        self.tables: dict[Name, Draft] = {}
        # By table, in lower case: the columns that have gone, and the earlier name of each that was only renamed.
        self.lost: dict[Name, set[str]] = {}
        self.earlier_names: dict[Name, dict[str, str]] = {}
        # Recorded tables that are seen through.
        self.inlined: dict[Name, Definition] = {}
        self._temporary: dict[str, Definition] = {}
        self._dangling: set[tuple[Name, str]] = set()

    def play(self, parsed: Parsed, target: Table | None = None) -> list[Statement]:
        """`target` is the table of a bare SELECT."""
        tree, tables = parsed.tree, self.script.tables
        earlier = tables.snapshot()
        statements = self.script.run(parsed)
        if not tree or (statements and all(statement.kind == "other" for statement in statements)):
            return statements
        note_format_spellings(tree, parsed.text, self.script.dialect)
        if target and [statement.kind for statement in statements] == ["select"]:
            is_whole = not any(gap.column == "*" for gap in statements[0].gaps)
            statements = [replace(statements[0], target=target.name, change="overwrite", defines_table=is_whole)]
            tables.define(target, statements[0].columns, partial=not is_whole)
        # A definition is in terms of the tables as they were before its statement.
        with tables.as_of(earlier) as later:
            for name, rows in later.temporary.items():
                if rows is not earlier.temporary.get(name):
                    self._keep_temporary(tree, name)
            if isinstance(tree, exp.Alter) and not tree.find(exp.Query):
                self._alter(tree, statements)
            else:
                for statement in statements:
                    self._apply(parsed, tree, statement, is_bare=bool(target))
        return statements

    def _keep_temporary(self, tree: exp.Expr, name: str) -> None:
        held = self._temporary.get(name) if not isinstance(tree, exp.Create | exp.Query | exp.Cache) else None
        columns = [column.name for column in self.script.tables.temporary[name].fields] if held else []
        listed = tree.this.expressions if isinstance(tree.this, exp.Schema) else []
        statement = Statement(None, "unknown", columns=tuple([column.name for column in listed] or columns))
        definition = definition_of(tree, statement, columns, Queries(self, self.script.dialect, lambda _: False))
        if isinstance(tree, exp.Create) and not tree.expression:
            # It is empty, unless its options name something to read, as Spark's may.
            options = [option.sql() for option in tree.find_all(exp.Property) if type(option) is exp.Property]
            definition = opaque(Formula(ascii(options), written=", ".join(options))) if options else Definition()
        elif held and (held.slots or not isinstance(tree, exp.Insert)):
            whole = Formula(tree.key, [held.formula, definition.formula, *map(Formula, definition.by_name)])
            definition = Definition(tuple(Column(c, Star(whole).column(c)) for c in columns), Rows.of(whole))
        self._temporary[name] = definition

    def _apply(self, parsed: Parsed, tree: exp.Expr, statement: Statement, is_bare: bool) -> None:
        if not (name := statement.target):
            return
        draft = self.tables.setdefault(name, Draft())
        if statement.change == "drop":
            self.tables[name] = Draft(is_dropped=True, is_scratch=draft.is_rebuilt or draft.is_scratch)
        elif isinstance(tree, exp.Create) and not (tree.expression or tree.args.get("clone")):
            if not (tree.args.get("exists") and self._is_recorded(name) and not draft.is_dropped):
                types = {column.name: column.kind for column in tree.find_all(exp.ColumnDef)}
                self.tables[name] = Draft(is_rebuilt=True, declared={c: types.get(c) for c in statement.columns})
        elif statement.kind in ("select", "create", "alter") and statement.change != "append":
            mode: Mode = "model" if is_bare and statement.kind == "select" else "replace"
            self.tables[name] = Draft([self._write(mode, parsed, tree, statement)], is_rebuilt=True)
        else:
            self._add_write(draft, self._write(_mode(statement), parsed, tree, statement))

    def _add_write(self, draft: Draft, write: Write) -> None:
        if write.mode == "append" and [earlier.mode for earlier in draft.writes] == ["truncate"]:
            draft.writes, write = [], write._replace(mode="replace")
        elif write.mode == "append" and draft.is_rebuilt and not draft.writes:
            write = write._replace(mode="model")
        draft.writes.append(write)

    def _write(self, mode: Mode, parsed: Parsed, tree: exp.Expr, statement: Statement) -> Write:
        def reads_target(condition: exp.Expr) -> bool:
            tables = (table for table in condition.find_all(exp.Table) if table.name.lower() == last_part)
            return any(self.script.tables.table(table).name == statement.target for table in tables)

        def define(ignores: Callable[[exp.Expr], bool]) -> Definition:
            return definition_of(tree, statement, schema, Queries(self, self.script.dialect, ignores))

        subject, last_part = _subject(tree), str(statement.target and statement.target.name).rpartition(".")[2].lower()
        schema = self.script.tables.table(subject).columns if subject else ()
        variables = parsed.surroundings.variables
        return Write(
            mode,
            define(lambda _: False),
            statement,
            define(reads_target) if statement.target in statement.sources else None,
            self._take_dangling(),
            bool(tree.find(exp.Parameter, exp.Placeholder))
            or any(column.parts[0].name.lower() in variables for column in tree.find_all(exp.Column) if variables),
        )

    def _take_dangling(self) -> frozenset[tuple[Name, str]]:
        dangling, self._dangling = frozenset(self._dangling), set()
        return dangling

    def _alter(self, alter: exp.Expr, statements: list[Statement]) -> None:
        if self.script.tables.temporary_name(alter.this):
            return
        name = self.script.tables.table(alter.this).name
        draft = self.tables.setdefault(name, Draft())
        for action in alter.args.get("actions") or ():
            draft.altered += column_changes(action)
            if isinstance(action, exp.DropPartition):
                rows = Rows.of(Formula(action.sql(), written=action))
                draft.writes.append(Write("delete", Definition((), rows), Statement(name, "unknown", text=alter.sql())))
        if (copy := next((s for s in statements if s.change != "drop"), None)) and copy.target:
            if not draft.is_rebuilt:
                draft = Draft([Write("replace", self.definition(alter.this), copy)], is_rebuilt=True, is_scratch=True)
            was_scratch = self.tables[name].is_rebuilt
            self.tables[copy.target] = draft
            self.tables[name] = Draft(is_dropped=True, renamed_to=copy.target, is_scratch=was_scratch)

    def definition(self, table: exp.Expr) -> Definition:
        """What a table in a query stands for. One that the script has added is seen through, as a CTE is."""
        if name := self.script.tables.temporary_name(table):
            return self._temporary.get(name, Definition())
        if is_marked_temporary(table):
            raise NotFollowedError("a temporary table is not made in the script")
        found = self.script.tables.table(table)
        if found.name in self.inlined:
            return self.inlined[found.name]
        if (draft := self.tables.get(found.name)) and draft.is_rebuilt and not self._is_recorded(found.name):
            draft.is_scratch = True
            if len(draft.writes) == 1 and not draft.altered:
                return draft.writes[0].definition
        spelled = ascii(found.name)
        formula = Formula(spelled if is_path(found.name) else spelled.lower(), written=found.name.name)
        star = Star(formula, found.name, is_open=found.partial or not found.columns)
        earlier = self.earlier_names.get(found.name, {})
        columns = (Column(column, star.column(earlier.get(column.lower(), column))) for column in found.columns)
        return Definition((*columns, star), Rows.of(formula))

    def note_unlisted(self, stars: Sequence[Star], name: str) -> None:
        lost = (star.table for star in stars if star.table and name.lower() in self.lost.get(star.table, ()))
        self._dangling.update((table, name) for table in lost)


def _subject(tree: exp.Expr | None) -> exp.Table | None:
    """The table that a statement names as its target."""
    first = tree.find(exp.Into) if isinstance(tree, exp.Query) else tree
    node = first.args.get("this") if first else None
    node = node.this if isinstance(node, exp.Schema) else node
    return node if isinstance(node, exp.Table) else None


def _mode(statement: Statement) -> Mode:
    match statement.kind:
        case "merge" | "update" | "delete" | "truncate" as kind:
            return kind
    return "replace" if statement.change == "overwrite" else "append"
