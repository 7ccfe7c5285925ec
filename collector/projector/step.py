"""One step of the projection: a batch of events in, the graph's changes out.

Every fact that a step stores is either the latest or the union of what events say, or is worked out afresh from all of
a run's events. So no order, duplicate or batch boundary leaves a trace. Where a new fact changes what earlier runs
mean, those are marked stale, and later steps interpret them again.
"""

from collections import Counter

from collector.journal.format import PRUNED
from collector.journal.reader import Entry, JournalReader
from collector.projector.corrections import Corrections
from collector.projector.folding import Batch, Folding
from collector.projector.nodes import Nodes
from collector.projector.runs import RunNodes
from collector.projector.state.dependencies import Dependencies
from collector.projector.state.descriptions import Descriptions
from collector.projector.state.environments import Environments
from collector.projector.state.identities import Identities
from collector.projector.state.links import Links, Shift
from collector.projector.state.mappings import Mappings
from collector.projector.state.run_tree import RunTree
from collector.projector.state.schemas import Schemas
from collector.projector.state.store import ProjectorState
from collector.projector.state.timelines import Timelines
from collector.projector.state.uses import Uses
from graph.write.changes import Changes, Rows
from model.datasets.conventions import Conventions
from model.datasets.names import name_key
from model.lineage.timeline import Span
from model.runs.activity import Activity, interpret, join_nested_writes
from model.runs.run import Run
from model.times import FOREVER


