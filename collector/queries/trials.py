"""Finds production's table behind each name of two trial runs, and has the trials reviewed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from collector.queries.check_records import RecordFetcher
from collector.queries.context import QueryContext
from model.check.records import Findings, Records
from model.check.trials.reading import trial_of
from model.check.trials.runs import Renames, runs_of, tables_behind
from model.datasets.names import Name
from model.errors import NotFoundError
from model.lineage.views import DatasetSummary


class Trials(NamedTuple):
    events: Sequence[Any]
    base_events: Sequence[Any]
    renames: Mapping[str, str]


def trials_reviewed(
    context: QueryContext, fetcher: RecordFetcher, trials: Trials, *, everywhere: bool
) -> tuple[Findings, Records]:
    from model.check.trials.review import review_trials  # It imports SQLGlot.

    renames, conventions = Renames(trials.renames), context.stores.conventions
    base, head = runs_of(trials.base_events, "`baseEvents`"), runs_of(trials.events, "`events`")
    recorded: set[Name] = set()

    def find(name: Name) -> DatasetSummary | None:
        with suppress(NotFoundError):
            summary = context.dataset(name)
            recorded.update([summary.name] if everywhere or not summary.environment else [])
            return summary
        return None

    tables = tables_behind([*base, *head], renames, conventions, find)
    written = {tables[name].name for run in (*base, *head) for name in run.outputs}
    records = fetcher.records(written & recorded, None, also=recorded)
    outside = {table.name for table in tables.values()} - recorded
    records = records._replace(tables={name: each for name, each in records.tables.items() if name not in outside})
    before, after = (trial_of(runs, tables, conventions) for runs in (base, head))
    return review_trials(before, after, {each.name: each for each in tables.values()}, records, renames), records
