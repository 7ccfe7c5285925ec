"""Which writes of a dataset stand at each moment.

One sweep over a dataset's writes gives spans of time. The open spans are current lineage, and those that cover a
moment are the lineage of that moment. A job that repeats itself only moves the end of one span, so the number of spans
follows the changes of lineage and not the number of runs. A sweep can resume from any moment, which is how a late
event costs only the writes after it, and of those only the ones until its effect has worn off.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from model.runs.writes import Write
from model.times import ALWAYS, FOREVER

# `lineage`: a kind of write is in the view. `schema`: a list of columns are part of the schema.
# `dropped`: the last settled write was a drop. `cleared`: a drop awaits the write that will replace all before it.
Aspect = Literal["lineage", "schema", "dropped", "cleared"]
Slot = tuple[Aspect, int]
DROPPED: Slot = ("dropped", 0)
CLEARED: Slot = ("cleared", 0)


class Span(Struct, array_like=True):
    """A slot was filled from `since` to just before `until`; `last` is the latest write that filled it."""

    slot: Slot
    since: int
    until: int
    last: Write


def slots_of(write: Write) -> list[Slot]:
    if not write.takes_effect:
        return []
    settled = write.status == "settled"
    if write.mode == "drop":
        return [DROPPED, CLEARED] if settled else []
    slots: list[Slot] = [("lineage", write.kind)] if write.mode else []
    return [*slots, ("schema", write.schema_key)] if settled and write.schema else slots


def replaces(later: Write, earlier: Write) -> bool:
    """Whether a settled write with sources replaces an earlier one, with no drop between them."""
    if not later.outranks(earlier):
        return False
    if later.mode == earlier.mode == "overwrite":
        return True
    siblings = later.parent is not None and later.parent == earlier.parent
    # A job's first day creates its partitioned table, and is no base load that the later days add to.
    next_day = later.rewrites_a_part and bool(earlier.partitioned_by)
    tops_up = later.mode == "append" and earlier.mode == "overwrite" and not next_day
    same_code = later.owner == earlier.owner and (later.variant == earlier.variant or later.mode == "overwrite")
    return same_code and not siblings and not tops_up


def rewind(spans: Iterable[Span], moment: int, earlier_writes: Iterable[Write]) -> list[Span]:
    """The spans that were open just before a moment, as they were then. `earlier_writes` come latest first."""
    reopened = {span.slot: Span(span.slot, span.since, FOREVER, span.last) for span in spans if span.since < moment}
    outdated = {slot for slot, span in reopened.items() if span.last.effect >= moment}
    for write in earlier_writes if outdated else ():
        for slot in outdated.intersection(slots_of(write)):
            reopened[slot].last = write
            outdated.remove(slot)
        if not outdated:
            break
    return list(reopened.values())


def sweep(open_spans: Iterable[Span], writes: Iterable[Write]) -> Iterator[Span]:
    """Carries the open spans through the writes that follow them, in order."""
    standing = _Standing(open_spans)
    for write in writes:
        slots = slots_of(write)
        for slot in standing.ended_by(write).difference(slots):
            span = standing.close(slot, write.effect)
            if span.since < span.until:
                yield span
        for slot in slots:
            standing.fill(slot, write)
    yield from standing.spans.values()


def rejoin(swept: list[Span], before: Iterable[Span], horizon: int, unsure: Mapping[Slot, int]) -> list[Span] | None:
    """Ends a sweep early. If the same writes stand at the horizon as did before, all that follows is as it was.

    `unsure` gives the slots whose writes have changed, each with the time of the latest change.
    """
    was = {span.slot: span for span in before if span.until > horizon}
    standing = [span for span in swept if span.until == FOREVER]
    if was.keys() != {s.slot for s in standing} or any(s.last.effect <= unsure.get(s.slot, ALWAYS) for s in standing):
        return None
    for span in standing:
        old = was[span.slot]
        span.until, span.last = old.until, old.last if old.last.effect > horizon else span.last
    return swept


def rival_of(span: Span) -> int:
    """Most spans can be ended only by a write of their owner, or after a drop. For the others it is 0."""
    return span.last.owner if span.slot[0] == "lineage" and span.last.mode != "overwrite" else 0


class _Standing:
    """The open spans, grouped so that a write looks only at those it could end."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.spans = {span.slot: span for span in spans}
        self._groups: dict[int | str, set[Slot]] = defaultdict(set)
        for span in self.spans.values():
            for group in self._groups_of(span):
                group.add(span.slot)

    def _groups_of(self, span: Span) -> list[set[Slot]]:
        if span.slot[0] != "lineage":
            return [self._groups[span.slot[0]]]
        return [self._groups["lineage"], self._groups[span.last.owner], self._groups[span.last.mode or ""]]

    def fill(self, slot: Slot, write: Write) -> None:
        if span := self.spans.get(slot):
            span.last = write
            return
        span = self.spans[slot] = Span(slot, write.effect, FOREVER, write)
        for group in self._groups_of(span):
            group.add(slot)

    def close(self, slot: Slot, moment: int) -> Span:
        span = self.spans.pop(slot)
        span.until = moment
        for group in self._groups_of(span):
            group.remove(slot)
        return span

    def ended_by(self, write: Write) -> set[Slot]:
        ended: set[Slot] = set()
        if write.status != "settled":
            return ended
        if write.schema == "defines" or (write.schema and write.mode and DROPPED in self.spans):
            ended |= self._groups["schema"]
        if write.mode or write.schema == "defines":
            ended |= self._groups["dropped"]
        if write.sourced:
            rivals = self._groups[write.owner] | (self._groups["overwrite"] if write.mode == "overwrite" else set())
            ended.update(slot for slot in rivals if replaces(write, self.spans[slot].last))
            if cleared := self.spans.get(CLEARED):
                ended.add(CLEARED)
                ended.update(s for s in self._groups["lineage"] if self.spans[s].last.order < cleared.last.order)
        return ended


