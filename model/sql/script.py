"""Follows a script statement by statement, as a session would."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from sqlglot import exp

from model.datasets.mapping import UNNAMED, Gap, Reason, Table, Use
from model.plan.algebra import Unknown
from model.plan.lineage import Tracer
from model.sql import definitions, writes
from model.sql.effects import Effect, Reader, lineage_of
from model.sql.expressions import Notes
from model.sql.parsing import Parsed, dialect_named, not_followed
from model.sql.rows import targets_of
from model.sql.scope import Scope, one_row
from model.sql.statement import FindTable, Statement
from model.sql.syntax import table_in
from model.sql.tables import NotFollowedError, Tables


class Script:
    def __init__(self, dialect: str | None, find_table: FindTable) -> None:
        self.dialect = dialect_named(dialect)
        self.tables, self.tracer = Tables(find_table, self.dialect), Tracer()
        # The script fails without a column that is named to fill a temporary table, so its next write needs those too.
        self._unsettled = Notes()
        # What was needed to fill such tables, or to return rows.
        self._aside = Notes()

    def run(self, parsed: Parsed, target: Table | None = None) -> list[Effect]:
        """`target` is the table of a bare SELECT."""
        if parsed.role not in ("data", "access", "index"):
            self.tables.after(parsed.words, is_commit=parsed.role == "transaction")
        if parsed.role not in ("data", "unfollowed"):
            return [Effect(parsed)]
        reader, held = Reader(parsed, self.tables, self.tracer), dict(self.tables.temporary)
        reader.notes.named, reader.notes.ctes = list(self._unsettled.named), list(self._unsettled.ctes)
        try:
            if not parsed.tree:
                raise NotFollowedError(parsed.unfollowed)
            effects = list(_effects(parsed.tree, reader, Scope(), target))
            filled = [name for name, rows in self.tables.temporary.items() if rows != held.get(name)]
            reader.notes.ctes += (self.tables.temporary[name].plan for name in filled)
            if filled or parsed.tree.args.get("returning"):
                self._aside.named += reader.notes.named[len(self._unsettled.named) :]
                self._aside.ctes += reader.notes.ctes[len(self._unsettled.ctes) :]
            self._unsettled = Notes() if any(effect.rows for effect in effects) else reader.notes
        except NotFollowedError as error:
            reader.notes.unfollowed[str(error)] = None
            effects, filled = [Effect(parsed, statement) for statement in self._gaps(parsed)], []
        unfollowed = tuple(not_followed(parsed.text, reason) for reason in reader.notes.unfollowed)
        if unfollowed and not any(effect.statement for effect in effects):
            effects.append(Effect(parsed, Statement(None, "unknown")))
        effects = effects or [Effect(parsed, notes=reader.notes, fills=filled)]
        return [self._finished(effect, unfollowed) for effect in effects]

    def last_needs(self, statements: Sequence[Statement]) -> list[Statement]:
        """A read of what was needed aside and flows nowhere. Later SQL may read all of an unread temporary table."""
        if not self._aside.ctes:
            return []
        unread = (rows for name, rows in self.tables.temporary.items() if name in self.tables.unread)
        self._aside.named += (value for rows in unread for value in rows.row.values)
        flowing = {(flow.source, flow.source_column) for statement in statements for flow in statement.flows}
        touched = {table for statement in statements for table in (statement.target, *statement.sources)}
        needed = (
            replace(use, columns=frozenset(column for column in use.columns if (use.table, column) not in flowing))
            for use in lineage_of(one_row(), None, self._aside, self.tracer).uses
        )
        uses = tuple(use for use in needed if use.columns or use.possibly_all or use.table not in touched)
        read = Statement(None, "unknown", sources=tuple(use.table for use in uses), uses=uses, kind="create")
        return [read] if uses else []

    def _gaps(self, parsed: Parsed) -> list[Statement]:
        """A statement that is not followed may read, and may write, any column of the tables that it names."""
        local = {(name,) for name in (*self.tables.temporary, *parsed.surroundings.variables)}
        named = ((parts, word) for parts, word in parsed.names().items() if tuple(map(str.lower, parts)) not in local)
        found = [(self.tables.named(parts), word) for parts, word in named]
        names = tuple(sorted({table.name for table, word in found if word or table.columns}))
        only_read = {table.name for table, word in found if word in ("FROM", "JOIN") or not parsed.may_write}
        read = Statement(None, "unknown", sources=names, uses=tuple(Use(name, possibly_all=True) for name in names))
        gaps = (Gap(UNNAMED, Reason.NOT_FOLLOWED),)
        return [replace(read, target=name, gaps=gaps) for name in names if name not in only_read] or [read]

    def _finished(self, effect: Effect, unfollowed: tuple[str, ...]) -> Effect:
        if not effect.statement:
            return effect
        if effect.statement.target:
            self.tables.after_write(effect.statement.target, self.tracer)
        statement = replace(effect.statement, text=effect.parsed.text, unfollowed=unfollowed)
        return effect._replace(statement=statement.not_yet_run() if effect.parsed.surroundings.is_stored else statement)


def _effects(tree: exp.Expr, reader: Reader, outer: Scope, target: Table | None = None) -> Iterator[Effect]:
    ctes = tree.args["with_"].expressions if tree.args.get("with_") else ()
    changes, is_query = (
        [cte.this for cte in ctes if isinstance(cte.this, exp.DML)],
        isinstance(tree, exp.Query | exp.Pivot),
    )
    # A query reads its CTEs itself, and they are most of the work.
    scope = outer if is_query and not changes else reader.queries.scope_of(tree, outer)
    if returning := tree.args.get("returning"):
        _note_returned(returning, tree, reader)
    for change in changes:
        yield from _effects(change, reader, scope)
    if is_query:
        yield from definitions.select(tree, reader, outer, target)
    elif rule := writes.RULES.get(type(tree)) or definitions.RULES.get(type(tree)):
        yield from rule(tree, reader, scope)
    else:
        raise NotFollowedError


def _note_returned(returning: exp.Expr, write: exp.Expr, reader: Reader) -> None:
    """Whoever runs the write reads these columns."""
    rows = reader.present(targets_of(write)[0] if isinstance(write, exp.Update | exp.Delete) else table_in(write.this))
    named = (known for column in returning.find_all(exp.Column) for known in rows.row.candidates(column.name))
    reader.notes.named += [Unknown("*")] if returning.find(exp.Star) else [known.value for known in named]
    reader.notes.ctes.append(rows.plan)
    if returning.args.get("into"):
        reader.notes.unfollowed["the rows that it returns are not traced"] = None
        reader.parsed = reader.parsed._replace(lost=reader.parsed.words)
