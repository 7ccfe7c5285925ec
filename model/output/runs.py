"""Answers about runs."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from model.datasets.conventions import Mode
from model.output.answers import Change, Pair, Ref, RunItem
from model.output.datasets import FormulaChange, Replaces, SchemaChange
from model.output.failed_tests import FailedTest
from model.output.lineage import ColumnEdge, Doubt, LeftOut, SpoiledExposure
from model.runs.reruns import Remedy


class Input(Ref):
    """`runId` is the run itself, or the latest of its steps that read the dataset."""

    runId: str
    version: str | None
    rows: int | None
    bytes: int | None
    partitions: list[str]
    assertions: list[dict[str, Any]]


class Output(Ref):
    """`mode` is null for what is no write. `partOf` is the run whose write this one is the inner half of.

    `runId` is the run itself, or the latest of its steps that did this to the dataset.
    """

    runId: str
    status: Literal["written", "unconfirmed", "pending", "tried", "described"]
    mode: Mode | None
    confirmed: bool
    version: str | None
    rows: int | None
    bytes: int | None
    partitions: list[str]
    replaces: Replaces | None
    partOf: str | None


class Link(TypedDict):
    """Back to the producer's logs. The `url` is only ever http or https."""

    name: str
    url: str


class RunPage(RunItem):
    """`children` holds the first 1,000 of `childCount`; `/runs?parent=` pages through them all.

    `inputs` and `outputs` are its own, and those of its descendants. `failures` holds the first 100 of its
    `failedSteps`, at any depth.
    """

    children: list[RunItem]
    childCount: int
    failures: list[RunItem]
    stackTrace: str | None
    sql: str | None
    hasPlan: bool
    links: list[Link]
    testFailures: list[FailedTest]
    inputs: list[Input]
    outputs: list[Output]
    facets: dict[str, Any]
    jobFacets: dict[str, Any]
    warnings: list[str]


class UpstreamWrite(TypedDict):
    """A write that was read, `depth` runs upstream."""

    dataset: Ref
    runId: str
    job: Ref | None
    mode: Mode | None
    confirmed: bool
    version: str | None
    time: str
    depth: int


class TaintedRun(TypedDict):
    runId: str
    job: Ref | None
    possibly: bool


class SpoiledDataset(Ref):
    """Without `partitions`, it is all of it or they are not known. A `view` is clean as soon as its tables are."""

    partitions: list[str]
    possibly: bool
    view: bool


class Rerun(Ref):
    """A job, and the `partitions` that it must write again. Without any, it is all that it wrote or they are not known.

    A job that appends needs its bad rows deleted first, and an incremental model needs a full refresh.
    """

    partitions: list[str]
    remedy: Remedy
    possibly: bool


class Taint(TypedDict):
    """`rerun` has each job after those that feed it. `rerunAsSpoiled` has them as the bad data reached them.

    What is `possibly` so depends on partitions that the events do not show. A dataset is `presumedClean` if it was
    written again, and the events do not show that this worked and replaced the bad rows. `doubts` says where the bad
    data may have gone on unseen.
    """

    runs: list[TaintedRun]
    datasets: list[SpoiledDataset]
    presumedClean: list[Ref]
    rerun: list[Rerun]
    rerunAsSpoiled: list[Ref]
    exposures: list[SpoiledExposure]
    doubts: list[Doubt]
    leftOut: NotRequired[LeftOut]
    prunedBefore: NotRequired[str]


class VersionsRead(Pair[list[UpstreamWrite]]):
    dataset: Ref


class DatasetSchemaChange(SchemaChange):
    dataset: Ref


class DatasetFormulaChange(FormulaChange):
    dataset: Ref


class RowCount(Pair[int | None]):
    dataset: Ref


class Diff(TypedDict):
    """`before` is the run compared against. `commit`, `sql` and `engine` are null if they did not change.

    `rewritten` holds the column edges that both runs have, with another expression or masking. `formulas` has each
    column that is computed otherwise, once. Another date or time is no other formula.
    """

    runId: str
    against: str | None
    columnEdges: Change[ColumnEdge]
    rewritten: list[Pair[ColumnEdge]]
    formulas: list[DatasetFormulaChange]
    commit: Pair[str | None] | None
    inputs: Change[Ref]
    outputs: Change[Ref]
    versionsRead: list[VersionsRead]
    schema: list[DatasetSchemaChange]
    sql: Pair[list[str]] | None
    engine: Pair[str | None] | None
    rows: list[RowCount]
    durationMs: Pair[float | None]


class PlanColumn(TypedDict):
    name: str
    type: str | None
    expression: str | None


class PlanNode(TypedDict):
    """An operator of Spark's plan; its `children` feed it."""

    kind: str
    name: str
    detail: str | None
    dataset: Ref | None
    columns: list[PlanColumn]
    children: list["PlanNode"]
