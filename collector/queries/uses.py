"""The uses that count today, fetched as one question needs them."""

from collections.abc import Collection, Sequence
from functools import cached_property

from collector.queries.context import QueryContext
from graph.read.uses import Clock
from model.check.records import ProposedUses
from model.datasets.names import Name, name_key
from model.lineage.uses import RecordedUse
from model.times import SECOND, now

# Clocks that differ by less than this are taken to agree.
CLOCK_SKEW = 300 * SECOND


class StoredUses:
    def __init__(self, context: QueryContext, proposed: ProposedUses | None = None) -> None:
        self._stores, self._scope, self._proposed = context.stores, context.scope, proposed or ProposedUses()
        self.forgotten = now() - context.stores.forget_uses_after
        self._uses: dict[Name, list[RecordedUse]] = {}
        self._ever: dict[Name, list[RecordedUse]] = {}
        self._written_after: dict[str, list[tuple[Name, Name]]] = dict(self._proposed.written_after)

    def load(self, datasets: Collection[Name]) -> None:
        if missing := set(datasets) - self._uses.keys():
            for name, stored in self._stores.uses.of(missing).items():
                self._ever[name] = stored
                remembered = (use for each in stored if (use := each.remembered(self.forgotten)))
                self._uses[name] = self._proposed.among(name, remembered)

    def of(self, dataset: Name) -> Sequence[RecordedUse]:
        self.load([dataset])
        return self._uses[dataset]

    def ever(self, dataset: Name) -> Sequence[RecordedUse]:
        """With those that are forgotten."""
        self.load([dataset])
        return self._ever[dataset]

    def written_after(self, use: RecordedUse) -> Sequence[tuple[Name, Name]]:
        if not use.run or use.purpose != "read":
            return ()
        if use.run not in self._written_after:
            rows, catalog = self._stores.uses.written_after([use.run]), self._stores.catalog
            tables, jobs = catalog.summaries(row[1] for row in rows), catalog.job_names(row[2] for row in rows)
            self._written_after[use.run] = sorted((tables[table].name, jobs[job]) for _, table, job in rows)
        return self._written_after[use.run]

    @cached_property
    def clock(self) -> Clock:
        return self._stores.uses.clock(now() + CLOCK_SKEW)

    def replaced_ahead(self, dataset: Name) -> int | None:
        return self.clock.replaced.get(name_key(dataset))

    def may_name(self, job: Name) -> bool:
        return self._scope.shows(self._scope.allows(job.namespace))
