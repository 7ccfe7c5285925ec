"""Compares the reads that leave the lineage. Their rows may go anywhere, and may decide what is written afterwards."""

from collections.abc import Iterator

from model.check.records import Uncertainty
from model.check.sides import cut, differing, texts
from model.check.trials.actions import Action
from model.check.trials.plans import Plans
from model.producers.spark import DRIVER_SETTING


def compare_reads(plans: Plans) -> Iterator[Uncertainty]:
    base, head = plans.base, plans.head
    for program in sorted(head.programs & (base.hiding | head.hiding)):
        remedy = f"set and capture {DRIVER_SETTING}, as `upriver spark-settings` shows"
        yield Uncertainty("gap", f"{program} may read to Spark's driver unseen; {remedy}")
    ran = head.programs - base.failures.keys() - head.failures.keys()
    # Trials whose applications have other names are compared as wholes.
    for programs in [{each} for each in sorted(ran)] if base.programs & head.programs else [ran | base.programs]:
        old, new = ([s for s in side.actions if s.kind == "read" and s.program in programs] for side in (base, head))
        yield from _in_order(old, new, plans)


def _in_order(old: list[Action], new: list[Action], plans: Plans) -> Iterator[Uncertainty]:
    """Two reads that change places may hand each other's values to the job."""
    added, gone = list[Action](), list[Action]()
    for action in new:
        if twin := next((each for each in old if _are_the_same(each, action, plans)), None):
            gone, old = gone + old[: old.index(twin)], old[old.index(twin) + 1 :]
            yield from (_about_read(action, reason) for reason in action.doubts_beside(twin))
        else:
            added.append(action)
    gone += old
    for action in added:
        like = next((each for each in gone if each.sources == action.sources), None)
        gone = [each for each in gone if each is not like]
        what = f"this read has changed or moved{_shown(like, action, plans)}" if like else "this read is new"
        yield _about_read(action, f"{what}; review what the job does with its rows")
    yield from (_about_read(action, "this read has gone; review what depended on it") for action in gone)


def _are_the_same(old: Action, new: Action, plans: Plans) -> bool:
    in_both = set(plans.base.targets) & set(plans.head.targets)
    before, after = plans.base.written_before(old, [old.program]), plans.head.written_before(new, [new.program])
    if in_both & before.keys() != in_both & after.keys():
        return False  # It may be a check that no longer comes first.
    if not (old.plan and new.plan):
        needs = [[(need.table, need.columns) for need in action.needs] for action in (old, new)]
        return not (old.plan or new.plan) and needs[0] == needs[1] and old.code == new.code
    was, now = old.columns, new.columns
    # The job may take a column by its name or by its place.
    if len(was) != len(now) or any(name in was and was[at] != name for at, name in enumerate(now)):
        return False
    places = list(map(str, range(len(was))))
    return old.how == new.how and plans.side(old, places).of(places) == plans.side(new, places).of(places)


def _shown(old: Action, new: Action, plans: Plans) -> str:
    if not (old.plan and new.plan):
        return ""
    places = list(map(str, range(min(len(old.columns), len(new.columns)))))
    before, after = plans.side(old, places), plans.side(new, places)
    terms = next(iter(differing(before, after, places).values()), None)
    was, now = texts(before, terms[0], after, terms[1], with_rows=True) if terms else (None, None)
    was, now = cut(was, now) if was != now else cut(", ".join(old.columns), ", ".join(new.columns))
    return f" (before: {was or 'nothing'}; after: {now or 'nothing'})" if was != now else ""


def _about_read(action: Action, reason: str) -> Uncertainty:
    table = min(action.sources or (need.table for need in action.needs), default=None)
    return Uncertainty("uncompared", f"{action.place}: {reason}", table and (table, None), may_break=False)
