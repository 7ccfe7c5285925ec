"""What a producer can do in a way of its own."""

from collections.abc import Callable
from typing import NamedTuple

from model.datasets.conventions import Mode
from model.events.reported import ReportedRun, Usage


class Quirks(NamedTuple):
    # The mode of a write without a lifecycle facet, where the producer's own facets or customs tell it.
    mode: Callable[[ReportedRun, Usage], Mode | None] = lambda run, usage: None
    # What names the code that ran, where one piece of code has several job names.
    code: Callable[[ReportedRun], str | None] = lambda run: None
    # What tells apart different code that runs under one job name.
    variant: Callable[[ReportedRun], object] = lambda run: None
    # Whether the job's name is the producer's invention, which unrelated statements share.
    made_up_name: Callable[[ReportedRun], bool] = lambda run: False
    # Whether the run has lost the code that it ran, so that its writes are no proof against earlier lineage.
    lacks_code: Callable[[ReportedRun], bool] = lambda run: False
    # Whether a run whose SQL is a MERGE, UPDATE or DELETE writes that table although it lists no output.
    omits_changed_tables: bool = True
    # Whether what it reads without writing is a use. A test of dbt's is none, since it changes with its model.
    reads_count: bool = True
    # A START after a run's end opens a new attempt.
    restarts: bool = False
    # Its SQL may be just one step of what the run did, on temporary views that it does not define.
    partial_sql: bool = False
    # Its SQL has lost its literals, and so does not tell which partitions it concerns.
    masked_sql: bool = False
    # Its column lineage has no transformations, yet comes from the engine and sees through views. SQL adds to it.
    exact_lineage: bool = False
    # The `dataset` list of its column lineage holds every column that was read, not just those that choose rows.
    lists_all_columns_read: bool = False
