"""Plays scripts on paper, and keeps a draft of each table as they would leave it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec.structs import replace
from sqlglot import exp

from model.check.records import Scripts
from model.datasets.mapping import Table
from model.datasets.names import Name
from model.errors import InvalidError
from model.plan import algebra as plan
from model.sql.alterations import ColumnChange
from model.sql.effects import Effect
from model.sql.lexing import Lexed, mentions
from model.sql.parsing import Parsed, dialect_named, explaining_failures, parse
from model.sql.scope import Rows
from model.sql.script import Script
from model.sql.statement import FindTable, Statement
from model.sql.storage import UNLESS_THERE
from model.sql.syntax import left_over

# A `model` is a bare SELECT, which may be kept in any way.
Mode = Literal["model", "replace", "append", "merge", "update", "delete", "truncate", "alter"]
_BEGINS = ("BEGIN", "BT", "START")
_NEEDS_A_COMMIT = re.compile("^ROLLBACK|^ABORT|^SET (?:LOCAL|TRANSACTION|CONSTRAINTS)|AUTOCOMMIT|IMPLICIT_TRANSACTIONS")
_TEXT_FORMAT = re.compile(r"\b(?:csv|textfile|delimited)\b", re.IGNORECASE)


class Write(NamedTuple):
    mode: Mode
    effect: Effect
    statement: Statement
    rows: Rows
    scans: Sequence[plan.Scan]
    # All of its script, and how often that had written each table before it.
    script: Sequence[Effect]
    versions: Counter[Name]
    # The columns that it names, and that earlier statements have taken from their tables.
    dangling: frozenset[tuple[Name, str]] = frozenset()
    # The temporary tables that no statement reads.
    unread: Set[str] = frozenset()

    @property
    def texts(self) -> list[str]:
        """Ever wider views of it: its statement, its script, and the columns of the tables that it reads."""
        script = "; ".join(dict.fromkeys(effect.parsed.text for effect in self.script))
        tables = (f"{scan.table.name} ({', '.join(each.name for each in scan.columns)})" for scan in self.scans)
        return [self.statement.text, script, "; ".join(tables)]

    @property
    def meets_keys(self) -> bool:
        """Whether the table's unique keys decide what becomes of its rows, as with ON CONFLICT, IGNORE and REPLACE."""
        parsed = self.effect.parsed
        writes = parsed.tree.find_all(exp.Insert, exp.Update) if parsed.tree else ()
        is_upsert = any(write.args.get(role) for write in writes for role in ("conflict", "ignore", "alternative"))
        return is_upsert or bool(parsed.lost)

    def names(self, column: str) -> bool:
        """Whether it fills a column of its table by name, or chooses rows by it."""
        read = {
            name.partition(".")[0].lower() for table, name in self.statement.named if table == self.statement.target
        }
        return (column.lower() in read or bool(self.rows.row.known(column))) and mentions(self.statement.text, column)

    @property
    def context(self) -> list[tuple[str, Parsed]]:
        """The statements that may bear on it though they write no table: settings before it, and others anywhere."""
        statements = {id(each.parsed): each for each in self.script}.values()
        roles = ("setting", "control", "transaction")
        is_settled = _is_settled([each.parsed for each in statements if each.parsed.role in roles])
        lent = set(map(id, _lent(list(statements), self.unread)))
        found, side, meets_keys = [], "before", self.meets_keys
        for each in statements:
            side = "after" if each.parsed is self.effect.parsed else side
            counts = {"setting": side == "before", "control": True, "transaction": not is_settled, "index": meets_keys}
            if counts.get(each.parsed.role) or is_opaque(each) or id(each) in lent:
                found.append((side, each.parsed))
        return found


def _lent(script: Sequence[Effect], unread: Set[str]) -> Iterator[Effect]:
    """What fills the script's own tables, where an unknown function or a statement that is not followed may read it."""
    if any(each.notes and each.notes.calls_unknown for each in script):
        yield from (each for each in script if not unread.isdisjoint(each.fills))
    unfollowed = (at for at, each in enumerate(script) if each.statement and each.statement.unfollowed)
    last = max(
        (at for at in unfollowed if script[at].parsed.may_write or "SELECT" in script[at].parsed.words), default=0
    )
    dropped = {each.statement.target for each in script[last:] if each.statement and each.statement.change == "drop"}
    yield from (it for it in script[:last] if it.parsed.tree and (not it.statement or it.statement.target in dropped))


def _is_settled(statements: Sequence[Parsed]) -> bool:
    """Whether all of a script's writes stand, wherever it has BEGIN and COMMIT."""
    words = [each.words for each in statements]
    depth = 0
    for each in words:
        depth = depth + 1 if each.startswith(_BEGINS) else max(0, depth - each.startswith(("COMMIT", "END", "ET")))
    is_open = depth or any(each.source.dialect == "oracle" for each in statements)
    return not is_open and not any(map(_NEEDS_A_COMMIT.search, words))


