"""What differs between a trial of a change and one of its base."""

from collections.abc import Iterator

from model.check.records import Difference, Finding, Uncertainty
from model.check.sides import cut
from model.check.trials.actions import Line, Trial
from model.check.trials.plans import Plans
from model.check.trials.reads import compare_reads
from model.check.trials.writes import WriteComparison
from model.datasets.names import Name


def compare(plans: Plans) -> Iterator[Finding]:
    base, head = plans.base, plans.head
    yield from (Uncertainty("unread", reason) for reason in (*head.doubts, *base.doubts))
    yield from _of_failures(base, head)
    for table in dict.fromkeys([*head.targets, *base.targets]):
        yield from _of_table(table, plans)
    yield from compare_reads(plans)
    if not (base.actions or head.actions or head.failures):
        yield Uncertainty("unread", "neither trial reads or writes a table; see that the jobs have run")


def _of_failures(base: Trial, head: Trial) -> Iterator[Finding]:
    for program, failure in head.failures.items():
        actions = [action for action in base.actions if action.program == program]
        unwritten = [action.target for action in actions if action.target and not head.writes(action.target)]
        tables = unwritten or [table for action in actions for table in sorted(action.sources)][:1]
        if failure.unresolved and tables and program not in base.failures:
            _, why = cut(None, failure.message)
            yield from (Difference((each, None), "fails", None, why, failure.place) for each in dict.fromkeys(tables))
        else:
            yield Uncertainty("unread", _about(failure, program, "with"))
    for program in sorted(base.failures.keys() - head.failures.keys()):
        yield Uncertainty("unread", _about(base.failures[program], program, "without"))


def _of_table(table: Name, plans: Plans) -> Iterator[Finding]:
    base, head = plans.base, plans.head
    old, new = base.writes(table), head.writes(table)
    failed = base.failures.keys() | head.failures.keys()
    if len(old) != len(new) and failed.intersection(action.program for action in (*old, *new)):
        return
    if not new and old[0].program not in head.programs:
        reason = f"{old[0].program} writes it before the change, and has not run with the change"
        yield Uncertainty("target", reason, (table, None), may_break=False, if_used=True)
    elif len(old) != len(new) and not (new and all(action.is_sql for action in (*old, *new))):
        line = new[-1].at.place if new else None
        yield Difference((table, None), "rows", _times(len(old)), _times(len(new)), line)
    for before, after in zip(old[::-1], new[::-1], strict=False):
        yield from WriteComparison(table, before, after, plans).findings()


def _about(failure: Line, program: str, side: str) -> str:
    return f"{failure.place or program}: {failure.message} (it fails {side} the change, and must run to its end)"


def _times(count: int) -> str:
    return {0: "not written", 1: "written once"}.get(count, f"written {count} times")
