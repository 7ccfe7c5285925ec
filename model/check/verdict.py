"""Weighs each difference by what it reaches."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, get_args

from model.check.records import Difference, Findings
from model.datasets.names import Name, Node
from model.lineage.onlookers import Onlooker
from model.output.answers import ColumnRef, node_of, ref
from model.output.check import CheckDoubt, CheckedChange, Verdict
from model.output.lineage import Affected, Impact

WORST_FIRST: tuple[Verdict, ...] = get_args(Verdict)
_UNTOLD = "a job that writes nothing reads this table, and does not say which columns"


class Judgement(NamedTuple):
    verdict: Verdict
    changes: list[CheckedChange]
    doubts: list[CheckDoubt]


def judge(
    findings: Findings,
    impact: Callable[[Sequence[Node]], Impact],
    onlookers: Callable[[Name], list[Onlooker]],
    place: Callable[[Node], ColumnRef],
) -> Judgement:
    """`impact` walks the lineage as it would be after the change."""
    removed = {difference.node for difference in findings.differences if difference.is_removal}
    changes, doubts = [], [*_doubts(impact([]), may_break=True)]
    for difference in findings.differences:
        at, reach = place(difference.node), impact([difference.node])
        jobs = _readers(difference, onlookers(difference.node[0]))
        jobs |= dict.fromkeys(findings.writers.get(difference.node, ()), True)
        if not all(jobs.values()):
            reach["doubts"].append({"kind": "gap", "reason": _UNTOLD, "at": at})
        changes.append(_weighed(at, difference, reach, removed, jobs))
        doubts += _doubts(reach, may_break=_breaks(difference))
    for kind, reason, node, may_break, if_used in findings.doubts:
        if not (node and if_used) or _is_used(impact([node]), node, removed, onlookers(node[0])):
            doubts.append({"kind": kind, "reason": reason, "at": node and place(node), "mayBreak": may_break})
    changes.sort(key=lambda change: WORST_FIRST.index(change["verdict"]))
    verdicts: list[Verdict] = [*(change["verdict"] for change in changes), "unknown" if doubts else "safe"]
    return Judgement(min(verdicts, key=WORST_FIRST.index), changes, _distinct(doubts))


def _breaks(difference: Difference) -> bool:
    return difference.is_removal or difference.kind == "retyped"


def _readers(difference: Difference, onlookers: list[Onlooker]) -> dict[Name, bool]:
    """The jobs that a difference may hurt, each with whether that is sure. All of them need the table to be there."""
    is_gone = difference.node[1] is None and difference.is_removal
    uses = {each.job: is_gone or each.uses(difference.node) for each in onlookers}
    return {job: bool(used) for job, used in uses.items() if used is not False}


def _weighed(
    place: ColumnRef, difference: Difference, reach: Impact, removed: set[Node], jobs: dict[Name, bool]
) -> CheckedChange:
    users = _users(reach, difference.node, removed)
    if difference.kind == "renamed" and difference.node[1] is None:  # Under its new name, it is not its own user.
        users = [user for user in users if user["name"] != difference.after]
    possible = [*(user["possible"] for user in users), *(exposure["possible"] for exposure in reach["exposures"])]
    verdict: Verdict = "unknown" if possible or reach["doubts"] else "safe"
    if any(jobs.values()) or not all(possible):
        verdict = "breaks" if _breaks(difference) else "changes"
    return {
        **place,
        "kind": difference.kind,
        "verdict": verdict,
        "before": difference.before,
        "after": difference.after,
        "reaches": users,
        "readers": [ref(job) for job in jobs],
        "exposures": reach["exposures"],
        "owners": reach["owners"] if verdict != "safe" else [],
    }


def _users(reach: Impact, start: Node, removed: set[Node]) -> list[Affected]:
    """What goes with the same change misses nothing, and a table that reads itself is not its own user."""
    places = ((item, node_of(item)) for item in reach["items"])
    return [item for item, node in places if node[0] != start[0] and not {node, (node[0], None)} & removed]


def _is_used(reach: Impact, start: Node, removed: set[Node], onlookers: list[Onlooker]) -> bool:
    may_be_read = any(onlooker.uses(start) is not False for onlooker in onlookers)
    return may_be_read or bool(_users(reach, start, removed) or reach["exposures"] or reach["doubts"])


def _doubts(reach: Impact, *, may_break: bool) -> Iterator[CheckDoubt]:
    for doubt in reach["doubts"]:
        yield {"kind": doubt["kind"], "reason": doubt["reason"], "at": doubt["at"], "mayBreak": may_break}


def _distinct(doubts: list[CheckDoubt]) -> list[CheckDoubt]:
    found: dict[object, CheckDoubt] = {}
    for doubt in doubts:
        first = found.setdefault((doubt["kind"], doubt["reason"], doubt["at"] and node_of(doubt["at"])), doubt)
        first["mayBreak"] |= doubt["mayBreak"]
    return list(found.values())
