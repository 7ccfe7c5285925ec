"""Weighs each difference by what it reaches."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, get_args

from model.check.records import Difference, Findings
from model.datasets.names import Node
from model.output.answers import ColumnRef, Ref, named, node_of, ref
from model.output.check import CheckDoubt, CheckedChange, Verdict
from model.output.lineage import Affected, Impact, Reader

WORST_FIRST: tuple[Verdict, ...] = get_args(Verdict)


class Judgement(NamedTuple):
    verdict: Verdict
    changes: list[CheckedChange]
    doubts: list[CheckDoubt]


def places(findings: Findings) -> list[Node | None]:
    """Those whose impact `judge` needs. That of None is the impact of nothing, which still has the graph's doubts."""
    doubted = (doubt.at for doubt in findings.doubts if doubt.if_used)
    return list(dict.fromkeys([None, *(difference.node for difference in findings.differences), *doubted]))


def judge(findings: Findings, impacts: Mapping[Node | None, Impact], place: Callable[[Node], ColumnRef]) -> Judgement:
    """`impacts` are in the lineage as it would be after the change. `place` only spells a column for the answer."""
    removed = {difference.node for difference in findings.differences if difference.is_removal}
    changes, doubts = [], [*_doubts(impacts[None], may_break=True)]
    for difference in findings.differences:
        reach, writers = impacts[difference.node], [*map(ref, findings.writers.get(difference.node, ()))]
        changes.append(_weighed(place(difference.node), difference, reach, removed, writers))
        doubts += _doubts(reach, may_break=_breaks(difference))
    for kind, reason, node, may_break, if_used in findings.doubts:
        if not (node and if_used) or _is_used(impacts[node], node, removed):
            doubts.append({"kind": kind, "reason": reason, "at": node and place(node), "mayBreak": may_break})
    changes.sort(key=lambda change: WORST_FIRST.index(change["verdict"]))
    verdicts: list[Verdict] = [*(change["verdict"] for change in changes), "unknown" if doubts else "safe"]
    return Judgement(min(verdicts, key=WORST_FIRST.index), changes, _distinct(doubts))


def _breaks(difference: Difference) -> bool:
    return difference.is_removal or difference.kind in ("retyped", "fails")


def _weighed(
    place: ColumnRef, difference: Difference, reach: Impact, removed: set[Node], writers: list[Ref]
) -> CheckedChange:
    users, readers = _users(reach, difference.node, removed), _readers(reach, difference, removed)
    if difference.kind == "renamed" and difference.node[1] is None:  # Under its new name, it is not its own user.
        users = [user for user in users if user["name"] != difference.after]
    possible = [thing["possible"] for things in (users, readers, reach["exposures"]) for thing in things]
    verdict: Verdict = "unknown" if possible or reach["doubts"] else "safe"
    if writers or difference.kind == "fails" or not all(possible):
        verdict = "breaks" if _breaks(difference) else "changes"
    return {
        **place,
        "kind": difference.kind,
        "verdict": verdict,
        "before": difference.before,
        "after": difference.after,
        "line": difference.line,
        "reaches": users,
        "readers": [*readers, *(job for job in writers if named(job) not in map(named, readers))],
        "exposures": reach["exposures"],
        "owners": reach["owners"] if verdict != "safe" else [],
    }


def _users(reach: Impact, start: Node, removed: set[Node]) -> list[Affected]:
    """What goes with the same change misses nothing, and a table that reads itself is not its own user."""
    places = ((item, node_of(item)) for item in reach["items"])
    return [item for item, node in places if node[0] != start[0] and not {node, (node[0], None)} & removed]


def _readers(reach: Impact, difference: Difference, removed: set[Node]) -> list[Reader]:
    """A write that surely needs a column which reaches none of its outputs only needs it to be there."""

    def is_hurt(reader: Reader) -> bool:
        if not reader["into"]:
            return True
        only_names_it = not reader["possible"] and not (difference.is_removal and reader["distance"] == 1)
        return not only_names_it and (named(reader["into"]), None) not in removed

    return [*filter(is_hurt, reach["readers"])]


def _is_used(reach: Impact, start: Node, removed: set[Node]) -> bool:
    return bool(_users(reach, start, removed) or reach["readers"] or reach["exposures"] or reach["doubts"])


def _doubts(reach: Impact, *, may_break: bool) -> Iterator[CheckDoubt]:
    for doubt in reach["doubts"]:
        yield {"kind": doubt["kind"], "reason": doubt["reason"], "at": doubt["at"], "mayBreak": may_break}


def _distinct(doubts: list[CheckDoubt]) -> list[CheckDoubt]:
    found: dict[object, CheckDoubt] = {}
    for doubt in doubts:
        first = found.setdefault((doubt["kind"], doubt["reason"], doubt["at"] and node_of(doubt["at"])), doubt)
        first["mayBreak"] |= doubt["mayBreak"]
    return list(found.values())
