"""Each run's environment: what it takes from its ancestors, and what the edits say."""

from collections.abc import Iterable

from collector.projector.state.descriptions import Descriptions
from collector.projector.state.identities import Identities
from collector.projector.state.run_tree import RunTree
from collector.projector.state.store import ProjectorState
from model.datasets.conventions import wildcard
from model.datasets.names import key_of
from model.events.edits import Edit, in_force
from model.runs.activity import Activity
from model.runs.environments import Surroundings, environment_of, surroundings_of
from model.runs.run import Run

_PLAIN = Surroundings()


class Environments:
    def __init__(
        self,
        state: ProjectorState,
        tree: RunTree,
        identities: Identities,
        descriptions: Descriptions,
        edits: list[Edit],
    ) -> None:
        self._state, self._tree, self._identities, self._descriptions = state, tree, identities, descriptions
        self._edits = _of_environments(edits)

    def follow_edits(self, edits: list[Edit]) -> None:
        """Only a run's events tell its user and datasets, so all runs of the job namespace are interpreted again."""
        before, self._edits = self._edits, _of_environments(edits)
        if not (changed := set(before) ^ set(self._edits)):
            return
        patterns = [wildcard(edit.job_namespace or "*") for edit in changed]
        jobs = self._descriptions.jobs
        self._state.make_stale(
            [
                run
                for run, record in self._tree.every_record()
                if record.job is not None
                and (job := jobs.find(record.job))
                and any(pattern.fullmatch(job.name.namespace) for pattern in patterns)
            ]
        )

    def surroundings(self, run: Run, parent: str | None) -> Surroundings:
        if parent:
            self._state.depend(run.id, [_topic(parent)])
        above = self._tree.record(parent).surroundings if parent else _PLAIN
        self.pass_down(run.id, found := surroundings_of(run, above, self._edits))
        return found

    def pass_down(self, run: str, surroundings: Surroundings = _PLAIN) -> None:
        if surroundings != (record := self._tree.record(run)).surroundings:
            record.surroundings = surroundings
            self._state.disturb([_topic(run)] if record.has_children else [])

    def of(self, run: Run, surroundings: Surroundings, activity: Activity) -> str | None:
        if not (self._edits or surroundings.tag):
            return None
        written = {mapping.target for mapping in activity.mappings.values()}
        datasets = written or {need.table for need in activity.needs}
        given = [(self._identities.resolve(name), name) for name in (*run.outputs, *run.inputs)]
        names = [[dataset, *(name for meant, name in given if meant == dataset)] for dataset in datasets]
        return environment_of(run, surroundings, names, self._edits)


def _of_environments(edits: Iterable[Edit]) -> list[Edit]:
    return [edit for edit in in_force(edits) if edit.action == "setEnvironment"]


def _topic(run: str) -> int:
    return key_of("surroundings of", run)
