"""Compares the statements of two trials that are no read or write, such as ALTER TABLE and SET."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from model.check.records import Uncertainty
from model.check.trials.actions import Action, Trial
from model.check.trials.runs import Renames
from model.datasets.names import Name
from model.errors import InvalidError
from model.sql.parsing import explaining_failures, parse


def compare_statements(base: Trial, head: Trial, renames: Renames) -> tuple[list[Action], list[Uncertainty]]:
    """Gives the new ones that the review of scripts can judge. Any other that comes, goes or moves is a doubt."""
    added, gone = list(_only_in(head, base, renames)), list(_only_in(base, head, renames))
    judged = [action for action in added if _roles(action) == {"data"} and action.target not in head.targets]
    ran = head.programs - head.failures.keys()
    doubted = [(action, "is new") for action in added if action not in judged]
    doubted += [(action, "has gone") for action in gone if action.program in ran]
    if not (added or gone):
        statements = (action for action in head.actions if action.kind == "statement")
        moved = (
            s for s in statements if s.target and _actions_on(s.target, base, ran) != _actions_on(s.target, head, ran)
        )
        doubted += [(action, "has other actions around it") for action in moved]
    return judged, [
        Uncertainty("uncompared", f"{action.place}: {action.code} {what}; review it yourself")
        for action, what in doubted
        if _roles(action) != {"harmless"}
    ]


def _only_in(trial: Trial, other: Trial, renames: Renames) -> Iterator[Action]:
    def text(action: Action) -> str:
        return " ".join(renames.text(action.code or "").split())

    others = Counter(text(action) for action in other.actions if action.kind == "statement")
    for action in (action for action in trial.actions if action.kind == "statement"):
        others[text(action)] -= 1
        if others[text(action)] < 0:
            yield action


def _actions_on(table: Name, trial: Trial, programs: set[str]) -> list[str]:
    return [
        action.kind
        for action in trial.actions
        if action.program in programs and table in (action.target, *action.sources)
    ]


def _roles(action: Action) -> set[str]:
    with suppress(InvalidError), explaining_failures():
        return {parsed.role for parsed in parse(action.code or "", action.dialect)}
    return set()
