"""What differs between a table as it is recorded and a draft of it."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from sqlglot import exp

from model.check import types
from model.check.drafts import Draft, Drafts, Write
from model.check.records import Difference, Finding, Recorded, Records, Uncertainty, Writer
from model.check.sides import cut, differing, differing_edges, successor, texts
from model.check.writes import ORDER, SqlSide, members
from model.datasets.names import Name
from model.output.check import ChangeKind
from model.plan.algebra import REST
from model.plan.terms import Term
from model.sql import spelling
from model.sql.expressions import QUOTES_KEEP_CASE

_NO_ROWS_OF_ITS_OWN = ("update", "delete", "truncate", "alter")

_Differing = Mapping[str | None, tuple[Term, Term]]


@dataclass
class Baseline:
    """A recorded writer, and what its SQL makes of the table. That is nothing unless the SQL can be compared."""

    writer: Writer
    draft: Draft
    drafts: Drafts
    sides: dict[Hashable, tuple[SqlSide, SqlSide]] = field(default_factory=dict)


class Outcome(NamedTuple):
    baseline: Baseline | None
    found: list[Finding]


class Comparison:
    def __init__(self, recorded: Recorded, draft: Draft, drafts: Drafts, records: Records) -> None:
        self.table, self.draft, self.drafts, self.records = recorded.table, draft, drafts, records
        self.dialect, self._types = drafts.script.dialect, recorded.types
        # Its readers may know columns that no schema has listed.
        spelled = {column.lower(): column for column in (*recorded.columns_read(), *self.table.columns)}
        self.columns = [spelled[name] for name in dict.fromkeys([*map(str.lower, self.table.columns), *spelled])]
        self._declared: Mapping[str, exp.DataType | None] = {}

    def outcome(self, baselines: Sequence[Baseline]) -> Outcome:
        """Of several jobs that write the table, the draft is the new code of the one that it is most like."""
        if self.draft.is_dropped:
            new_name = self.draft.renamed_to and self.draft.renamed_to.name
            return Outcome(None, [self._differs(None, "renamed" if new_name else "dropped", None, new_name)])
        self._declared = {
            name.lower(): kind for b in baselines[::-1] for name, kind in (b.draft.declared or {}).items()
        }
        in_schema = [*self._of_declaration(), *self._of_alterations(), *self._of_keys(baselines)]
        if not self.draft.writes:
            return Outcome(None, [*in_schema, *self._emptied(baselines)])
        outcomes = [Outcome(baseline, list(self._of_writes(baseline))) for baseline in baselines]
        # With nothing to compare with, the statements are writes that the table has not had.
        unprecedented = Outcome(None, [*self._left_out(), self._new_write(self.draft.writes[0])])
        baseline, found = min(outcomes, key=self._distance, default=unprecedented)
        removed = {finding.node for finding in in_schema if isinstance(finding, Difference)}
        found = [finding for finding in found if not (isinstance(finding, Difference) and finding.node in removed)]
        return Outcome(baseline, list(dict.fromkeys([*in_schema, *found])))

    def _distance(self, outcome: Outcome) -> tuple[bool, int, int]:
        mine = {source for write in self.draft.writes for source in write.statement.sources}
        theirs = {source.name for source in outcome.baseline.writer.sources} if outcome.baseline else set()
        return bool(outcome.found), len((mine ^ theirs) - {self.table.name}), len(outcome.found)

    def _differs(self, column: str | None, kind: ChangeKind, before: str | None, after: str | None) -> Difference:
        return Difference((self.table.name, column), kind, *cut(before, after))

    def _doubt(self, column: str | None, reason: str, *, may_break: bool) -> Uncertainty:
        return Uncertainty("uncompared", reason, (self.table.name, column), may_break, if_used=True)

    def _new_write(self, write: Write) -> Difference:
        return self._differs(None, "rows", None, write.statement.text)

    def _emptied(self, baselines: Sequence[Baseline]) -> Iterator[Finding]:
        """A table that is only declared has no rows, unless it was declared just so before."""
        declared = [b.draft for b in baselines if b.draft.declared is not None and not b.draft.writes]
        if same := [old for old in declared if self.draft.is_external or old.replaces == self.draft.replaces]:
            yield from min((list(self._of_storage(old, by_place=True)) for old in same), key=len)
        elif self.draft.is_rebuilt:
            yield self._differs(None, "rows", None, "made anew, without rows")

    def _of_storage(self, old: Draft, *, by_place: bool = False) -> Iterator[Finding]:
        if old.storage is not None and self.draft.storage is not None and set(old.storage) != set(self.draft.storage):
            sides = (old.storage, self.draft.storage), (self.draft.storage, old.storage)
            yield self._differs(
                None, "rows", *(", ".join(each for each in one if each not in other) or None for one, other in sides)
            )
        was, now = ([name.lower() for name in draft.columns] for draft in (old, self.draft))
        if by_place and now[: len(was)] != was:  # The columns of a file are told by their places.
            yield self._differs(None, "rows", ", ".join(was), ", ".join(now))

    def _of_declaration(self) -> Iterator[Finding]:
        declared = {name.lower(): kind for name, kind in (self.draft.declared or {}).items()}
        for column in self.columns if declared else ():
            if column.lower() not in declared:
                yield self._differs(column, "dropped", column, None)
            elif (kind := declared[column.lower()]) and self._recorded_type(column):
                yield from list(self._retyped(column, kind)) or self._stored_otherwise(column, kind)

    def _stored_otherwise(self, column: str, new: exp.DataType) -> Iterator[Finding]:
        if (old := self._declared.get(column.lower())) and self.draft.writes and types.stores_otherwise(old, new):
            yield self._differs(column, "expression", old.sql(self.dialect), new.sql(self.dialect))

    def _of_keys(self, baselines: Sequence[Baseline]) -> Iterator[Finding]:
        was, now = {key for b in baselines for key in b.draft.keys}, set(self.draft.keys)
        gone = was - now if self.draft.is_rebuilt else set()
        writes = (write for draft in (self.draft, *(b.draft for b in baselines)) for write in draft.writes)
        if (gone or now - was) and any(write.meets_keys for write in writes):
            yield self._differs(None, "rows", ", ".join(sorted(gone)), ", ".join(sorted(now - was)))

    def _of_alterations(self) -> Iterator[Finding]:
        known = {column.lower(): column for column in self.columns}
        added: set[str] = set()
        for at, (old, new, kind, computed) in enumerate(self.draft.altered):
            if old is None or old.lower() in added:
                added.add((new or "").lower())
                continue
            column = known.get(old.lower(), old)
            if column.partition(".")[0].lower() not in known and self.table.columns:
                yield Uncertainty("target", "no event names this column", (self.table.name, column))
            elif new == old or (new and new.lower() == old.lower() and self.dialect not in QUOTES_KEEP_CASE):
                yield from self._retyped(column, kind) if kind else ()
                yield from [self._differs(column, "expression", None, computed)] if computed else ()
            elif any((later.new or "").lower() == old.lower() for later in self.draft.altered[at + 1 :]):
                yield self._differs(column, "expression", None, "another column under its name")
            else:
                yield self._differs(column, "renamed" if new else "dropped", column, new)

    def _recorded_type(self, column: str) -> exp.DataType | None:
        return self._declared.get(column.lower()) or types.type_named(self._types.get(column.lower()), self.dialect)

    def _retyped(self, column: str, new: exp.DataType) -> Iterator[Finding]:
        if not (old := self._recorded_type(column)):
            yield self._doubt(column, "its present type is not recorded", may_break=True)
        elif kind := types.change(old, new, self.dialect):
            shown = (old.sql(self.dialect), new.sql(self.dialect))
            yield self._differs(column, kind, *(shown if len(set(shown)) > 1 else map(spelling.as_written, (old, new))))

    def _of_writes(self, baseline: Baseline) -> Iterator[Finding]:
        if not (recorded := baseline.draft.writes):
            yield from self._of_edges(baseline.writer)
            return
        yield from self._of_storage(baseline.draft, by_place=self.draft.is_external and self.draft.is_text)
        paired: dict[int, Write] = {}
        for write in self.draft.writes:
            rivals = (at for at, old in enumerate(recorded) if at not in paired and _are_comparable(old, write))
            found, place = self._likeliest(write, rivals, baseline)
            paired |= {} if place is None else {place: write}
            yield from found
            if write.effect.notes and write.effect.notes.has_variables:
                yield self._doubt(None, "the values of variables are not compared", may_break=False)
        for (first, one), (second, other) in combinations(paired.items(), 2):
            if first > second and not (_only_appends(one) and _only_appends(other)):
                yield self._differs(
                    None, "rows", *(f"{a.statement.text}; {b.statement.text}" for a, b in ((other, one), (one, other)))
                )
        if paired:
            yield from (
                self._differs(None, "rows", old.statement.text, None)
                for at, old in enumerate(recorded)
                if at not in paired
            )
        else:
            yield from self._left_out()

    def _likeliest(self, write: Write, rivals: Iterator[int], baseline: Baseline) -> tuple[list[Finding], int | None]:
        pairs: list[tuple[list[Finding], int | None]] = []
        for at in rivals:
            pairs.append((list(self._of_write(baseline.draft.writes[at], write, baseline)), at))
            if not pairs[-1][0]:
                break
        return min(pairs, key=lambda pair: len(pair[0])) if pairs else ([self._new_write(write)], None)

    def _of_write(self, old: Write, new: Write, baseline: Baseline) -> Iterator[Finding]:
        before, after = self._sides(old, new, baseline)
        if {old.mode, new.mode} == {"append", "replace"}:
            yield self._differs(None, "rows", old.mode, new.mode)
        elif old.mode == "replace" and old.statement.partitions != new.statement.partitions:
            yield self._differs(None, "rows", *(", ".join(w.statement.partitions) or "all rows" for w in (old, new)))
        yield from self._of_context(old, new)
        names = list(
            {column.lower(): column for column in (*(c.name for c in before.row.fields), *self.columns)}.values()
        )
        columns = differing(
            before, after, [name for name in (*names, REST) if before.value(name) and after.value(name)]
        )
        if rows := columns.get(None):
            yield self._differs(None, "rows", *self._shown(before, rows[0], after, rows[1], with_rows=True))
        found = list(self._of_columns(before, after, names, columns, baseline))
        yield from found
        if not rows and new.statement.kind == "insert":
            yield from self._of_numbering(before, after)
        if before.row.rests and (REST in columns or not after.row.rests) and not self.table.columns:
            yield self._doubt(None, "the columns that its `*` gives are not known", may_break=True)
        elif after.row.rests and (REST in columns or not before.row.rests) and (found or rows):
            yield self._doubt(None, "the columns that the new `*` gives are not known", may_break=True)
        elif REST in columns:
            yield self._doubt(None, "it may have columns that are not recorded, and those differ", may_break=False)

    def _of_numbering(self, before: SqlSide, after: SqlSide) -> Iterator[Finding]:
        """A column that an INSERT leaves out may number the rows as they come."""
        columns = [*self.columns, *sorted(self._declared.keys() - set(map(str.lower, self.columns)))]
        left_out = (column for column in columns if not (before.value(column) or after.value(column)))
        numbers = [column for column in left_out if types.may_count_rows(self._recorded_type(column))]
        if numbers and (order := differing(before, after, [ORDER]).get(ORDER)):
            shown = self._shown(before, order[0], after, order[1], with_rows=False)
            yield from (self._differs(column, "expression", *shown) for column in numbers)

    def _sides(self, old: Write, new: Write, baseline: Baseline) -> tuple[SqlSide, SqlSide]:
        """A write is compared when it is played and again at the end, and mostly nothing has come between."""
        key = (id(old), id(new), len(new.script), *self.drafts.substitutes.items())
        if key not in baseline.sides:
            reads_itself = [self.table.name in write.statement.sources for write in (old, new)]
            from_scratch = baseline.writer.integration == "DBT" and reads_itself[0] != reads_itself[1]
            baseline.sides[key] = (
                SqlSide(old, new, baseline.drafts.substitutes, self._type_of, from_scratch=from_scratch),
                SqlSide(new, old, self.drafts.substitutes, self._type_of, from_scratch=from_scratch),
            )
        return baseline.sides[key]

    def _type_of(self, table: Name, column: str) -> str | None:
        recorded = self.records.tables.get(table)
        return types.in_the_plan(recorded and recorded.types.get(column.lower()), self.dialect)

    def _of_context(self, old: Write, new: Write) -> Iterator[Finding]:
        was, now = ([(side, parsed.command, parsed.text) for side, parsed in write.context] for write in (old, new))
        if [each[:2] for each in was] != [each[:2] for each in now]:
            shared = {each[:2] for each in was} & {each[:2] for each in now}
            own = [[each for each in side if each[:2] not in shared] for side in (was, now)]
            shown = (
                "; ".join(f"{text} ({side} it)" for side, _, text in each) or None
                for each in (own if any(own) else (was, now))
            )
            yield self._differs(None, "rows", *shown)

    def _of_columns(
        self,
        before: SqlSide,
        after: SqlSide,
        names: Sequence[str],
        columns: _Differing,
        baseline: Baseline,
    ) -> Iterator[Finding]:
        is_whole = self.draft.is_rebuilt and self.draft.declared is None
        dialect = baseline.drafts.script.dialect
        for column in names:
            old, new = before.value(column), after.value(column)
            was, now = (next((each.spelled for each in side.row.known(column)), None) for side in (before, after))
            if old and not new and is_whole:
                added = [each.name for each in after.row.fields if each.name.lower() not in map(str.lower, names)]
                new_name = successor(column, before, after, added)
                yield self._differs(column, "renamed" if new_name else "dropped", column, new_name)
            elif was and now and was != now and is_whole and dialect == self.dialect in QUOTES_KEEP_CASE:
                yield self._differs(column, "renamed", was, now)
            elif column in columns and not after.write.dangling:  # Otherwise it fails as a whole.
                yield from self._of_column(column, before, after, columns, dialect, is_whole=is_whole)
            elif bool(old) != bool(new):
                yield self._differs(column, "expression", *(None if side else "not written" for side in (old, new)))

    def _of_column(
        self, column: str, before: SqlSide, after: SqlSide, columns: _Differing, dialect: str, *, is_whole: bool
    ) -> Iterator[Finding]:
        old, new = columns[column]
        was = self._recorded_type(column) or before.type_of(old, dialect)
        now = after.type_of(new, self.dialect) if is_whole else None
        if was and now and not types.is_akin(was, now):
            yield self._differs(column, "retyped", was.sql(self.dialect), now.sql(self.dialect))
            return
        yield self._differs(column, "expression", *self._shown(before, old, after, new, with_rows=None not in columns))
        if is_whole:
            lost = sorted(members(old) - members(new)) if members(new) else ()
            yield from (self._differs(f"{column}.{member}", "dropped", member, None) for member in lost)
            if not was and after.is_cast(new):
                yield self._doubt(column, "it is cast, and its present type is not recorded", may_break=True)

    def _shown(
        self, before: SqlSide, old: Term, after: SqlSide, new: Term, *, with_rows: bool
    ) -> tuple[str | None, str | None]:
        """No piece may tell them apart, as when two uses of a table change places."""
        wider = list(zip(before.write.texts, after.write.texts, strict=True))
        pieces = texts(before, old, after, new, with_rows=with_rows)
        return next((pair for pair in (pieces, *wider) if pair[0] != pair[1]), wider[0])

    def _left_out(self) -> Iterator[Difference]:
        """The columns that a table made anew lacks, where no recorded SQL says which of them a query gave."""
        if self.draft.is_rebuilt and self.draft.declared is None:
            row = self.draft.writes[0].rows.row
            yield from (
                self._differs(c, "dropped", c, None) for c in self.columns if not (row.known(c) or row.possible(c))
            )

    def _of_edges(self, writer: Writer) -> Iterator[Finding]:
        """Without the SQL, only which column feeds which can be compared."""
        dropped = list(self._left_out())
        yield from dropped
        if edits := [write for write in self.draft.writes if write.mode in _NO_ROWS_OF_ITS_OWN]:
            yield self._new_write(edits[0])
            return
        gone = {difference.node[1] for difference in dropped}
        flows = [flow for write in self.draft.writes for flow in write.statement.flows]
        for column, *shown in differing_edges(writer.flows, flows, [each for each in self.columns if each not in gone]):
            yield self._differs(column, "expression" if column else "rows", *shown)
        if writer.flows:
            reason = "its job sent no SQL that can be compared, so changed expressions and filters go unseen"
            yield self._doubt(None, reason, may_break=False)._replace(kind="edges")
        else:
            yield self._doubt(None, "its job sent neither SQL nor column lineage to compare with", may_break=False)


def _are_comparable(old: Write, new: Write) -> bool:
    return old.mode == new.mode or not {old.mode, new.mode} & set(_NO_ROWS_OF_ITS_OWN)


def _only_appends(write: Write) -> bool:
    """Such writes give the same rows in any order."""
    return write.mode == "append" and all(scan.table != write.statement.target for scan in write.scans)
