"""The jobs whose writes of a table stand, each with the SQL that it last ran."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from functools import cached_property

import msgspec

from collector.journal.reader import JournalReader
from collector.queries.context import QueryContext
from collector.queries.runs import runs_in
from model.check.records import Writer
from model.datasets.mapping import Table
from model.datasets.names import Name, name_key
from model.dbt.compiled import may_have_filters, recorded_sql
from model.dbt.facets import RunFacet, read
from model.dbt.hooks import other_verbs
from model.dbt.statements import model_select
from model.dbt.tables import last_part
from model.events.facets import Sql, value_of
from model.lineage.views import Standing, View
from model.runs.run import Run
from model.times import SECOND

# A script's statements are looked for among so many of a table's writes.
LATEST_WRITES = 200
# A file system may round its times.
_TICK = SECOND


class RecordedCode:
    def __init__(self, context: QueryContext, view: View, tables: Mapping[Name, Table], job: Name | None) -> None:
        """With a `job`, only its writes count."""
        self.context, self.catalog, self._view, self._tables, self._job = (
            context,
            context.stores.catalog,
            view,
            tables,
            job,
        )
        self._opened = ExitStack()

    def writers_of(self, names: Collection[Name]) -> dict[Name, list[Writer]]:
        """A dbt model is one piece of code, though `dbt run`, `dbt build` and an import each give it a job."""
        writes = {name: [each for each in self._view.writes(name) if self._job in (None, each.job)] for name in names}
        keys = {name_key(write.job) for each in writes.values() for write in each if write.job}
        integrations: dict[Name | None, str | None] = {
            j.name: j.integration for j in self.catalog.job_summaries([*keys])
        }
        found = {}
        with self._opened:
            for name, standing in writes.items():
                by_code: dict[object, list[Standing]] = defaultdict(list)
                for write in standing:
                    by_code["dbt" if integrations.get(write.job) == "DBT" else write.job].append(write)
                found[name] = [self._writer(each, integrations.get(each[0].job)) for each in by_code.values()]
        return found

    def _writer(self, writes: list[Standing], integration: str | None) -> Writer:
        jobs = tuple(dict.fromkeys(write.job for write in writes))
        latest = writes[:1] if integration == "DBT" else self._of_one_script(writes)
        mappings = [write.mapping.mapping for write in latest]
        sources = dict.fromkeys(source for mapping in mappings for source, _ in mapping.sources)
        runs = [run for write in latest if (run := self._run_of(write))] if self.context.stores.folder else None
        tables = tuple(self._tables.get(source) or Table(source) for source in sources)
        writer = Writer(jobs, integration, (), None, tables, tuple(f for m in mappings for f in m.flows))
        if integration == "DBT" and runs:
            return self._of_model(writer, runs[0], mappings[0].target)
        code, dialect = self._code_in_graph(latest[-1]) if runs is None else self._code(runs, integration)
        return writer._replace(code=code, dialect=dialect)

    def _of_one_script(self, writes: list[Standing]) -> list[Standing]:
        """The latest write and its siblings, in the order in which they ran."""
        parents = [
            row and row.parent for row in (self.context.stores.runs.find(w.order[2]) for w in writes[:LATEST_WRITES])
        ]
        siblings = [write for write, parent in zip(writes, parents, strict=False) if parent and parent == parents[0]]
        return siblings[::-1] or writes[:1]

    def _code(self, runs: list[Run], integration: str | None) -> tuple[tuple[str, ...], str | None]:
        facets = _sql_of(runs)
        dialect = facets[0].dialect if facets else None
        if integration == "SQL":  # Its statements one by one lack the script's temporary tables.
            parents = self._runs({parent for run in runs for parent in run.parents_named})
            return _source_code(parents) or tuple(facet.query for facet in facets), dialect
        return tuple(facet.query for facet in facets), dialect

    def _run_of(self, write: Standing) -> Run | None:
        """A job event, such as the import of a compiled project sends, is as a run of that one event."""
        if write.run:
            return next(iter(self._runs([write.run])), None)
        entry = self._journal.by_id(write.order[2], only_job=True) if write.job else None
        if entry and may_have_filters(entry.body):
            entry = self._journal.by_id(entry.id)
        return Run.of(entry.id, [entry.event()]) if entry else None

    def _runs(self, identifiers: Iterable[str]) -> list[Run]:
        return runs_in(self.context, self._journal, identifiers)

    @cached_property
    def _journal(self) -> JournalReader:
        return self._opened.enter_context(self.context.stores.open_journal())

    def _of_model(self, writer: Writer, run: Run, table: Name) -> Writer:
        """From structured logs, dbt-ol sends a model's SQL only as the statements that ran."""
        own = _sql_of([run])
        facets = own or _sql_of(self._runs(self.context.stores.runs.latest_steps(run.id)))
        dialect, steps = facets[0].dialect if facets else None, [] if own else [facet.query for facet in facets]
        select = own[0].query if own else model_select(steps, last_part(table), dialect)
        return writer._replace(
            code=tuple(recorded_sql(text, run) for text in ((select,) if select else _source_code([run]))),
            dialect=dialect,
            invocation=read(RunFacet, run.facets.get("dbt_run")).invocation_id,
            span=range(run.started - _TICK, (run.ended or run.started) + _TICK),
            other_verbs=other_verbs(steps, last_part(table), dialect) if select else (),
        )

    def _code_in_graph(self, write: Standing) -> tuple[tuple[str, ...], str | None]:
        """A reader has no journal. The graph has a job's latest SQL, which is the write's only if no run came after."""
        latest = self.context.stores.runs.latest([name_key(write.job)]).values() if write.job else ()
        facet = self.catalog.sql_of(write.job) if write.job and all(run.id == write.run for run in latest) else {}
        return (facet["query"],) if facet else (), facet.get("dialect")


def _sql_of(runs: list[Run]) -> list[Sql]:
    return [facet for run in runs if (facet := value_of(run.job_facets, "sql"))]


def _source_code(runs: list[Run]) -> tuple[str, ...]:
    facets = (msgspec.json.decode(facet.raw) for run in runs if (facet := run.job_facets.get("sourceCode")))
    codes = (facet.get("sourceCode") for facet in facets if isinstance(facet, dict))
    return tuple(code for code in codes if isinstance(code, str))
