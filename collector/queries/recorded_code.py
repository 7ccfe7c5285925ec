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
from model.dbt.statements import model_select
from model.dbt.tables import last_part
from model.events.facets import value_of
from model.lineage.views import Standing, View
from model.runs.run import Run

# A script's statements are looked for among so many of a table's writes.
LATEST_WRITES = 200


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
        code, dialect = self._code(latest, integration)
        tables = tuple(self._tables.get(source) or Table(source) for source in sources)
        return Writer(jobs, integration, code, dialect, tables, tuple(f for m in mappings for f in m.flows))

    def _of_one_script(self, writes: list[Standing]) -> list[Standing]:
        """The latest write and its siblings, in the order in which they ran."""
        parents = [
            row and row.parent for row in (self.context.stores.runs.find(w.order[2]) for w in writes[:LATEST_WRITES])
        ]
        siblings = [write for write, parent in zip(writes, parents, strict=False) if parent and parent == parents[0]]
        return siblings[::-1] or writes[:1]

    def _code(self, writes: list[Standing], integration: str | None) -> tuple[tuple[str, ...], str | None]:
        if not self.context.stores.folder:
            return self._code_in_graph(writes[-1])
        runs = [run for write in writes if (run := self._run_of(write))]
        facets = [facet for run in runs if (facet := value_of(run.job_facets, "sql"))]
        dialect = facets[0].dialect if facets else None
        if integration == "SQL":  # Its statements one by one lack the script's temporary tables.
            parents = self._runs({parent for run in runs for parent in run.parents_named})
            return _source_code(parents) or tuple(facet.query for facet in facets), dialect
        code = tuple(facet.query for facet in facets)
        if integration == "DBT" and runs:
            code, dialect = (code, dialect) if code else self._code_of_model(runs[0], writes[0].mapping.mapping.target)
            return tuple(recorded_sql(text, runs[0]) for text in code), dialect
        return code, dialect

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

    def _code_of_model(self, run: Run, table: Name) -> tuple[tuple[str, ...], str | None]:
        """From structured logs, dbt-ol sends a model's SQL only as the statements that ran."""
        steps = self._runs(self.context.stores.runs.latest_steps(run.id))
        facets = [facet for step in steps if (facet := value_of(step.job_facets, "sql"))]
        dialect = facets[0].dialect if facets else None
        select = model_select((facet.query for facet in facets), last_part(table), dialect)
        return (select,) if select else _source_code([run]), dialect

    def _code_in_graph(self, write: Standing) -> tuple[tuple[str, ...], str | None]:
        """A reader has no journal. The graph has a job's latest SQL, which is the write's only if no run came after."""
        latest = self.context.stores.runs.latest([name_key(write.job)]).values() if write.job else ()
        facet = self.catalog.sql_of(write.job) if write.job and all(run.id == write.run for run in latest) else {}
        return (facet["query"],) if facet else (), facet.get("dialect")


def _source_code(runs: list[Run]) -> tuple[str, ...]:
    facets = (msgspec.json.decode(facet.raw) for run in runs if (facet := run.job_facets.get("sourceCode")))
    codes = (facet.get("sourceCode") for facet in facets if isinstance(facet, dict))
    return tuple(code for code in codes if isinstance(code, str))
