"""Answers about datasets and jobs."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from model.datasets.conventions import Mode
from model.output.answers import Change, ColumnRef, Page, Ref, RunItem
from model.output.failed_tests import FailedTest
from model.output.lineage import ExposureItem, LeftOut, Lookalike


class TagItem(TypedDict):
    """An `inherited` tag came along `path`, from the column that was tagged."""

    key: str
    value: str | None
    origin: Literal["reported", "manual"]
    inherited: bool
    path: list[ColumnRef]


class Member(TypedDict):
    """A member of a struct at any depth, by its dotted path below the column."""

    name: str
    type: str | None
    tags: list[TagItem]


class DatasetColumn(TypedDict):
    """`inSchema` is false for a column that only current lineage names. `fields` nests what `members` lists.

    A column without a description of its own has that of the column which it copies unchanged, `inheritedFrom`.
    """

    name: str
    type: str | None
    description: str | None
    inheritedFrom: NotRequired[ColumnRef]
    fields: list[dict[str, Any]]
    members: list[Member]
    inSchema: bool
    tags: list[TagItem]


class DatasetItem(Ref):
    aliases: list[Ref]
    dropped: bool


class Metrics(TypedDict):
    """The latest data-quality metrics. `columns` has each column's measures as the producer names them."""

    time: str
    runId: str
    rows: int | None
    bytes: int | None
    columns: dict[str, dict[str, Any]]


class DatasetPage(DatasetItem):
    """With `at`, the `columns`, `dropped`, `writers` and `readers` are those of that moment.

    `type` is such as TABLE, VIEW or TOPIC, where a producer tells it. `environment` is null in production.
    """

    type: str | None
    environment: str | None
    partitionedBy: list[str]
    description: str | None
    columns: list[DatasetColumn]
    owners: list[str]
    tags: list[TagItem]
    writers: list[Ref]
    readers: list[Ref]
    exposures: list[ExposureItem]
    lookalikes: list[Lookalike]
    metrics: Metrics | None
    testFailures: list[FailedTest]
    facets: dict[str, Any]
    prunedBefore: NotRequired[str]


class Retyped(TypedDict):
    column: str
    before: str
    after: str


class SchemaChange(Change[str]):
    retyped: list[Retyped]


# Of an overwrite that is not proven to be whole, whose mode is `append`: its partitions, or possibly some.
Replaces = Literal["partitions", "possibly"]


class FormulaChange(TypedDict):
    """Without a `column`, it is the filters and joins that choose the rows."""

    column: str | None
    before: str
    after: str


class UseItem(TypedDict):
    """What a `job` or an `exposure` needs of a dataset: these `columns`, or without any just its rows.

    It may need any other column too if it is `possiblyAll`, which for an `unseen` one is because Spark does not report
    what reaches its driver. With `into`, it needs them to write that table. A `lapsed` use is one that the latest run
    of its code did without. For a write that no longer stands, `lastSeen` may be up to a week early.
    """

    job: Ref | None
    exposure: ExposureItem | None
    columns: list[str]
    possiblyAll: bool
    unseen: bool
    into: Ref | None
    lapsed: bool
    lastSeen: str | None
    environment: str | None


class UsePage(TypedDict):
    items: list[UseItem]
    next: str | None
    leftOut: NotRequired[LeftOut]


class Partition(TypedDict):
    """What a partition holds, with its latest write. Rows whose `partition` is not known are listed under null.

    `spoiled` says whether it holds the bad data of the run that was asked about.
    """

    partition: str | None
    time: str
    runId: str
    job: Ref | None
    commit: str | None
    rows: int | None
    spoiled: Literal["yes", "possibly"] | None


class Version(TypedDict):
    """One write of a dataset. `time` is when it took effect."""

    time: str
    runId: str | None
    job: Ref | None
    mode: Mode | None
    pending: bool
    confirmed: bool
    version: str | None
    rows: int | None
    bytes: int | None
    partitions: list[str]
    replaces: Replaces | None
    schemaChange: SchemaChange | None
    mappingChanged: bool
    formulas: list[FormulaChange]
    commit: str | None


class JobItem(Ref):
    integration: str | None
    type: str | None
    retired: bool
    latestRun: RunItem | None


class JobPage(JobItem):
    """`inputs` and `outputs` are those of current lineage.

    `steps` are the jobs of the children of the runs in `stepsOf`: its latest run that completed without a failed step,
    and up to five of the latest since.
    """

    inputs: list[Ref]
    outputs: list[Ref]
    steps: list[Ref]
    stepsOf: list[str]
    owners: list[str]
    sql: str | None
    facets: dict[str, Any]


class Found(ColumnRef):
    """`matched` is the name that fitted: for an alias, not the dataset's own. A run is found under its job's name.

    An exposure is found in the namespace of a dataset that it uses, and that dataset is `matched`.

    Where no name fitted, `text` is the description, the owner or the id that did.
    """

    kind: Literal["dataset", "column", "job", "run", "exposure"]
    matched: Ref | None
    text: str | None
    runId: str | None


class SearchPage(Page[Found]):
    """If nothing fits, `suggestions` holds near names."""

    suggestions: list[Found]


class ReportInfo(TypedDict):
    """`fields` are the keys of the report's items, in reading order; `needsDataset` if it is about one dataset."""

    name: str
    description: str
    fields: list[str]
    needsDataset: bool