class Step:
    def __init__(self, journal: JournalReader, state: ProjectorState, conventions: Conventions) -> None:
        self._journal, self._state, self._conventions = journal, state, conventions
        self._identities, self._mappings = Identities(state, conventions), Mappings(state)
        self._timelines = Timelines(state, self._mappings)
        self._descriptions = descriptions = Descriptions(state, self._identities, self._mappings, conventions)
        self._tree = RunTree(state, descriptions.jobs, conventions)
        self._schemas = Schemas(state, descriptions, self._timelines, self._mappings)
        self._dependencies = Dependencies(state, self._identities, descriptions, self._schemas)
        self._folding = Folding(journal, state, self._tree)
        self._corrections = Corrections(state, self._folding, self._tree, self._identities, descriptions)
        self._environments = Environments(state, self._tree, self._identities, descriptions, self._corrections.edits)
        self._uses = Uses(state, descriptions)
        self._runs = RunNodes(
            self._tree, self._timelines, descriptions, self._dependencies, self._environments, self._uses, conventions
        )
        self._links = Links(state, descriptions, self._timelines, self._mappings)
        self._nodes = Nodes(state, self._identities, descriptions)
        descriptions.apply_edits(self._corrections.edits)
        descriptions.changed_datasets.clear()
        descriptions.changed_jobs.clear()

    def take(self, entries: list[Entry], stale: list[str]) -> Rows:
        changes = Changes()
        batch = self._folding.batch(entries, stale)
        edited = self._learn(batch, changes)
        for identifier, activity in self._interpret(batch.runs).items():
            self._runs.show(batch.runs[identifier], activity, changes)
        self._runs.show_failures(changes)
        self._show_lineage(edited | self._follow_names(edits_changed=False), changes)
        self._tidy(
            pruning_ended=bool(batch.gone) and (entries[-1].kind != PRUNED or entries[-1].seq == self._journal.last())
        )
        return {name: rows for name, rows in changes.rows.items() if rows}

    def _learn(self, batch: Batch, changes: Changes) -> set[int]:
        """Takes in edits, names, facets and parents. Returns the datasets whose edits changed."""
        corrected = self._correct(batch, changes)
        for name, identifier in batch.disowned:
            corrected |= self._descriptions.take_back(name, identifier, batch.runs.get(identifier))
        for run in batch.runs.values():
            self._identities.learn(run)
        edited = self._follow_names(edits_changed=corrected)
        for run in batch.runs.values():
            self._descriptions.learn(run)
        edited |= self._follow_jobs(self._descriptions.follow_findings())
        still_parents = {identifier for identifier in batch.ousted if self._runs.oust(identifier, changes)}
        silent = self._tree.learn(batch.runs) | still_parents
        for identifier in (batch.gone | batch.ousted) - silent:
            self._runs.remove(identifier, changes)
        for identifier in sorted(silent):
            self._runs.show_silent_parent(identifier, changes)
        return edited

    def _correct(self, batch: Batch, changes: Changes) -> bool:
        """Takes the void runs out of the batch. Returns whether edits had any effect."""
        if batch.edits:
            self._corrections.take(batch)
            self._environments.follow_edits(self._corrections.edits)
        void = self._corrections.void_among(batch.runs)
        childless = self._corrections.take_back(void)
        for run in void:
            self._runs.void(batch.runs.pop(run.id), changes)
        for identifier in childless:
            self._runs.remove(identifier, changes)
        if batch.edits or void:
            self._corrections.meet_names()
        return bool(batch.edits or void)

    def _follow_names(self, *, edits_changed: bool) -> set[int]:
        """Returns the datasets whose edits changed, since an edit follows the name that it was given."""
        if not (self._descriptions.follow_identities() or edits_changed):
            return set()
        self._dependencies.mappings.clear()
        edited, retired_or_back = self._descriptions.apply_edits(self._corrections.edits)
        return edited | self._follow_jobs(retired_or_back)

    def _follow_jobs(self, retired_or_back: set[int]) -> set[int]:
        self._uses.follow_jobs(retired_or_back)
        return self._timelines.written_by(retired_or_back)

    def _interpret(self, runs: dict[str, Run]) -> dict[str, Activity]:
        """Adds to `runs` the siblings that form one write with any of them, or did until now."""
        activities: dict[str, Activity] = {}
        # The earliest is taken first, so that a table's columns are known when its readers ask for them.
        waiting = sorted(runs.values(), key=lambda run: run.started)[::-1]
        while waiting:
            run = waiting.pop()
            parent, record = self._tree.parent(run), self._tree.record(run.id)
            self._dependencies.turn_to(run, parent.run if parent else None)
            activity = activities[run.id] = interpret(run, parent, self._dependencies, self._conventions)
            self._dependencies.leave(record, run, activity)
            for write in (*activity.writes, *self._timelines.writes_of(run.id, record.writes)):
                for partner in self._timelines.partners(write):
                    if partner not in runs and (sibling := self._folding.refold(partner)):
                        runs[partner] = sibling
                        waiting.append(sibling)
        join_nested_writes(list(activities.values()))
        return activities

    def _show_lineage(self, edited: set[int], changes: Changes) -> None:
        """Sweeps the datasets whose writes changed, and brings their schemas, relationships and nodes level."""
        descriptions, turnover = self._descriptions, self._mappings.settle()
        for each in turnover:
            descriptions.count_mapping(each)
        shifts = {key: self._show_spans(key, before, after, changes) for key, before, after in self._timelines.sweep()}
        self._uses.settle()
        respelled, firmed = descriptions.settle_schemas()
        self._dependencies.columns_changed(firmed)
        self._schemas.recheck(respelled)
        self._links.update(
            {key: shift for key, shift in shifts.items() if any(shift.values())}, edited, respelled, changes
        )
        self._uses.show(self._nodes.show(changes), changes)
        for change, key, mapping, own, shared in turnover:
            if change > 0:
                changes.mapping(key, mapping, own, shared, lambda name: descriptions.summary(name_key(name)))
            else:
                changes.remove_mapping(key, own)
                self._mappings.purge(key)
        if not self._state.has_stale():
            self._nodes.remove_unused(changes)

    def _show_spans(self, dataset: int, before: dict[int, Span], after: dict[int, Span], changes: Changes) -> Shift:
        """Returns how its current lineage changed, in more than its run ids."""
        for key in before.keys() - after.keys():
            changes.remove("spans", key)
        for key, span in after.items():
            last = span.last
            if span.slot[0] == "lineage" and (key not in before or before[key].last.order != last.order):
                job = None if last.job is None else self._descriptions.jobs[last.job].name
                changes.span(key, span, job, new=key not in before)
            elif span.slot[0] in ("schema", "dropped") and key not in before:
                changes.schema_span(key, span, self._mappings[last.mapping].mapping)
        if _schema_givers(before) != _schema_givers(after):
            self._descriptions.follow_spans(dataset, self._timelines.unowned(dataset))
        self._schemas.follow_spans(dataset, before, after)
        shift = _current_mappings(after)
        shift.subtract(_current_mappings(before))
        return shift

    def _tidy(self, *, pruning_ended: bool) -> None:
        if pruning_ended:
            self._state.store_dependencies()
            for table in ("dependencies", "claims"):
                self._state.execute(f"DELETE FROM {table} WHERE run NOT IN (SELECT run FROM runs)")
            self._state.execute("DELETE FROM write_patterns WHERE key NOT IN (SELECT pattern FROM writes)")
        self._descriptions.datasets.save()
        self._descriptions.jobs.save()
        self._tree.forget()


def _current_mappings(spans: dict[int, Span]) -> Shift:
    return Counter(
        (s.last.job, s.last.mapping) for s in spans.values() if s.until == FOREVER and s.slot[0] == "lineage"
    )


def _schema_givers(spans: dict[int, Span]) -> list[tuple[int, int]]:
    givers = sorted(
        (span.last.order, key, span.last.mapping) for key, span in spans.items() if span.slot[0] != "lineage"
    )
    return [(key, mapping) for _, key, mapping in givers]