def is_opaque(effect: Effect) -> bool:
    """It is not followed, or it is a SELECT that calls a function for what that does, or gives a function's result."""
    statement = effect.statement
    acts = (effect.notes and effect.notes.calls_unknown) or effect.parsed.surroundings.is_stored
    return bool(statement and (statement.kind == "other" or (acts and not statement.target)))


@dataclass
class Draft:
    writes: list[Write] = field(default_factory=list)
    # Whether it was made anew, so that it has only the columns that the statements give it.
    is_rebuilt: bool = False
    is_dropped: bool = False
    renamed_to: Name | None = None
    # Whether it only serves the script, which reads it again, or keeps an old table under its name.
    is_scratch: bool = False
    # What its CREATE says, and whether that takes the place of an earlier table.
    storage: Sequence[str] | None = None
    declared: dict[str, exp.DataType | None] | None = None
    replaces: bool = False
    altered: list[ColumnChange] = field(default_factory=list)
    keys: Sequence[str] = ()

    @property
    def columns(self) -> Sequence[str]:
        return list(self.declared or (self.writes[0].statement.columns if self.writes else ()))

    @property
    def is_external(self) -> bool:
        return any(each.startswith(("EXTERNAL", "LOCATION", "OPTIONS")) for each in self.storage or ())

    @property
    def is_text(self) -> bool:
        return any(map(_TEXT_FORMAT.search, self.storage or ()))


class Drafts:
    def __init__(self, dialect: str | None, find_table: FindTable, is_recorded: Callable[[Name], bool]) -> None:
        self.script, self._is_recorded = Script(dialect, find_table), is_recorded
        self.tables: dict[Name, Draft] = {}
        # By table, in lower case: the columns that have gone, and the earlier name of each that was only renamed.
        self.lost: dict[Name, set[str]] = {}
        self.earlier_names: dict[Name, dict[str, str]] = {}
        # Recorded tables that are seen through, and what is read in the place of each scan of such a table.
        self.inlined: dict[Name, Draft] = {}
        self.substitutes: dict[plan.Scan, plan.Relation] = {}
        # The scans of each table that the script has written, with its draft at the time.
        self._read: dict[Name, list[tuple[plan.Scan, Draft]]] = {}

    def play(self, parsed: Parsed, script: list[Effect], target: Table | None = None) -> list[Effect]:
        """`script` has the effects of its script so far. `target` is the table of a bare SELECT."""
        versions, earlier = self.script.tables.versions.copy(), dict(self.tables)
        script += (effects := self.script.run(parsed, target))
        new_names = {effect.renamed_from: effect.lineage.target for effect in effects if effect.renamed_from}
        for effect in effects:
            if effect.altered:
                draft = self.tables.setdefault(effect.altered[0], Draft())
                draft.altered += effect.altered[1]
                draft.keys = [*draft.keys, *effect.keys]
            elif effect.statement and (name := effect.statement.target) and effect.statement.kind != "other":
                write = self._write(effect, effect.rows, script, versions) if effect.rows else None
                draft = self.tables.setdefault(name, Draft())
                moved = earlier.get(effect.renamed_from) if effect.renamed_from else None
                self.tables[name] = moved if moved and moved.is_rebuilt else self._after(effect, write, draft)
                self.tables[name].renamed_to = new_names.get(name) if self.tables[name].is_dropped else None
                if self.tables[name] is not draft:  # No comparison of this table will see what it held till now.
                    self.substitutes |= {scan: _seen_through(scan, held) for scan, held in self._read.pop(name, ())}
        return effects

    def _after(self, effect: Effect, write: Write | None, draft: Draft) -> Draft:
        statement, storage = effect.lineage, effect.storage
        if statement.change == "drop":
            return Draft(is_dropped=True, is_scratch=draft.is_rebuilt or draft.is_scratch, storage=storage)
        if storage and draft.is_dropped:
            storage = [*(each for each in storage if each != UNLESS_THERE), *(draft.storage or ())]
        if not write:
            is_there = UNLESS_THERE in (storage or ()) and statement.target and self._is_recorded(statement.target)
            replaces, declared = draft.is_dropped or statement.change == "overwrite", dict(effect.declared or {})
            made = Draft(is_rebuilt=True, storage=storage, declared=declared, replaces=replaces, keys=effect.keys)
            return draft if is_there else made
        if statement.kind in ("select", "create", "alter") and write.mode in ("model", "replace"):
            return Draft(
                [write], is_rebuilt=True, is_scratch=bool(effect.renamed_from), storage=storage, keys=effect.keys
            )
        fills = write.mode == "append" and _is_emptied(draft)
        draft.writes = [write._replace(mode="replace")] if fills else [*draft.writes, write]
        return draft

    def _write(self, effect: Effect, rows: Rows, script: list[Effect], versions: Counter[Name]) -> Write:
        statement, scans = effect.lineage, self.script.tracer.scans(rows.plan)
        for scan in (each for each in scans if each not in self.substitutes):
            self._note(scan)
        unplaced = ((use.table, name) for use in statement.uses for name in statement.unplaced)
        named = ((table, column.partition(".")[0]) for table, column in (*statement.named, *unplaced))
        dangling = frozenset((table, column) for table, column in named if column.lower() in self.lost.get(table, ()))
        unread = self.script.tables.unread
        return Write(_mode(statement), effect, statement, rows, scans, script, versions, dangling, unread)

    def _note(self, scan: plan.Scan) -> None:
        """A table that the script has added is seen through, as a CTE is. A renamed column is what it was."""
        draft = self.tables.get(scan.table, Draft())
        if scan.table in self.inlined:
            self.substitutes[scan] = _seen_through(scan, self.inlined[scan.table])
        elif draft.is_rebuilt and not self._is_recorded(scan.table):
            draft.is_scratch = True
            self.substitutes[scan] = _seen_through(scan, draft)
        elif earlier := self.earlier_names.get(scan.table):
            old = tuple(plan.Attribute(earlier.get(column.name.lower(), column.name)) for column in scan.columns)
            columns = (*zip(scan.columns, old, strict=True), (scan.rest, scan.rest))
            self.substitutes[scan] = plan.Project(replace(scan, columns=old), columns)
        if draft.writes:
            self._read.setdefault(scan.table, []).append((scan, copy(draft)))


