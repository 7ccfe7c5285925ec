"""What differs between a trial of a change and one of its base. Writes in SQL are left to the review of scripts."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from model.check import types
from model.check.records import Difference, Uncertainty
from model.check.sides import Side, cut, differing, differing_edges, successor, texts
from model.check.trials.steps import Line, Step, Trial
from model.datasets.mapping import Field
from model.datasets.names import Name
from model.datasets.schemas import type_text
from model.output.check import ChangeKind
from model.plan import algebra as plan
from model.plan.identity import Identity, Tables
from model.plan.lineage import Tracer
from model.producers.spark import DRIVER_SETTING, OVERWRITE_MODE
from model.spark_plan.walk import WRITES
from model.sql.commands import HARMLESS_SETTING

Finding = Difference | Uncertainty
# The columns of these formats are told by their places.
_BY_POSITION = ("csv", "text")
_WORD = re.compile(r"[\w.]+")


class Reshaped(NamedTuple):
    """The columns that a table would have. `earlier` has, in lower case, the old name of each that was only renamed."""

    columns: tuple[str, ...]
    lost: set[str]
    earlier: dict[str, str]


class TrialComparison:
    def __init__(self, base: Trial, head: Trial) -> None:
        self.base, self.head = base, head
        self.reshaped: dict[Name, Reshaped] = {}
        self._shared = base.programs & head.programs or base.programs | head.programs

    def findings(self) -> Iterator[Finding]:
        yield from (Uncertainty("unread", reason) for reason in (*self.head.doubts, *self.base.doubts))
        yield from self._of_failures()
        for table in dict.fromkeys([*self.head.targets, *self.base.targets]):
            yield from self._of_table(table)
        yield from self._of_reads()
        if not (self.base.steps or self.head.steps):
            yield Uncertainty("unread", "neither trial reads or writes a table; see that the jobs have run")

    def _of_failures(self) -> Iterator[Finding]:
        for program, failure in self.head.failures.items():
            steps = [step for step in self.base.steps if step.program == program]
            unwritten = [step.target for step in steps if step.target and not self.head.writes(step.target)]
            tables = unwritten or [table for step in steps for table in sorted(step.sources)][:1]
            if failure.unresolved and tables and program not in self.base.failures:
                _, why = cut(None, failure.message)
                yield from (
                    Difference((each, None), "fails", None, why, failure.place) for each in dict.fromkeys(tables)
                )
            else:
                yield Uncertainty("unread", f"{program} fails: {failure}")
        for program in sorted(self.base.failures.keys() - self.head.failures.keys()):
            yield Uncertainty("unread", f"{program} fails before the change: {self.base.failures[program]}")

    def _of_table(self, table: Name) -> Iterator[Finding]:
        old, new = self.base.writes(table), self.head.writes(table)
        failed = self.base.failures.keys() | self.head.failures.keys()
        if len(old) != len(new) and failed.intersection(step.program for step in (*old, *new)):
            return
        if not new and old[0].program not in self.head.programs:
            reason = f"{old[0].program} writes it before the change, and has not run with the change"
            yield Uncertainty("target", reason, (table, None), may_break=False, if_used=True)
        elif len(old) != len(new) and not (new and all(step.is_sql for step in (*old, *new))):
            line = new[-1].at.place if new else None
            yield Difference((table, None), "rows", _times(len(old)), _times(len(new)), line)
        for before, after in zip(old[::-1], new[::-1], strict=False):
            yield from _Write(table, before, after, self).findings()

    def _of_reads(self) -> Iterator[Finding]:
        """What leaves the lineage may go anywhere, and may decide what is written afterwards."""
        for program in sorted(self.head.programs & (self.base.hiding | self.head.hiding)):
            step_to_take = f"set and capture {DRIVER_SETTING}, as `upriver spark-settings` shows"
            yield Uncertainty("gap", f"{program} may read to Spark's driver unseen; {step_to_take}")
        for program in sorted(self.head.programs - self.base.failures.keys() - self.head.failures.keys()):
            programs = {program} if self.base.programs & self.head.programs else self.base.programs | {program}
            old, new = (
                [s for s in side.steps if s.kind == "read" and s.program in programs] for side in (self.base, self.head)
            )
            yield from self._of_reads_in_order(old, new)

    def _of_reads_in_order(self, old: list[Step], new: list[Step]) -> Iterator[Finding]:
        """Two reads that change places may hand each other's values to the job."""
        added, gone = list[Step](), list[Step]()
        for step in new:
            if twin := next((each for each in old if self._reads_the_same(each, step)), None):
                gone, old = gone + old[: old.index(twin)], old[old.index(twin) + 1 :]
                reasons = [*twin.unseen, *step.unseen, *settings_changed(twin, step)]
                yield from (_about_read(step, reason) for reason in dict.fromkeys(reasons))
            else:
                added.append(step)
        gone += old
        for step in added:
            like = next((each for each in gone if each.sources == step.sources), None)
            gone = [each for each in gone if each is not like]
            what = f"this read has changed or moved{self._shown(like, step)}" if like else "this read is new"
            yield _about_read(step, f"{what}; review what the job does with its rows")
        yield from (_about_read(step, "this read has gone; review what depended on it") for step in gone)

    def _reads_the_same(self, old: Step, new: Step) -> bool:
        in_both = set(self.base.targets) & set(self.head.targets)
        if in_both & set(self._written_before(old)) != in_both & set(self._written_before(new)):
            return False  # It may be a check that no longer comes first.
        if not (old.plan and new.plan):
            needs = [[(need.table, need.columns) for need in step.needs] for step in (old, new)]
            return not (old.plan or new.plan) and needs[0] == needs[1] and old.code == new.code
        was, now = _names(old), _names(new)
        # The job may take a column by its name or by its place.
        if len(was) != len(now) or any(name in was and was[at] != name for at, name in enumerate(now)):
            return False
        places = list(map(str, range(len(was))))
        return old.how == new.how and self.side(old, places).of(places) == self.side(new, places).of(places)

    def _written_before(self, step: Step, programs: Collection[str] = ()) -> Counter[Name | None]:
        """By these programs, or else by its own."""
        steps = self.head.steps if step in self.head.steps else self.base.steps
        earlier = (each for each in steps[: steps.index(step)] if each.program in (programs or [step.program]))
        return Counter(each.target for each in earlier if each.kind == "write")

    def _shown(self, old: Step, new: Step) -> str:
        if not (old.plan and new.plan):
            return ""
        places = list(map(str, range(min(len(_names(old)), len(_names(new))))))
        before, after = self.side(old, places), self.side(new, places)
        terms = next(iter(differing(before, after, places).values()), None)
        was, now = texts(before, terms[0], after, terms[1], with_rows=True) if terms else (None, None)
        was, now = cut(was, now) if was != now else cut(", ".join(_names(old)), ", ".join(_names(new)))
        return f" (before: {was or 'nothing'}; after: {now or 'nothing'})" if was != now else ""

    def side(self, step: Step, names: Sequence[str]) -> Side:
        """With its columns under these names, and with each leaf as the table that it reads."""
        assert step.plan
        rows, columns = step.plan.query
        if isinstance(rows, plan.Opaque) and step.plan.root.name in WRITES:
            rows = rows.queries[0].rows
        operators = list(Tracer().operators(rows))
        if step.kind == "read" and any(isinstance(each, plan.Sort) and not each.rearranges for each in operators):
            rows = plan.Limit(rows)  # The order of its rows reaches the job.
        is_head, written = step in self.head.steps, self._written_before(step, self._shared)
        kinds: dict[tuple[Name, str], str | None] = {}

        def as_table(leaf: plan.Scan) -> plan.Relation:
            tables, how = step.scans.get(leaf.table.name, ((), ""))
            table = tables[0] if len(tables) == 1 else Name("", ", ".join(each.name for each in tables))
            earlier = self.reshaped[table].earlier if is_head and written[table] and table in self.reshaped else {}
            stored = [plan.Attribute(earlier.get(each.name.lower(), each.name)) for each in leaf.columns]
            for own, old in zip(leaf.columns, stored, strict=True):
                kinds[table, old.name.lower()] = types.in_the_plan(
                    step.types.get(table, {}).get(own.name.lower()), "spark"
                )
            spelling = ascii((how, [written[each] for each in tables]))
            scan = plan.Scan(table, tuple(stored), leaf.rest, spelling, written=f"{table.name} {how}".strip())
            return plan.Project(scan, (*zip(leaf.columns, stored, strict=True), (leaf.rest, leaf.rest)))

        substitutes = {leaf: as_table(leaf) for leaf in Tracer().scans(rows)}
        identity = Identity(Tables(lambda *column: kinds.get(column), substitutes, sums_grow=False))
        values = dict(zip(map(str.lower, names), columns, strict=False))
        return Side(rows, lambda name: values.get(name.lower()), identity)


