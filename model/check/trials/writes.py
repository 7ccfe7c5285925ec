"""What differs between a write of the base and its twin in the change. SQL is left to the review of scripts."""

import re
from collections.abc import Iterator

from model.check import types
from model.check.records import Difference, Finding, Uncertainty
from model.check.sides import cut, differing, differing_edges, successor, texts
from model.check.trials.actions import Action, Line
from model.check.trials.plans import Plans, Reshaped
from model.datasets.mapping import Field
from model.datasets.names import Name
from model.datasets.schemas import type_text
from model.output.check import ChangeKind
from model.producers.spark import OVERWRITE_MODE
from model.spark_plan.relations import Outline

# The columns of these formats are told by their places.
_BY_POSITION = ("csv", "text")
_WORD = re.compile(r"[\w.]+")
_TELLING_THE_MODE = ("mode", "command", "partitionOverwriteMode", OVERWRITE_MODE)
_DYNAMIC = re.compile("dynamic|overwritePartitions|InsertIntoHiveTable", re.IGNORECASE)
_NOISE = 0.02
_NO_PARTITIONS = ("double", "float", "decimal", "struct", "array", "map")


class WriteComparison:
    """One write of a table, before the change and after it."""

    def __init__(self, table: Name, old: Action, new: Action, plans: Plans) -> None:
        self.table, self.old, self.new, self.plans = table, old, new, plans
        self.was, self.now = old.columns, new.columns
        self.kept = [name for name in self.was if name in self.now]

    def findings(self) -> Iterator[Finding]:
        old, new = self.old, self.new
        found = [*self._of_manner(), *self._of_rows_and_columns()]
        yield from found
        yield from map(self._doubt, new.doubts_beside(old))
        if not found and None not in (old.rows, new.rows) and old.rows != new.rows and old.sizes == new.sizes:
            yield self._doubt(
                f"it got {old.rows} rows before the change and {new.rows} after it, though the code that the events "
                "show is the same; run both trials on the same data, or review the options of its reads"
            )
        elif not found and _only_sizes_differ(old, new):
            yield self._doubt(
                f"the same plan wrote {old.size} bytes before the change and {new.size} after it; "
                "review the format and the options of its reads and its write"
            )

    def _differs(self, column: str | None, kind: ChangeKind, before: str | None, after: str | None) -> Difference:
        """Where the plans read the same, as they do for a function with other code, the changed line is shown."""
        line = self._line_of(column, before or "", after or "")
        if before == after:
            otherwise = line.text.strip() or "other code, data or options"
            after = f"{after}, with {otherwise}" if after else otherwise
        before, after = cut(before, after)
        return Difference((self.table, column), kind, before, after, line.place)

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
        if self.old.creates != self.new.creates and not ("format" in old and "format" in new):
            old["format"] = new["format"] = ""  # Only a write that creates its table shows it.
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
            if self.old.code != self.new.code and not self.plans.base.is_all_sql(self.table):
                reason = "its SQL has changed, and other code writes it too; check the SQL by itself"
                yield self._doubt(reason)._replace(may_break=True)
            return
        # Equal plans may give other types: a null, for one, is the same of whatever type it is.
        retyped = [name for name in self.kept if _is_retyped(self.old.declared(name), self.new.declared(name))]
        for name in retyped:
            yield self._differs(name, "retyped", type_text(self.old.declared(name)), type_text(self.new.declared(name)))
        if not (self.old.plan and self.old.plan.written and self.new.plan and self.new.plan.written):
            yield from self._of_edges()
            return
        before, after = self.plans.side(self.old, self.was), self.plans.side(self.new, self.now)
        columns = differing(before, after, self.kept)
        for column in (name for name in columns if name not in retyped):
            old, new = columns[column]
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
            self.plans.reshaped.setdefault(self.table, Reshaped(tuple(self.now), lost, earlier))

    def _of_column(self, column: str, shown: tuple[str | None, str | None]) -> Iterator[Finding]:
        old, new = self.old.declared(column), self.new.declared(column)
        yield self._differs(column, "expression", *shown)
        yield from self._of_partitions(column, shown, new)
        lost = {each.name for each in old.fields or ()} - {each.name for each in new.fields or old.fields or ()}
        yield from (self._differs(f"{column}.{member}", "dropped", member, None) for member in sorted(lost))

    def _of_partitions(self, column: str, shown: tuple[str | None, str | None], field: Field) -> Iterator[Finding]:
        """In a dynamic overwrite, the values of a partition column choose the rows that go."""
        how = self.new.how
        if not _DYNAMIC.search(" ".join(how.get(key, "") for key in _TELLING_THE_MODE)) or self.new.is_whole:
            return
        if columns := how.get("partitionBy") or how.get("partitioned by"):
            yield from [self._differs(None, "rows", *shown)] if column.lower() in _WORD.findall(columns.lower()) else ()
        elif not (field.type or "").startswith(_NO_PARTITIONS):
            yield self._doubt(f"if it is partitioned by {column}, other partitions are replaced; review that yourself")

    def _of_edges(self) -> Iterator[Finding]:
        yield from (
            self._differs(name, "dropped", name, None) for name in self.was if self.now and name not in self.now
        )
        before, after = (action.mapping.flows if action.mapping else () for action in (self.old, self.new))
        for column, *shown in differing_edges(before, after, self.kept):
            yield self._differs(column, "expression" if column else "rows", *shown)
        self._note_shape({})
        reason = (
            "its events have no SQL or plan to compare, so changed expressions and filters go unseen; have them sent"
        )
        yield self._doubt(reason)._replace(kind="edges", may_break=not self.now)


def _only_sizes_differ(old: Action, new: Action) -> bool:
    """Rows in another order, or with another time in them, compress a little differently."""
    if not (old.size and new.size and old.plan and new.plan) or (old.rows, old.sizes) != (new.rows, new.sizes):
        return False
    is_same = old.columns == new.columns and _operators(old.plan.root) == _operators(new.plan.root)
    return is_same and abs(old.size - new.size) > _NOISE * old.size


def _operators(outline: Outline) -> list[tuple[str, str | None]]:
    found = [outline]
    for each in found:
        found += each.children
    return [(each.name, each.detail) for each in found]


def _is_retyped(old: Field, new: Field) -> bool:
    was, now = (types.type_named(each.type, "spark") for each in (old, new))
    return bool(was and now and not types.is_akin(was, now))
