"""What is known of each dataset and job: facets, edits, schemas, and what refers to them."""

from collections import defaultdict

from collector.projector.state.identities import Identities
from collector.projector.state.mappings import Mappings, Turnover
from collector.projector.state.records import DatasetRecord, JobRecord, Records
from collector.projector.state.store import ProjectorState
from model.cache import Memo
from model.datasets.conventions import Conventions
from model.datasets.mapping import Field
from model.datasets.names import Name, is_caseless, key_of, name_key, plain
from model.datasets.schemas import members, schema_of
from model.dbt.projects import describing_project
from model.events.edits import OF_THE_STORE, Edit, in_force
from model.events.findings import FINDING_FACET, says_gone
from model.lineage import facts
from model.lineage.timeline import DROPPED, Span
from model.lineage.views import DatasetSummary
from model.runs.run import Run


class Descriptions:
    def __init__(
        self, state: ProjectorState, identities: Identities, mappings: Mappings, conventions: Conventions
    ) -> None:
        self._state, self._identities, self._mappings, self._conventions = state, identities, mappings, conventions
        self.datasets = Records(state, "datasets", DatasetRecord)
        self.jobs = Records(state, "jobs", JobRecord)
        self.edits: dict[Name, tuple[Edit, ...]] = {}
        self.retired: set[int] = set()
        self._retired_by_edits: set[int] = set()
        self._gone: set[int] = {job for (job,) in state.execute("SELECT job FROM gone")}
        self.named_by_edits: set[Name] = set()
        # Those whose nodes may be out of date.
        self.changed_datasets: set[Name] = set()
        self.changed_jobs: set[Name] = set()
        self._summaries: Memo[int, DatasetSummary] = Memo(2000)

    def follow_identities(self) -> bool:
        """Makes the datasets that new names lead. Returns whether any that was in use turned out to be another."""
        merged = False
        for name in self._identities.disturbed:
            if self._identities.resolve(name) == name:
                if (record := self._change(name)).shown and self._mode_changes(record):
                    self._make_stale(name_key(name))
            elif self.datasets.find(name_key(name)):
                self._change(name).aliases = ()
                self._make_stale(name_key(name))
                merged = True
        self._identities.disturbed.clear()
        return merged

    def forget_dataset(self, dataset: Name) -> None:
        """Its names and facets are learnt again from the runs that name it."""
        self._identities.dissolve(dataset)
        self._change(dataset).facts.clear()
        self._make_stale(name_key(dataset))

    def take_back(self, name: Name, identifier: str, run: Run | None) -> bool:
        """Forgets a dataset if a run has told of it that no longer does. Returns whether it had."""
        if not self.datasets.find(name_key(dataset := self._identities.resolve(name))):
            return False
        # One that the run still names, in a facet or by an alias, would be forgotten and learnt again without end.
        if run and dataset in map(self._identities.resolve, run.first_seen):
            return False
        if told := identifier == self._identities.first_run(name):
            self.forget_dataset(dataset)
        return told

    def forget_job(self, received: Name) -> Name:
        self.jobs.change(job := self._conventions.job(received)).facts.clear()
        self.changed_jobs.add(job)
        return job

    def _change(self, dataset: Name) -> DatasetRecord:
        self.changed_datasets.add(dataset)
        return self.datasets.change(dataset)

    def _mode_changes(self, record: DatasetRecord) -> bool:
        mode = self._conventions.mode
        return mode([record.name, *record.aliases]) != mode(self._identities.names(record.name))

    def _make_stale(self, dataset: int) -> None:
        self._state.disturb([dataset])
        self._state.execute("INSERT OR IGNORE INTO stale (run) SELECT run FROM writes WHERE dataset = ?", (dataset,))

    def learn(self, run: Run) -> None:
        for (received, facets, only_read), rank in run.described.items():
            dataset = self._identities.resolve(name := plain(received))
            is_part, project = (
                self._identities.is_part(name),
                describing_project(run, run.producer, only_read=only_read),
            )
            statements = facets.once(facts.about_dataset, received, only_read, is_part, project)
            if statements and facts.learn(
                self.datasets.change(dataset).facts, statements, rank, run, written=not only_read
            ):
                self.changed_datasets.add(dataset)
        for ends in run.mounted.items():
            known = self.datasets.change(self._identities.resolve(ends[0])).facts
            facts.learn(known, [(f"link:{key_of(*ends)}", b"")], run.latest, run)
        for (received, facets), rank in run.jobs_described.items():
            job = self._conventions.job(received)
            if facts.learn(self.jobs.change(job).facts, facets.once(facts.about_job), rank, run):
                self.changed_jobs.add(job)

    def count_silent_run(self, job: Name | None, more: int) -> None:
        if job:
            self.jobs.change(job).silent_runs += more
            self.changed_jobs.add(job)

    def count_mapping(self, turnover: Turnover) -> None:
        mapping = turnover.mapping
        for name in {mapping.target, *(source for source, _ in mapping.sources)}:
            record = self.datasets.change(name)
            record.mappings += turnover.change
            if record.mappings == max(turnover.change, 0):
                self.changed_datasets.add(name)
        for transform in turnover.own.values():
            for name, column in transform.columns():
                if _count(self.datasets.change(name).spelled, column, turnover.change):
                    self.changed_datasets.add(name)

    def count_linked(self, dataset: int, column: str, more: int) -> None:
        if _count((record := self.datasets.change(self.datasets[dataset].name)).linked, column, more):
            self.changed_datasets.add(record.name)

    def count_environment(self, dataset: Name, environment: str | None, more: int) -> None:
        if _count(self.datasets.change(dataset).environments, environment or "", more):
            self.changed_datasets.add(dataset)

    def apply_edits(self, edits: list[Edit]) -> tuple[set[int], set[int]]:
        """Returns the datasets whose edits changed, and the jobs that were retired or brought back."""
        resolved = [edit.renamed(self._dataset_named) for edit in edits if edit.action not in OF_THE_STORE]
        by_target: dict[Name, list[Edit]] = defaultdict(list)
        retired = set()
        for edit in in_force(resolved):
            if edit.job:
                retired.add(name_key(self._conventions.job(edit.job.whole)))
            elif edit.exposure:
                for dataset in dict.fromkeys(edit.datasets()):
                    by_target[dataset].append(edit)
            elif edit.target:
                by_target[edit.target.whole].append(edit)
        before, self.edits = self.edits, {target: tuple(held) for target, held in by_target.items()}
        edited = {name for name in before.keys() | self.edits.keys() if before.get(name) != self.edits.get(name)}
        named, self.named_by_edits = self.named_by_edits, {name for edit in resolved for name in edit.datasets()}
        self.changed_datasets |= edited | (named ^ self.named_by_edits)
        self._summaries.clear()
        self._retired_by_edits = retired
        return {name_key(name) for name in edited}, self._retire()

    def follow_findings(self) -> set[int]:
        """Returns the jobs that were retired or brought back, as a catalog has lost them or has them again."""
        moved = {key for key in map(name_key, self.changed_jobs) if self._is_gone(key) != (key in self._gone)}
        self._state.executemany("DELETE FROM gone WHERE job = ?", [(key,) for key in moved & self._gone])
        self._state.executemany("INSERT INTO gone VALUES (?)", [(key,) for key in moved - self._gone])
        self._gone ^= moved
        return self._retire() if moved else set()

    def _is_gone(self, job: int) -> bool:
        fact = (record := self.jobs.find(job)) and record.facts.get(f"facet:{FINDING_FACET}")
        return bool(fact and says_gone(fact.value))

    def _retire(self) -> set[int]:
        before, self.retired = self.retired, self._retired_by_edits | self._gone
        toggled = before ^ self.retired
        self.changed_jobs.update(record.name for job in toggled if (record := self.jobs.find(job)))
        return toggled

    def _dataset_named(self, name: Name) -> Name:
        return self._identities.resolve(plain(name))

    def follow_spans(self, dataset: int, open_spans: list[Span]) -> None:
        sources = sorted((span.last.order, span.last.mapping) for span in open_spans if span.slot[0] == "schema")
        state = (tuple(mapping for _, mapping in sources), any(span.slot == DROPPED for span in open_spans))
        if state != ((record := self.datasets[dataset]).schema_from, record.dropped):
            record.schema_from, record.dropped = state
            self._change(record.name)

    def schema(self, record: DatasetRecord, *, firm: bool = False) -> list[Field]:
        written = [(m.schema, m.partial_schema) for m in (self._mappings[key].mapping for key in record.schema_from)]
        read = [schema for _, schema in facts.schemas_read(record.facts)]
        return schema_of([(schema, partial) for schema, partial in written if not (firm and partial)], read)

    def settle_schemas(self) -> tuple[set[int], set[int]]:
        """Returns the datasets whose columns are spelled otherwise now, and those whose firm columns changed."""
        renamed, firmed = set(), set()
        for name in self.changed_datasets:
            record = self.datasets.change(name)
            before, schema = (list(record.schema), record.members, record.spellings), self.schema(record)
            record.schema = {field.name: field.type for field in schema}
            record.members = tuple(member for member, _ in members(schema))
            record.spellings = _one_spelling_each(record) if is_caseless(name.namespace) else ()
            if before != (list(record.schema), record.members, record.spellings):
                renamed.add(name_key(name))
                self._summaries.discard(name_key(name))
            if record.firm != (firm := tuple(field.name for field in self.schema(record, firm=True))):
                record.firm = firm
                firmed.add(name_key(name))
        return renamed, firmed

    def summary(self, dataset: int) -> DatasetSummary:
        """Just what edges depend on."""
        if summary := self._summaries.get(dataset):
            return summary
        record = self.datasets[dataset]
        edits = self.edits.get(record.name, ())
        summary = DatasetSummary(
            record.name, (), tuple(record.schema), edits, members=record.members, spellings=record.spellings
        )
        return self._summaries.put(dataset, summary)

    def remove_dataset(self, dataset: int) -> None:
        self.datasets.remove(dataset)
        self._summaries.discard(dataset)


def _count(counts: dict[str, int], name: str, more: int) -> bool:
    """Returns whether the name came or went."""
    counts[name] = total = counts.get(name, 0) + more
    if not total:
        del counts[name]
    return total in (0, more)


def _one_spelling_each(record: DatasetRecord) -> tuple[str, ...]:
    """Where case never tells columns apart, those outside the schema need an agreed spelling too."""
    known = {column.lower() for column in (*record.schema, *record.members)}
    chosen = {column.lower(): column for column in sorted(record.spelled, reverse=True) if column.lower() not in known}
    return tuple(sorted(chosen.values()))