class _Write:
    """One write of a table, before the change and after it."""

    def __init__(self, table: Name, old: Step, new: Step, trials: TrialComparison) -> None:
        self.table, self.old, self.new, self.trials = table, old, new, trials
        self.was, self.now = _names(old), _names(new)
        self.kept = [name for name in self.was if name in self.now]

    def findings(self) -> Iterator[Finding]:
        old, new = self.old, self.new
        found = [*self._of_manner(), *self._of_rows_and_columns()]
        yield from found
        yield from map(self._doubt, dict.fromkeys([*old.unseen, *new.unseen, *settings_changed(old, new)]))
        if not found and None not in (old.rows, new.rows) and old.rows != new.rows and old.sizes == new.sizes:
            yield self._doubt(
                f"it got {old.rows} rows before the change and {new.rows} after it, though the code that the events "
                "show is the same; run both trials on the same data, or review the options of its reads"
            )

    def _differs(self, column: str | None, kind: ChangeKind, before: str | None, after: str | None) -> Difference:
        """Where the plans read the same, as they do for a function with other code, the changed line is shown."""
        line = self._line_of(column, before or "", after or "")
        if before == after:
            otherwise = line.text.strip() or "other code, data or options"
            after = f"{after}, with {otherwise}" if after else otherwise
        return Difference((self.table, column), kind, *cut(before, after))._replace(line=line.place)

    def _line_of(self, column: str | None, before: str, after: str) -> Line:
        """Of the changed lines that had run, the one most like the change. Among equals it is the last."""
        was, now, named = (set(_WORD.findall(text.lower())) for text in (before, after, column or ""))

        def likeness(line: Line) -> int:
            words = set(_WORD.findall(line.text.lower()))
            return 3 * len(words & (now - was)) + len(words & (was | now | named))

        return max(reversed(self.new.changed), key=likeness, default=self.new.at)

    def _doubt(self, reason: str, column: str | None = None) -> Uncertainty:
        return Uncertainty("uncompared", reason, (self.table, column), may_break=False, if_used=True)

    def _of_manner(self) -> Iterator[Finding]:
        old, new = dict(self.old.how), dict(self.new.how)
        if self.old.creates != self.new.creates and old.get("partitioned by"):
            old[OVERWRITE_MODE] = new[OVERWRITE_MODE] = ""
            yield self._doubt("only one of the trials makes the table anew; start both from the same tables")
        if keys := [key for key in old | new if old.get(key, "") != new.get(key, "")]:
            shown = (", ".join(f"{key} {side[key]}" for key in keys if side.get(key)) or None for side in (old, new))
            yield self._differs(None, "rows", *shown)
        if old.get("format") in _BY_POSITION and self.now[: len(self.was)] != self.was:
            yield self._differs(None, "rows", ", ".join(self.was), ", ".join(self.now))

    def _of_rows_and_columns(self) -> Iterator[Finding]:
        if self.old.is_sql and self.new.is_sql:
            return
        if not (self.old.plan and self.old.plan.written and self.new.plan and self.new.plan.written):
            yield from self._of_edges()
            return
        before, after = self.trials.side(self.old, self.was), self.trials.side(self.new, self.now)
        columns = differing(before, after, self.kept)
        for column, (old, new) in columns.items():
            shown = texts(before, old, after, new, with_rows=column is None or None not in columns)
            yield from self._of_column(column, shown) if column else [self._differs(None, "rows", *shown)]
        same = None if None in columns else [name for name in self.kept if name not in columns]
        added, earlier = [name for name in self.now if name not in self.was], dict[str, str]()
        for column in (name for name in self.was if name not in self.now):
            new_name = successor(column, before, after, added)
            if new_name and same is not None and before.of([*same, column]) != after.of([*same, new_name]):
                new_name = None
            yield self._differs(column, "renamed" if new_name else "dropped", column, new_name)
            if new_name:
                earlier[new_name.lower()] = column.lower()
                if not self.new.is_whole:
                    reason = f"the rows and partitions that stay have it only as {column}; rewrite those too"
                    yield self._doubt(reason, new_name)._replace(may_break=True)
        self._note_shape(earlier)

    def _note_shape(self, earlier: dict[str, str]) -> None:
        if self.was != self.now and self.now:
            lost = set(map(str.lower, self.was)) - set(map(str.lower, self.now))
            self.trials.reshaped.setdefault(self.table, Reshaped(tuple(self.now), lost, earlier))

    def _of_column(self, column: str, shown: tuple[str | None, str | None]) -> Iterator[Finding]:
        old, new = (_field(step, column) for step in (self.old, self.new))
        was, now = (types.type_named(each.type, "spark") for each in (old, new))
        if was and now and not types.is_akin(was, now):
            yield self._differs(column, "retyped", type_text(old), type_text(new))
            return
        yield self._differs(column, "expression", *shown)
        lost = {each.name for each in old.fields or ()} - {each.name for each in new.fields or old.fields or ()}
        yield from (self._differs(f"{column}.{member}", "dropped", member, None) for member in sorted(lost))

    def _of_edges(self) -> Iterator[Finding]:
        yield from (
            self._differs(name, "dropped", name, None) for name in self.was if self.now and name not in self.now
        )
        before, after = (step.mapping.flows if step.mapping else () for step in (self.old, self.new))
        for column, *shown in differing_edges(before, after, self.kept):
            yield self._differs(column, "expression" if column else "rows", *shown)
        self._note_shape({})
        reason = (
            "its events have no SQL or plan to compare, so changed expressions and filters go unseen; have them sent"
        )
        yield self._doubt(reason)._replace(kind="edges", may_break=not self.now)