def needed_writes(writes: Sequence[Write], doomed: Container[str]) -> set[str]:
    """The runs, among those doomed, without which this dataset's open spans would not be the same.

    Those are the runs of the open spans themselves, and whichever keep a surviving older write replaced.
    """
    truth = {span.slot: span.last for span in sweep([], writes) if span.until == FOREVER}
    needed = {write.run for write in truth.values()}
    settled = [write for write in reversed(writes) if write.status == "settled"]
    while True:
        left = (write for write in writes if write.run not in doomed or write.run in needed)
        revived = [span for span in sweep([], left) if span.until == FOREVER and span.slot not in truth]
        enders = {ender.run for span in revived for ender in _latest_enders(span, settled)}
        if enders <= needed:
            needed |= {
                write.run
                for write in writes
                if write.part_of in needed or (write.part_of and write.part_of not in doomed)
            }
            outer = {
                write.part_of for write in writes if write.part_of and (write.run in needed or write.run not in doomed)
            }
            return {run for run in needed | outer if run in doomed}
        needed |= enders


def _latest_enders(span: Span, latest_first: list[Write]) -> list[Write]:
    """The latest, since it is the one least likely to need an ender of its own."""
    later = [write for write in latest_first if write.order > span.last.order]
    sourced = [write for write in later if write.sourced]
    if span.slot[0] == "schema":
        data = [write for write in later if write.mode]
        anew = ([write, drop] for write, drop in pairwise(data) if write.schema and drop.mode == "drop")
        return [write for write in later if write.schema == "defines"][:1] or next(anew, [])
    if span.slot[0] == "dropped":
        return [write for write in later if write.mode or write.schema == "defines"][:1]
    if span.slot[0] == "cleared" or not sourced:
        return sourced[:1]
    if replacing := [write for write in sourced if replaces(write, span.last)]:
        return replacing[:1]
    return [sourced[0], *[write for write in later if write.mode == "drop" and write.order < sourced[0].order][:1]]
