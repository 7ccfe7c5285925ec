"""Brings the nodes of datasets, columns and jobs level with what is known of them."""

from msgspec.structs import replace

from collector.projector.state.descriptions import Descriptions
from collector.projector.state.identities import Identities
from collector.projector.state.records import DatasetRecord, JobRecord
from collector.projector.state.store import ProjectorState
from graph.schema import Described, Details, JobSummary
from graph.write.changes import Changes
from model.datasets.mapping import UNNAMED_SOURCE
from model.datasets.names import key_of, name_key
from model.datasets.schemas import members
from model.events.facets import JobType
from model.lineage import facts
from model.lineage.exposures import declared_exposures
from model.lineage.views import DatasetSummary


class Nodes:
    def __init__(self, state: ProjectorState, identities: Identities, descriptions: Descriptions) -> None:
        self._state, self._identities, self._descriptions = state, identities, descriptions

    def show(self, changes: Changes) -> set[int]:
        """Returns the datasets that are new, or whose columns are."""
        descriptions, recast = self._descriptions, set()
        for name in sorted(descriptions.changed_datasets):
            record = descriptions.datasets.change(name)
            if self._note_use("datasets", record, self._is_in_use(record)) or record.shown or record.mappings:
                before = record.shown and record.columns.keys()
                self._show_dataset(record, changes)
                recast.update([name_key(name)] if before != record.columns.keys() else [])
        for name in sorted(descriptions.changed_jobs):
            job = descriptions.jobs.change(name)
            if self._note_use("jobs", job, bool(job.facts or job.silent_runs)):
                self._show_job(job, changes)
        descriptions.changed_datasets.clear()
        descriptions.changed_jobs.clear()
        return recast

    def remove_unused(self, changes: Changes) -> None:
        """Only when no run is stale, since until then one may still refer to them, or name them again."""
        for kind, key in self._state.execute("DELETE FROM leaving RETURNING kind, key").fetchall():
            record = (self._descriptions.datasets if kind == "datasets" else self._descriptions.jobs).find(key)
            if record and record.shown:
                changes.remove_described(kind, key, annotated=bool(record.annotated))
            (self._descriptions.remove_dataset if kind == "datasets" else self._descriptions.jobs.remove)(key)

    def _is_in_use(self, record: DatasetRecord) -> bool:
        name, identities = record.name, self._identities
        used = record.mappings or name in self._descriptions.named_by_edits or identities.is_reported(name)
        used = used or (name == UNNAMED_SOURCE and bool(record.environments))
        return bool(used) and identities.resolve(name) == name

    def _note_use(self, kind: str, record: DatasetRecord | JobRecord, in_use: bool) -> bool:
        query = (
            "DELETE FROM leaving WHERE kind = ? AND key = ?"
            if in_use
            else "INSERT OR IGNORE INTO leaving VALUES (?, ?)"
        )
        self._state.execute(query, (kind, name_key(record.name)))
        return in_use

    def _show_dataset(self, record: DatasetRecord, changes: Changes) -> None:
        aliases = tuple(name for name in self._identities.names(record.name) if name != record.name)
        if aliases != record.aliases:
            changes.aliases(record.name, record.aliases, aliases)
            record.aliases = aliases
        plain = self._descriptions.summary(name_key(record.name))
        self._show_columns(record, plain, changes)
        summary = replace(
            plain,
            aliases=(*aliases, *sorted(facts.spellings(record.facts))),
            tags=facts.labels(record.facts, plain.edits, plain.spelling),
            owners=facts.dataset_owners(record.facts),
            exposures=(*facts.exposures(record.facts), *declared_exposures(record.name, plain.edits)),
            environment=None if "" in record.environments else min(record.environments, default=None),
            others=tuple(sorted(record.linked)),
        )
        details = Details(
            self._descriptions.schema(record),
            facts.schemas_read(record.facts),
            facts.facets_of(record.facts),
            facts.understood(record.facts, "documentation", of_job=False),
            facts.measured(record.facts),
        )
        if record.shown != (shown := key_of(summary, details, record.dropped)):
            record.shown = shown
            fields = (*((field.name, field) for field in details.schema), *members(details.schema))
            described = Described(details.description, {name: f.description for name, f in fields if f.description})
            changes.dataset(summary, details, described, dropped=record.dropped)
            if record.listed != (listed := key_of(summary, described)):
                record.listed = listed
                changes.list_anew(name_key(record.name))
        tags = [tag for tag in summary.tags if tag.column is None or tag.column in record.columns]
        annotated = (
            key_of(tags, summary.owners, summary.exposures, summary.exposures and sorted(record.columns))
            if tags or summary.owners or summary.exposures
            else 0
        )
        if annotated != record.annotated:
            changes.annotate_dataset(summary, tags, record.columns, again=bool(record.annotated))
            record.annotated = annotated

    def _show_columns(self, record: DatasetRecord, summary: DatasetSummary, changes: Changes) -> None:
        """A column has a node while it is current, or any run's lineage has it."""
        dataset, meant = name_key(record.name), {spelled: summary.spelling(spelled) for spelled in record.spelled}
        columns: dict[str, tuple[str | None, bool]] = dict.fromkeys(meant.values(), (None, False))
        columns |= dict.fromkeys(record.linked, (None, True))
        columns |= {column: (kind, True) for column, kind in record.schema.items()}
        if columns != record.columns:
            changes.columns(dataset, record.columns, columns)
        for spelled, column in meant.items():
            if (was := record.respelled.get(spelled, spelled)) != column and was in record.columns:
                changes.respell(dataset, spelled, was, column)
        record.columns = columns
        record.respelled = {spelled: column for spelled, column in meant.items() if spelled != column}

    def _show_job(self, record: JobRecord, changes: Changes) -> None:
        kind = facts.understood(record.facts, "jobType", of_job=True) or JobType()
        owners = tuple(facts.understood(record.facts, "ownership", of_job=True) or ())
        summary, facets = (
            JobSummary(record.name, kind.integration, kind.job_type, owners),
            facts.facets_of(record.facts),
        )
        retired = name_key(record.name) in self._descriptions.retired
        if not record.shown:
            changes.list_anew(name_key(record.name))
        if record.shown != (shown := key_of(summary, facets, retired)):
            record.shown = shown
            changes.job(summary, facets, retired=retired)
        if record.annotated != (annotated := key_of(owners) if owners else 0):
            changes.annotate_job(summary, again=bool(record.annotated))
            record.annotated = annotated
