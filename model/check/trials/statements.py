"""Compares the statements of two trials that are no read or write, such as ALTER TABLE and SET."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from model.check.records import Uncertainty
from model.check.trials.runs import Renames
from model.check.trials.steps import Step, Trial
from model.datasets.names import Name
from model.errors import InvalidError
from model.sql.parsing import explaining_failures, parse


def compare_statements(base: Trial, head: Trial, renames: Renames) -> tuple[list[Step], list[Uncertainty]]:
    """Gives the new ones that the review of scripts can judge. Any other that comes, goes or moves is a doubt."""
    added, gone = list(_only_in(head, base, renames)), list(_only_in(base, head, renames))
    judged = [step for step in added if _roles(step) == {"data"} and step.target not in head.targets]
    ran = head.programs - head.failures.keys()
    doubted = [(step, "is new") for step in added if step not in judged]
    doubted += [(step, "has gone") for step in gone if step.program in ran]
    if not (added or gone):
        statements = (step for step in head.steps if step.kind == "statement")
        moved = (s for s in statements if s.target and _steps_on(s.target, base, ran) != _steps_on(s.target, head, ran))
        doubted += [(step, "has other steps around it") for step in moved]
    return judged, [
        Uncertainty("uncompared", f"{step.place}: {step.code} {what}; review it yourself")
        for step, what in doubted
        if _roles(step) != {"harmless"}
    ]


def _only_in(trial: Trial, other: Trial, renames: Renames) -> Iterator[Step]:
    def text(step: Step) -> str:
        return " ".join(renames.text(step.code or "").split())

    others = Counter(text(step) for step in other.steps if step.kind == "statement")
    for step in (step for step in trial.steps if step.kind == "statement"):
        others[text(step)] -= 1
        if others[text(step)] < 0:
            yield step


def _steps_on(table: Name, trial: Trial, programs: set[str]) -> list[str]:
    return [step.kind for step in trial.steps if step.program in programs and table in (step.target, *step.sources)]


def _roles(step: Step) -> set[str]:
    with suppress(InvalidError), explaining_failures():
        return {parsed.role for parsed in parse(step.code or "", step.dialect)}
    return set()
