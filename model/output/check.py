"""The answer of the check: what a proposed change of code would do."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from model.output.answers import Change, ColumnRef, Ref
from model.output.lineage import Affected, AffectedExposure, AffectedRef, Basis, ColumnEdge, LeftOut, Owner, Reader

Verdict = Literal["breaks", "changes", "unknown", "safe"]
ChangeKind = Literal["dropped", "renamed", "retyped", "expression", "rows", "fails"]
DoubtKind = Literal[
    "gap", "lookalike", "cut", "incomplete", "lapsed", "clock", "unread", "target", "uncompared", "edges"
]


class CheckedChange(ColumnRef):
    """A column or a table that would change, and what that reaches. It is `safe` if nothing uses it.

    `before` and `after` are the SQL that differs, the two types, or the new name. `readers` are the jobs that use it,
    or may, though no edge leads to them: those that only read, and those that write to what goes.
    `line` is the place in a Spark script, as `jobs/clean.py:12`. A table `fails` if its job no longer finds a column.
    """

    kind: ChangeKind
    verdict: Verdict
    before: str | None
    after: str | None
    line: str | None
    reaches: list[Affected]
    readers: list[Reader | Ref]
    exposures: list[AffectedExposure]
    owners: list[Owner]


class CheckDoubt(TypedDict):
    """Why the answer may be short of something. Unless it `mayBreak`, that can only be other values or rows."""

    kind: DoubtKind
    reason: str
    at: ColumnRef | None
    mayBreak: bool


class Check(TypedDict):
    """`changes` has the worst first. The fields from `items` on are the impact of all of them together.

    `unseen` is what could differ without any sign in the events, and so is not covered by `safe`.
    """

    verdict: Verdict
    changes: list[CheckedChange]
    doubts: list[CheckDoubt]
    changed: list[ColumnRef]
    columnEdges: Change[ColumnEdge]
    items: list[Affected]
    datasets: list[AffectedRef]
    jobs: list[AffectedRef]
    readers: list[Reader]
    exposures: list[AffectedExposure]
    owners: list[Owner]
    basis: Basis
    unseen: list[str]
    truncated: bool
    leftOut: NotRequired[LeftOut]
