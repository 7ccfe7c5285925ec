"""Answers about lineage: graphs, paths and impact."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from model.datasets.mapping import FlowType, Origin
from model.output.answers import ColumnRef, Ref
from model.output.failed_tests import FailedTest

Effect = Literal["value", "masked", "influence"]
DoubtKind = Literal["gap", "lookalike", "cut", "incomplete", "lapsed", "clock"]


class ExposureItem(TypedDict):
    """A dashboard, a model or another use of a table. Its `url` is only ever http or https.

    `dashboards` names those that a chart is on.
    """

    name: str
    type: str | None
    url: str | None
    owners: list[str]
    dashboards: list[str]


class GraphExposure(ExposureItem):
    """It uses these `columns` of the dataset, and if it is `possiblyAll` may use any other too."""

    columns: list[str]
    possiblyAll: bool


class Lookalike(Ref):
    """A dataset that may be the same one under another name."""

    reason: str


class OwnTag(TypedDict):
    key: str
    value: str | None
    column: str | None


class GraphDataset(Ref):
    """`columns` is there when the graph has column edges, and each of the other lists when it is not empty."""

    aliases: list[Ref]
    columns: NotRequired[list[str]]
    tags: NotRequired[list[OwnTag]]
    exposures: NotRequired[list[GraphExposure]]
    lookalikes: NotRequired[list[Lookalike]]
    testFailures: NotRequired[list[FailedTest]]


class Edge(TypedDict):
    """It is `pending` if only unfinished runs say so. An edit or a dataset event has no job and no run.

    There is one for each source, target and job, and `runId` is the latest run that gives it. Its `origin` is
    `reported` by the producer, `inferred` from inputs and outputs alone, Spark's `plan`, the run's `sql`, a `manual`
    edit, or what `upriver_spark` found for a function: `declared`, `code` or `probe`.
    """

    source: Ref
    target: Ref
    job: Ref | None
    runId: str | None
    origin: Origin
    pending: bool


class ColumnEdge(TypedDict):
    """It is `withheld` if it has an `expression`, which might name something that the token may not see.

    There is one for each source, target, job and type. A column that influences a whole dataset, as a filter does, has
    a target whose `column` is null.
    """

    source: ColumnRef
    target: ColumnRef
    type: FlowType
    subtypes: list[str]
    masked: bool
    job: Ref | None
    runId: str | None
    origin: Origin
    expression: str | None
    withheld: NotRequired[bool]
    function: str | None


class GapItem(ColumnRef):
    """A column without lineage. `inputs` went into the opaque `function` that made it.

    These are the `reason`s:

    - `literal`: no column flows into it, as with a constant or `count(*)`.
    - `opaque function`: code made it that the plan cannot see into.
    - `plan facet off`: Spark's listener left it out, and sent no plan.
    - `no column lineage sent`: the producer said nothing about any column.
    - `left out of the column lineage`: the producer described only other columns.
    - `extraction error`: the producer failed to read part of what the run did. The run's `warnings` say why.
    - `ambiguous source`: it comes from one of several tables that cannot be told apart.
    - `unknown plan node`: it passes through an operator that Upriver does not know.
    - `columns not known`: the SQL takes it from a table whose columns are not known.
    - `statement not followed`, `SQL too large to follow`: Upriver could not analyse the SQL that writes it.
    - `dbt model not compiled`, `Python model`: dbt has no SQL for its model.
    - `added by a dbt snapshot`: dbt fills it outside the snapshot's SQL, from the `inputs`.
    """

    reason: str
    job: Ref | None
    inputs: list[ColumnRef]
    function: str | None


class LeftOut(TypedDict):
    """How many tables and jobs outside production were met and left out. `environment=all` takes them in."""

    tables: int
    jobs: int


class Graph(TypedDict):
    datasets: list[GraphDataset]
    edges: list[Edge]
    columnEdges: list[ColumnEdge]
    gaps: list[GapItem]
    truncated: bool
    leftOut: NotRequired[LeftOut]
    prunedBefore: NotRequired[str]


class Trail(TypedDict):
    """A shortest path from the start to `end`, nearest step first, and why it goes no further."""

    end: ColumnRef
    ending: Literal["source", "sink", "gap", "cycle", "depth"]
    reason: str | None
    steps: list[ColumnEdge] | list[Edge]


class Trace(TypedDict):
    """`lookalikes` may be datasets on these paths under other names, and have lineage of their own."""

    start: ColumnRef
    items: list[Trail]
    lookalikes: NotRequired[list[Lookalike]]
    truncated: bool
    leftOut: NotRequired[LeftOut]
    prunedBefore: NotRequired[str]


class Reached(TypedDict):
    """It is only `possible` if the path crosses a gap or a lookalike. `path` runs from the changed thing to this."""

    effect: Effect
    possible: bool
    distance: int
    path: list[ColumnRef]


class Affected(ColumnRef, Reached):
    job: Ref | None


class AffectedRef(Ref, Reached):
    """A dataset or a job that a change reaches."""


class Reader(AffectedRef):
    """A job that needs what a change reaches, although no edge leads to it. `path` ends at what it needs.

    `uses` has all that it is known to need of that table, and is empty if that is just the rows. It may need any other
    column too if it is `possiblyAll`. With `into`, it needs them to write that table.
    """

    uses: list[ColumnRef]
    possiblyAll: bool
    into: Ref | None
    lastSeen: str
    origin: Origin


class Basis(TypedDict):
    """What an all-clear rests on: how many `readers` of each kind these tables have, and when the latest run began."""

    readers: dict[str, int]
    asOf: str | None


class SpoiledExposure(ExposureItem):
    """`path` holds the spoiled table that it uses."""

    path: list[ColumnRef]


class AffectedExposure(ExposureItem, Reached):
    """`path` ends at the table that it uses."""


class Owner(TypedDict):
    """`owns` lists the affected datasets and jobs, and `exposures` names the others."""

    name: str
    effect: Effect
    distance: int
    owns: list[Ref]
    exposures: list[str]


class Doubt(TypedDict):
    """Why more may be affected than the answer is sure of."""

    kind: DoubtKind
    reason: str
    at: ColumnRef | None


class Impact(TypedDict):
    """Nothing else is affected only if there are no `doubts`."""

    items: list[Affected]
    datasets: list[AffectedRef]
    jobs: list[AffectedRef]
    readers: list[Reader]
    exposures: list[AffectedExposure]
    owners: list[Owner]
    doubts: list[Doubt]
    basis: Basis
    truncated: bool
    leftOut: NotRequired[LeftOut]
