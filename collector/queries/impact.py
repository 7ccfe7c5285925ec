"""What breaks if it changes, and whom to tell?"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

from collector.queries.context import QueryContext
from collector.queries.freshness import missing_events
from collector.queries.lineage import start_at
from collector.queries.uses import StoredUses
from graph.schema import JobSummary
from model.check.records import ProposedUses
from model.datasets.names import Name, Node, name_key
from model.lineage import impact as impacts
from model.lineage.views import View
from model.output.answers import named
from model.output.lineage import Basis, Doubt, Impact
from model.times import rfc3339


class Impacts:
    """Answers for one view, however many starts one question tries. Each carries the doubts about `missing` events."""

    def __init__(
        self,
        context: QueryContext,
        view: View,
        depth: int,
        limit: int,
        missing: Sequence[Doubt],
        *,
        everywhere: bool,
        proposed: ProposedUses | None = None,
    ) -> None:
        self._context, self._view, self._depth, self._limit = context, view, depth, limit
        self._missing, self._everywhere, self._uses = missing, everywhere, StoredUses(context, proposed)
        self._lookalikes = cache(self._find_lookalikes)
        self._jobs: dict[Name, JobSummary] = {}

    def __call__(self, starts: Sequence[Node]) -> Impact:
        view, scope = self._view, self._context.scope
        view.ask_about([start[0] for start in starts], everywhere=self._everywhere)
        answer = impacts.impact(view, self._uses, starts, self._depth, self._limit, self._lookalikes)
        tables = {*(start[0] for start in starts), *map(named, answer["datasets"])}
        jobs = [*answer["jobs"], *answer["readers"]]
        self._fetch_jobs([*map(named, jobs), *(use.job for table in tables for use in self._uses.of(table))])
        owned = [
            *((dataset, view.summary(named(dataset)).owners) for dataset in answer["datasets"]),
            *((job, self._jobs[named(job)].owners) for job in jobs),
        ]
        answer["owners"] = impacts.owners_of(
            (pair for pair in owned if scope.allows(pair[0]["namespace"])),
            (exposure for exposure in answer["exposures"] if scope.allows(exposure["path"][-1]["namespace"])),
        )
        answer["doubts"] += self._missing
        answer["basis"] = self._basis(tables)
        return answer

    def _find_lookalikes(self, dataset: Name) -> list[tuple[Name, str]]:
        return [(other, reason) for other, (_, _, reason) in self._context.alike(dataset).items()]

    def _fetch_jobs(self, jobs: Iterable[Name]) -> None:
        missing = set(jobs) - self._jobs.keys()
        self._jobs |= {job: JobSummary(job) for job in missing}
        self._jobs |= {job.name: job for job in self._context.stores.catalog.job_summaries([*map(name_key, missing)])}

    def _basis(self, tables: Iterable[Name]) -> Basis:
        readers: set[tuple[str, object]] = set()
        for table in (table for table in tables if self._context.scope.allows(table.namespace)):
            uses = (use for use in self._uses.of(table) if not (use.environment and self._view.production_only))
            readers.update((self._jobs[use.job].kind, use.owner) for use in uses)
            readers.update((each.source, each.unique_id or each.name) for each in self._view.summary(table).exposures)
        latest = self._uses.clock.latest_run
        return {
            "readers": dict(sorted(Counter(kind for kind, _ in readers).items())),
            "asOf": None if latest is None else rfc3339(latest),
        }


def impact_of_changing(
    context: QueryContext,
    name: Name,
    column: str | None,
    depth: int,
    limit: int,
    *,
    wait: bool = False,
    everywhere: bool = False,
) -> Impact:
    missing = missing_events(context, wait=wait)
    start = start_at(context, name, column)
    view = context.stores.views.current_around((start[0], None), "downstream", depth, limit)
    return Impacts(context, view, depth, limit, missing, everywhere=everywhere)([start])
