"""Fetches what the check needs to know of the recorded lineage, in a few round trips for any number of tables."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

import msgspec

from collector.queries.context import QueryContext
from collector.queries.recorded_code import RecordedCode
from collector.queries.runs import runs_in
from collector.queries.scripts import table_finder
from model.check.records import Recorded, Records
from model.datasets.mapping import Table
from model.datasets.names import Name, name_key, plain
from model.datasets.schemas import type_text
from model.datasets.table_names import full_names, table_among
from model.dbt.changes import deleted_models, is_job_of
from model.dbt.facets import RunFacet, read
from model.dbt.projects import importing_project
from model.dbt.settings import recorded_settings
from model.events.facets import Facet
from model.times import FOREVER

Parts = tuple[str, ...]
SAMPLES = 20


class RecordFetcher:
    def __init__(self, context: QueryContext, namespace: str | None, database: str | None, dialect: str | None) -> None:
        self.context, self.catalog, self.view = context, context.stores.catalog, context.stores.views.current()
        self._namespace, self._database, self._dialect = namespace, database, dialect
        self._look_up = table_finder(context, namespace, database, dialect)
        self._named: dict[Parts, Table] = {}
        self._tables: dict[Name, Table | None] = {}

    def named(self, names: Sequence[Parts]) -> list[Table]:
        """A project's thousands of tables are asked for together, and only those that this misses one by one."""
        if self._namespace and len(names) > SAMPLES:
            # One look-up tells under which namespace they are stored, which may be a joined one.
            found = (table.name for table in map(self._look_up, names[:SAMPLES]))
            namespace = next((name.namespace for name in found if self.known([name])), self._namespace)
            spelled = {parts: plain(Name(namespace, ".".join(parts))) for parts in names}
            known = self.known(spelled.values())
            self._named |= {parts: known[name] for parts, name in spelled.items() if name in known}
        self._named |= {parts: self._look_up(parts) for parts in names if parts not in self._named}
        return [self._named[parts] for parts in names]

    def known(self, names: Iterable[Name]) -> dict[Name, Table]:
        """Those that an event names. What is hidden is as unknown as what does not exist."""
        wanted = list(names)
        if missing := set(wanted) - self._tables.keys():
            found = self.catalog.summaries(name_key(n) for n in missing if self.context.scope.allows(n.namespace))
            self._tables |= dict.fromkeys(missing)
            self._tables |= {each.name: Table(each.name, each.aliases, each.columns) for each in found.values()}
        return {name: table for name in wanted if (table := self._tables[name])}

    def records(self, changing: Iterable[Name], job: Name | None, also: Iterable[Name] = ()) -> Records:
        """Of the tables that may change, their readers and their sources. With a `job`, only its writes count."""
        view, changed = self.view, self.known(changing)
        view.load_readers(changed)
        readers = {name: list(dict.fromkeys(edge.target for edge in view.edges_out_of(name))) for name in changed}
        written = self.known([*changed, *(reader for each in readers.values() for reader in each)])
        view.load(written)
        sources = (edge.source for name in written for edge in view.edges_into(name))
        tables = self.known([*written, *sources, *also, *(table.name for table in self._named.values())])
        writers = RecordedCode(self.context, view, tables, job).writers_of(written)
        # A script's other tables go stale if its new text leaves them out.
        scripts = (w for name in changed for w in writers[name] if w.code and w.integration != "DBT")
        tables |= self.known(self.catalog.written_by(each for writer in scripts for each in writer.jobs if each))
        details, found = self.catalog.details(tables), {}
        for name, table in tables.items():
            writes = (view.writes(each)[:1] for each in (name, *readers[name])) if name in changed else ()
            found[name] = Recorded(
                table,
                {each.name.lower(): type_text(each) for each in details[name].schema} if name in details else {},
                writers.get(name, ()),
                readers.get(name, ()),
                partial(self._columns_read, name) if name in changed else tuple,
                recorded_settings(_as_facets(details[name].facets)) if name in changed and name in details else {},
                min((write.order[1] for latest in writes for write in latest), default=None),
                partial(self._is_appended_to, name),
            )
        self._name_as_recorded([found[name] for name in changed], found)
        return Records(found, lambda parts: self._named.get(parts) or self._by_default(parts, tables))

    def _is_appended_to(self, name: Name) -> bool:
        latest = self.context.stores.past.latest_writes({name_key(name): FOREVER}, 1).get(name_key(name), [])
        return any(write.mode == "append" and not write.rewrites_a_part for write in latest)

    def _columns_read(self, name: Name) -> list[str]:
        return sorted({column for edge in self.view.flows_out_of((name, None)) if (column := edge.source[1])})

    def _name_as_recorded(self, changed: Collection[Recorded], known: Collection[Name]) -> None:
        """A name that no table has, and that the recorded SQL has too, means what it meant there."""
        for parts in [parts for parts, table in self._named.items() if table.name not in known]:
            for recorded in changed if len(changed) <= SAMPLES else ():
                for writer in recorded.writers:
                    found = table_among(list({t.name: t for t in (*writer.sources, recorded.table)}.values()), parts)
                    if found.name.namespace and any(".".join(parts) in text for text in writer.code):
                        self._named[parts] = found

    def _by_default(self, parts: Parts, tables: dict[Name, Table]) -> Table:
        """For a name that only recorded SQL or a model has. Every table that they are known to read is fetched."""
        spellings = full_names(parts, self._database, self._dialect, self._namespace)
        names = [plain(Name(self._namespace or "default", each)) for each in spellings]
        found = table_among(list(tables.values()), tuple(spellings[0].split(".")))
        is_found = found.name.name.lower() in (name.name.lower() for name in names) and found.name.namespace
        return found if is_found else Table(names[0])

    def models_beyond(self, project: str, tables: Iterable[Name]) -> list[Name]:
        """The tables that a dbt project is recorded to build, in the namespace of these and not among them."""
        known = self.known(own := set(tables))
        namespaces = {name.namespace for name in known}
        # The job of a package's model is not named after the project.
        jobs = {job.name for job in self.context.directory.jobs() if job.integration == "DBT" and job.type != "SEED"}
        others = self.known(
            sorted(name for name in self.catalog.written_by(jobs) - own if name.namespace in namespaces)
        )
        details = self.catalog.details(others)
        self.view.load(others)
        projects: dict[tuple[str, ...], str | None] = {}

        def is_model(name: Name) -> bool:
            job = writes[0].job if (writes := self.view.writes(name)) else None
            if (
                not job
                or job not in jobs
                or self.view.summary(name).environment
                or ((row := self.catalog.dataset(name)) and row.dropped)
            ):
                return False
            importer = importing_project(_as_facets(details[name].facets)) if name in details else None
            if importer == project or is_job_of(project, job, name):
                return True
            # One run tells for all the models of a package.
            if (package := tuple(each.name.rpartition(".")[0] for each in (name, job))) not in projects:
                projects[package] = self._project_of(writes[0].run)
            return projects[package] == project

        return deleted_models(list(filter(is_model, others)), own, known)

    def _project_of(self, run: str | None) -> str | None:
        if not (run and self.context.stores.folder):
            return None
        with self.context.stores.open_journal() as journal:
            runs = runs_in(self.context, journal, [run])
        return read(RunFacet, runs[0].facets.get("dbt_run")).project_name if runs else None


def _as_facets(facets: dict[str, object]) -> dict[str, Facet]:
    return {key: Facet(msgspec.json.encode(facet)) for key, facet in facets.items()}