def settings_changed(old: Step, new: Step) -> Iterator[str]:
    """The mode of overwrites is part of the writes that it bears on."""
    for name in sorted(old.settings.keys() | new.settings.keys()):
        was, now = (str(step.settings.get(name, "not set")) for step in (old, new))
        if was != now and name != OVERWRITE_MODE and not HARMLESS_SETTING.fullmatch(name):
            yield f"the setting {name} has changed, and is not known to leave results alone; review it yourself"


def _names(step: Step) -> list[str]:
    """The columns that it writes, or reads."""
    if step.plan and step.kind == "read":
        return [column.name for column in step.plan.root.columns]
    schema = [each.name for each in step.mapping.schema] if step.mapping else []
    return [each.name for each in step.plan.written] if step.plan and step.plan.written else schema


def _field(step: Step, column: str) -> Field:
    fields: Mapping[str, Field] = {each.name: each for each in step.mapping.schema} if step.mapping else {}
    return fields.get(column) or Field(column)


def _about_read(step: Step, reason: str) -> Uncertainty:
    table = min(step.sources or (need.table for need in step.needs), default=None)
    return Uncertainty("uncompared", f"{step.place}: {reason}", table and (table, None), may_break=False)


def _times(count: int) -> str:
    return {0: "not written", 1: "written once"}.get(count, f"written {count} times")