def _seen_through(scan: plan.Scan, draft: Draft) -> plan.Relation:
    """The rows that a draft gives a table. Unless one plain statement makes them, they equal only themselves."""
    is_plain = draft.is_rebuilt and len(draft.writes) == 1 and not (draft.altered or draft.declared)
    if is_plain and set(draft.storage or ()) <= {"TABLE", "VIEW"} and len((rows := draft.writes[0].rows).row.rests) < 2:
        rest = next((each.value for each in rows.row.rests), plan.Unknown("*"))
        columns = ((column, rows.row.column(column.name).value) for column in scan.columns)
        return plan.Project(rows.plan, (*columns, (scan.rest, rest)))
    writes = [(w.mode, w.statement.partitions, w.statement.columns, w.meets_keys and draft.keys) for w in draft.writes]
    name = repr(
        (scan.table, [each.name for each in scan.columns], draft.storage, draft.declared, draft.altered, writes)
    )
    return plan.Opaque(name, tuple(each.rows.query for each in draft.writes), (*scan.columns, scan.rest))


def _is_emptied(draft: Draft) -> bool:
    """By CREATE or by a TRUNCATE that says no more."""
    last = draft.writes[0].effect.parsed.tree if len(draft.writes) == 1 else None
    is_plain = isinstance(last, exp.TruncateTable) and not left_over(last, "expressions", "exists", "option")
    is_whole = last and is_plain and not any(left_over(table, "this", "db", "catalog") for table in last.expressions)
    return bool(is_whole) or (draft.is_rebuilt and not draft.writes)


def _mode(statement: Statement) -> Mode:
    match statement.kind:
        case "merge" | "update" | "delete" | "truncate" as kind:
            return kind
        case "select":
            return "model"
        case "alter" if statement.change == "unknown":
            return "alter"
    is_replaced = statement.change in ("overwrite", "create") or statement.dynamic_overwrite
    return "replace" if is_replaced else "append"


def scripts_of(texts: Sequence[str], dialect: str | None) -> Scripts:
    """Plays them once without any schema, to learn which tables they name."""
    named: dict[Name, tuple[str, ...]] = {}

    def find_table(parts: tuple[str, ...]) -> Table:
        named[name := Name("", ascii(parts))] = parts
        return Table(name)

    parsed, errors, written = [], [], set[Name | None]()
    for text in texts:
        try:
            with explaining_failures():
                parsed.append(parse(text, dialect))
                if not parsed[-1] and not Lexed(text, dialect_named(dialect)).tokens:
                    errors.append("the script has no statement")
        except InvalidError as error:
            errors.append(str(error))
    script = Script(dialect, find_table)
    for statement in (each for statements in parsed for each in statements):
        with suppress(InvalidError), explaining_failures():
            written.update(map(_target, script.run(statement)))
    every = [*named.values(), *((name,) for name in script.tables.unread)]
    return Scripts(parsed, errors, every, [parts for name, parts in named.items() if name in written], texts)


def _target(effect: Effect) -> Name | None:
    return effect.altered[0] if effect.altered else effect.statement.target if effect.statement else None
